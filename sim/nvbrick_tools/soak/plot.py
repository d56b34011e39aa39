"""Goodput against the error rate."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from .formula import go_back_n
from .shard import Point, Tally


def plot_goodput(totals: dict[Point, Tally], file: Path, pace: int = 1) -> None:
    curves = defaultdict(list)
    for point, tally in totals.items():
        curves[replace(point, ber=0)].append((point.ber, tally.goodput))
    rates = [point.ber for point in totals if point.ber] or [1e-6]
    smooth = np.geomspace(min(rates) / 2, min(max(rates) * 2, 0.5), 100)

    figure = Figure(figsize=(8, 4.5), layout="constrained")
    axes = figure.subplots()
    for curve, measured in curves.items():
        label = f"{curve.size or 'mixed'}-flit packets, {curve.delay}-cycle cable"
        (dots,) = axes.plot(*zip(*measured, strict=True), "o", label=label, clip_on=False)
        predicted = [go_back_n(replace(curve, ber=rate), pace) for rate in smooth]
        axes.plot(smooth, predicted, "--", color=dots.get_color(), linewidth=1)
    if all(point.ber for point in totals):
        axes.set_xscale("log")
    else:
        # This scale has room for a rate of 0.
        axes.set_xscale("symlog", linthresh=smooth[0])
        axes.set_xlim(left=0)
    axes.set(
        xlabel="Bit error rate, both ways", ylabel="Flit times that deliver a flit", ylim=(0, 1.02)
    )
    axes.set_title("Goodput: simulated (dots) and go-back-N formula (dashed)")
    axes.grid(alpha=0.3)
    axes.legend(fontsize="small")
    figure.savefig(file)
