"""A machine in words, and as JSON."""

import textwrap
from collections import Counter
from dataclasses import asdict
from itertools import combinations, groupby

from .devices import Device, Link
from .machine import Topology
from .routes import Routes

WIDTH = 100
MAX_COLUMNS = 16
_MEANINGS = {
    "PIX": "through one PCIe switch",
    "PXB": "through several PCIe switches",
    "PHB": "through PCIe and one CPU",
    "SYS": "through PCIe and two CPUs",
}


def headline(topology: Topology) -> str:
    parts = [
        _several(topology.gpus, "GPU"),
        *([_several(topology.cpus, "CPU")] if topology.cpus else []),
        *([_several(topology.switches, "switch", "es")] if topology.switches else []),
        _several(len(topology.links), "NVLink"),
    ]
    generation = topology.generation
    rate = f", {generation.link_gb_s:g} GB/s each way" if topology.links else ""
    return f"{', '.join(parts)}; {generation}{rate}"


def describe(routes: Routes) -> str:
    topology = routes.topology
    wide = len(topology.nodes) > MAX_COLUMNS
    notes = [textwrap.fill(f"- {note}", WIDTH, subsequent_indent="  ") for note in topology.notes]
    sections = [
        [f"{topology.name}: {headline(topology)}"],
        _summary(routes) if wide else _matrix(routes),
        _links(topology),
        notes,
    ]
    return "\n\n".join("\n".join(lines) for lines in sections if lines) + "\n"


def fields(topology: Topology) -> dict[str, object]:
    return {
        "name": topology.name,
        "gpus": topology.gpus,
        "cpus": topology.cpus,
        "switches": topology.switches,
        "links": len(topology.links),
        "switched": topology.switched,
        "generation": topology.generation.number,
        "link_gb_s": topology.generation.link_gb_s,
        "assumptions": list(topology.notes),
        "wiring": [{**vars(link), "a": str(link.a), "b": str(link.b)} for link in topology.links],
        "pcie": asdict(topology.pcie),
    }


def _cell(routes: Routes, a: Device, b: Device) -> str:
    if a == b:
        return "X"
    if paths := routes.count(a, b):
        return f"NV{paths}"
    return routes.topology.pcie.relation(a, b)


def _meaning(cell: str) -> str:
    return _MEANINGS.get(cell) or _several(int(cell[2:]), "NVLink path")


def _matrix(routes: Routes) -> list[str]:
    nodes = routes.topology.nodes
    rows = [[str(a), *(_cell(routes, a, b) for b in nodes)] for a in nodes]
    used = {cell for row in rows for cell in row[1:]}
    legend = [f"  {cell}  {meaning}" for cell, meaning in _MEANINGS.items() if cell in used]
    if any(cell.startswith("NV") for cell in used):
        through = " through switches, shared among all peers" * routes.topology.switched
        legend.insert(0, f"  NV#  # NVLinks side by side{through}")
    table = [["", *map(str, nodes)], *rows]
    lines = ["".join(f"{cell:<6}" for cell in row).rstrip() for row in table]
    return [*lines, "", *legend] if legend else lines


def _summary(routes: Routes) -> list[str]:
    cells = Counter(_cell(routes, a, b) for a, b in combinations(routes.topology.nodes, 2))
    return [
        f"{cell:<6}between {_several(pairs, 'pair')}: {_meaning(cell)}"
        for cell, pairs in cells.most_common()
    ]


def _links(topology: Topology) -> list[str]:
    bundles = [list(run) for _, run in groupby(topology.links, lambda link: (link.a, link.b))]
    # Equal bundles to one switch after another take one line, or NVL72 would take 1,296.
    runs: list[list[list[Link]]] = []
    for bundle in bundles:
        last, link = runs[-1][-1] if runs else [], bundle[0]
        follows = len(last) == len(bundle) and link.a == last[0].a and last[0].b.kind == "switch"
        if follows and link.b == Device("switch", last[0].b.index + 1):
            runs[-1].append(bundle)
        else:
            runs.append([bundle])
    lines = []
    for run in runs:
        first, final = run[0][0], run[-1][-1]
        numbers = str(first.number) if first == final else f"{first.number}-{final.number}"
        onward = f"..{final.b}, {len(run[0])} to each" if len(run) > 1 else ""
        lines.append(f"{numbers:<12}{first.a} - {first.b}{onward}")
    return [f"{'Links':<12}Between", *lines] if lines else []


def _several(count: int, noun: str, ending: str = "s") -> str:
    return f"{count:,} {noun}{ending * (count != 1)}"
