"""Counting the cells of a flattened ECP5 netlist, by the block that they serve."""

import re
from collections import defaultdict, deque
from dataclasses import dataclass
from typing import Any

from .flow import Netlist

# A carry cell takes two LUTs, and a 16 x 4 RAM takes six.
LUTS = {"LUT4": 1, "CCU2C": 2, "TRELLIS_DPR16X4": 6}
SCOPE = "$scopeinfo"
FLIP_FLOP = "TRELLIS_FF"
BLOCK_RAMS = ("DP16KD", "PDPW16KD")
HARNESS_BLOCK = "port registers"
TOP_BLOCK = "glue and counters"
# These only wire other blocks together.
CONTAINERS = ("port", "channels", "core", "brick", "receiver")


@dataclass
class Area:
    luts: int = 0
    flip_flops: int = 0
    block_rams: int = 0

    def add(self, kind: str) -> None:
        self.luts += LUTS.get(kind, 0)
        self.flip_flops += kind == FLIP_FLOP
        self.block_rams += kind in BLOCK_RAMS


def area_by_block(netlist: Netlist) -> tuple[Area, dict[str, Area]]:
    """The total, and its parts. The harness's registers are left out.

    Flattening mixes the blocks' logic, so a LUT counts for the nearest register or RAM that it
    feeds.
    """
    everything = netlist.cells()
    blocks = _blocks_of_storage(everything)
    cells = {name: cell for name, cell in everything.items() if cell["type"] != SCOPE}
    driver = {bit: name for name, cell in cells.items() for bit in _bits(cell, "output")}
    pending = deque(blocks)
    while pending:
        name = pending.popleft()
        for source in filter(None, map(driver.get, _bits(cells[name], "input"))):
            if source not in blocks:
                blocks[source] = TOP_BLOCK if blocks[name] == HARNESS_BLOCK else blocks[name]
                pending.append(source)

    total, parts = Area(), defaultdict[str, Area](Area)
    for name, cell in cells.items():
        if (block := blocks.get(name, TOP_BLOCK)) != HARNESS_BLOCK:
            total.add(cell["type"])
            parts[block].add(cell["type"])
    return total, dict(sorted(parts.items(), key=lambda part: -part[1].luts))


def _bits(cell: Any, direction: str) -> list[int]:
    ports = (port for port, way in cell["port_directions"].items() if way == direction)
    return [bit for port in ports for bit in cell["connections"][port]]


def _instances_by_line(cells: dict[str, Any]) -> dict[int, list[str]]:
    """For each line of the Verilog, the path below the design of an instance of its module.

    Flattening leaves a `$scopeinfo` cell for each instance, which names its module's lines.
    """
    paths: dict[int, list[str]] = {}
    for name, cell in cells.items():
        if cell["type"] == SCOPE:
            first, last = re.findall(r"(\d+)\.\d+", cell["attributes"]["module_src"])
            paths |= dict.fromkeys(range(int(first), int(last) + 1), _below_design(name))
    return paths


def _below_design(name: str) -> list[str]:
    """Without the harness's instance of the top module, and that module's of the design."""
    return name.split(".")[2:]


def _blocks_of_storage(cells: dict[str, Any]) -> dict[str, str]:
    """A flip-flop remembers its line in the Verilog, and a RAM keeps its hierarchical name."""
    paths = _instances_by_line(cells)
    blocks = {}
    for name, cell in cells.items():
        if cell["type"] == FLIP_FLOP:
            source = cell["attributes"].get("src", "")
            if "harness.v" in source:
                blocks[name] = HARNESS_BLOCK
            elif found := re.search(r"link\.v:(\d+)", source):
                blocks[name] = _block(paths.get(int(found[1]), []))
        elif cell["type"] in (*BLOCK_RAMS, "TRELLIS_DPR16X4"):
            # The name ends with the memory's own, and two indices.
            blocks[name] = _block(_below_design(name)[:-3])
    return blocks


def _block(path: list[str]) -> str:
    inner = next((name for name in path if name not in CONTAINERS), None)
    if inner is None:
        return "receiver" if "receiver" in path else TOP_BLOCK
    if inner == "keystream":
        return "receiver"
    return (
        TOP_BLOCK if inner.endswith(("_counter", "_synchronizer")) else inner.rstrip("0123456789")
    )
