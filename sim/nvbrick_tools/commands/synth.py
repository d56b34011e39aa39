"""`nvbrick synth`: measure a module's area and clock rate on an ECP5, with Yosys and nextpnr."""

import os
from argparse import Namespace
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from functools import partial
from statistics import median_low

from ..eda.exports import exported
from ..synthesis import DEVICES, Area, Netlist, Timing, area_by_block, versions
from .modules import generate
from .results import Result


def run(arguments: Namespace) -> Result:
    verilog, found = generate(arguments, exported)
    netlist = Netlist(verilog)
    total, blocks = area_by_block(netlist)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        seeds = range(1, arguments.seeds + 1)
        timings = list(pool.map(partial(netlist.place_and_route, arguments.device), seeds))

    found |= {"device": DEVICES[arguments.device], "tools": versions(), **asdict(total)}
    found["blocks"] = {name: asdict(area) for name, area in blocks.items()}
    lines = [f"{'':20}{'LUTs':>7}{'flip-flops':>12}{'block RAMs':>12}"]
    lines += [_row(name, area) for name, area in {**blocks, "total": total}.items()]
    if timings:
        # The best seed would flatter. Of an even number, this takes the slower of the middle two.
        median = sorted(timings, key=lambda timing: timing.mhz)[(len(timings) - 1) // 2]
        found |= {"mhz": median.mhz, "mhz_by_seed": [timing.mhz for timing in timings]}
        found["mhz_by_clock"] = by_clock = {
            clock: median_low(timing.mhz_by_clock[clock] for timing in timings)
            for clock in sorted(median.mhz_by_clock)
        }
        found["critical_path"] = median.critical_path
        lines += _describe(DEVICES[arguments.device], timings, median, by_clock)
    if arguments.xilinx:
        found["xilinx_cells"] = cells = netlist.xilinx_cells()
        lines += ["", "synth_xilinx: " + ", ".join(f"{n:,} {kind}" for kind, n in cells.items())]
    return Result("\n".join([*lines, ""]), found)


def _row(name: str, area: Area) -> str:
    return f"{name:20}{area.luts:7,}{area.flip_flops:12,}{area.block_rams:12,}"


def _describe(
    device: str, timings: list[Timing], median: Timing, by_clock: dict[str, float]
) -> list[str]:
    rates = ", ".join(f"{timing.mhz}" for timing in timings)
    return [
        "",
        f"{median.mhz} MHz on the {device} (the median of {rates}, by seed)",
        *(f"  {clock}: {mhz} MHz" for clock, mhz in by_clock.items() if len(by_clock) > 1),
        "",
        f"Critical path, seed {median.seed}:",
        *(
            f"  {step['ns']:5.2f} ns  {step['kind']:9} {step['name']}"
            for step in median.critical_path
        ),
    ]
