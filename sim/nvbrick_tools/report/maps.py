"""Machines, with each link coloured by its use."""

from dataclasses import replace

import numpy as np

from ..system.summary import format_size
from ..topology.drawing import disclaimer, draw
from . import runs
from .figures import Picture, Remark
from .predictions import from_engine
from .runs import Case, Results
from .svg import inline_svg, new_axes

THICKER = 1.6
MAPS: dict[str, tuple[Case, str, str]] = {
    "dgx1": (
        runs.ALL_REDUCE[8],
        "DGX-1, all-reduce",
        "Together, the rings use every link, both ways.",
    ),
    "cut": (
        runs.CUT,
        "DGX-1, all-reduce with a link cut",
        "Every ring passes through every GPU, so the two that lost a link set the pace for all.",
    ),
    "five": (
        runs.ALL_REDUCE[5],
        "DGX-1, all-reduce on five GPUs",
        "GPU4 has only one link to the other four, so the ring closes over PCIe, which is not"
        " drawn. The links wait for it.",
    ),
    "dgx1v": (
        runs.LATER[2],
        "DGX-1V, all-reduce",
        "The doubled links make room for more rings.",
    ),
    "copy": (
        runs.COPY,
        "DGX-1, a copy",
        "GPUs do not forward, so a pair has only the link between them.",
    ),
    "switched": (
        runs.SWITCHED_COPY[3],
        "HGX A100, a copy",
        "Through switches, any pair can use all of its links at once.",
    ),
}


def maps(results: Results) -> list[Picture]:
    return [_map(results, f"map-{name}", *entry) for name, entry in MAPS.items()]


def _map(results: Results, name: str, case: Case, title: str, why: str) -> Picture:
    outcome = results.simulated.get(case) or results.estimated[case]
    topology, use = outcome.job.topology, outcome.use_by_link
    axes = new_axes()
    draw(topology, axes, use, outcome.job.routes.failed)
    # Only the disclaimer stays of the drawing's title, since the page has its own heading.
    axes.set_title("".join(disclaimer(topology)), fontsize="small")
    # At this size the lines come out too thin to show their colour.
    for lines in axes.collections:
        lines.set_linewidth((THICKER * np.asarray(lines.get_linewidth())).tolist())

    rate = from_engine(case, outcome, outcome.bandwidth_gb_s, "GB/s")
    text = f"{rate.kind.capitalize()} (engine: {outcome.engine}) at {{}}"
    text += f" with {format_size(case.size)}. {why}"
    if topology.generation.number > 1:
        text += f" This is our link layer at the rate of {topology.generation}, not NVIDIA's."
    points = [
        (f"Use of {link}", replace(rate, value=100 * use[link.number], unit="%"))
        for link in topology.links
    ]
    return Picture(name, title, inline_svg(axes, name), Remark(text, [("Bandwidth", rate)]), points)
