"""Efficiency by payload, and goodput by error rate."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from ..system.plan import LINE_BYTES, PACKET_BYTES
from . import predictions as ours
from . import references as theirs
from .figures import Figure, Named, Picture, Remark
from .runs import ERROR_RATES, PAYLOADS, Results
from .svg import inline_svg, new_axes

BLUE, ORANGE = "#0b5cad", "#b85400"
CURVE_POINTS = 36
# Large and empty, so that a simulated point shows inside a published one.
HOLLOW = {"markersize": 11, "markerfacecolor": "none", "linestyle": ""}


@dataclass
class _Plot:
    """Keeps every point that it draws, so that the CSV cannot differ from the picture."""

    x_unit: str
    axes: Axes = field(default_factory=new_axes)
    points: list[Named] = field(default_factory=list)

    def add(self, label: str, series: Mapping[Any, Figure | None], **style: Any) -> None:
        found = [replace(one, x=x, x_unit=self.x_unit) for x, one in series.items() if one]
        if found:
            xs, ys = zip(*((one.x, one.value) for one in found), strict=True)
            self.axes.plot(xs, ys, label=label, clip_on=False, **style)
            self.points += [(label, one) for one in found]

    def finish(self, name: str, title: str, caption: str, legend: Any) -> Picture:
        self.axes.set_ylim(0, 100)
        self.axes.yaxis.set_major_formatter(PercentFormatter())
        self.axes.spines[["top", "right"]].set_visible(False)
        self.axes.grid(alpha=0.3)
        self.axes.legend(loc=legend)
        return Picture(name, title, inline_svg(self.axes, name), Remark(caption), self.points)


def efficiency_plot(results: Results) -> Picture:
    plot = _Plot("payload bytes")
    every_size = range(LINE_BYTES, PACKET_BYTES + 1, LINE_BYTES)
    for both_ways, way, colour, line, marker, frame in (
        (False, "one way", BLUE, "-", "o", "s"),
        (True, "both ways", ORANGE, "--", "^", "D"),
    ):
        formula = {size: ours.efficiency_formula(size, both_ways) for size in every_size}
        simulated = {size: ours.efficiency_simulated(results, size, both_ways) for size in PAYLOADS}
        published = {size: theirs.EFFICIENCY.get((size, both_ways)) for size in PAYLOADS}
        plot.add(f"Formula, {way}", formula, color=colour, linestyle=line)
        plot.add(f"Simulated (rtl), {way}", simulated, color=colour, marker=marker, linestyle="")
        plot.add(f"Published second-hand, {way}", published, color=colour, marker=frame, **HOLLOW)
    plot.axes.set(
        xlabel="Payload of a packet, bytes", ylabel="Share of the raw rate", xlim=(0, 264)
    )
    plot.axes.set_xticks(PAYLOADS)
    caption = "A header costs the same whatever follows it, so small packets waste the most."
    if results.efficiency:
        caption += (
            " Under 64 bytes the endpoint falls short of the formula: the limit there is the number"
            " of requests that it keeps in flight, and not the wire."
        )
    return plot.finish("efficiency-plot", "Efficiency by payload", caption, "lower right")


def goodput_plot(results: Results) -> Picture:
    plot = _Plot("bit error rate")
    rates = [rate for rate in ERROR_RATES if rate]
    smooth = np.geomspace(min(rates), max(rates), CURVE_POINTS).tolist()
    formula = {rate: ours.goodput_formula(rate) for rate in smooth}
    simulated = {rate: ours.goodput_simulated(results, rate) for rate in rates}
    plot.add("Formula (go-back-N)", formula, color=BLUE)
    plot.add("Simulated (rtl)", simulated, color=ORANGE, marker="o", linestyle="")
    plot.axes.set(xscale="log", xlabel="Bit error rate", ylabel="Cycles that deliver a flit")
    plot.axes.xaxis.set_major_formatter(lambda rate, _: f"{rate:.0e}".replace("e-0", "e-"))
    caption = (
        "A damaged packet is sent again, with all that followed it. The formula has no fitted"
        " constant. It ignores skew between lanes, and damage to the requests for a replay, so it"
        " is too kind at high rates."
    )
    return plot.finish("goodput-plot", "Goodput by bit error rate", caption, "lower left")
