"""A picture of a machine's NVLinks."""

import warnings
from collections.abc import Collection, Mapping
from pathlib import Path

import numpy as np
from matplotlib import colormaps, rc_context
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import LineCollection
from matplotlib.colors import ListedColormap, Normalize
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.ticker import PercentFormatter
from numpy.typing import NDArray

from .layout import Positions, lay_out
from .machine import Topology
from .report import headline

MAX_STRANDS = 9
"""More links than these between two devices are drawn as one line, with their count."""
FILLS = {"gpu": "#cfe8b0", "cpu": "#bcd7f2", "switch": "#fbdfae"}
PLAIN, IDLE, FAILED = "#44546a", "#d0d0d0", "#e00000"
# Without its palest end, which would not show on white, and with no red, which marks a failure.
USE_COLOURS = ListedColormap(colormaps["viridis_r"](np.linspace(0.08, 1, 256)))
BOX = complex(0.72, 0.44)
MARGIN = 0.6
STRAND_PITCH = 0.04


def draw(
    topology: Topology,
    axes: Axes,
    use: Mapping[int, float] | None = None,
    failed: Collection[int] = (),
) -> None:
    """`use` runs from 0 to 1, by link number. A link that it leaves out is idle."""
    positions = lay_out(topology)
    low, high = _bounds(positions)
    axes.set(xlim=(low.real, high.real), ylim=(low.imag, high.imag), aspect="equal")
    axes.set_axis_off()
    name = topology.name if len(topology.name) <= 60 else f"{topology.name[:57]}..."
    title = [name, headline(topology), *disclaimer(topology)]
    # A wide picture is shrunk to be seen whole, and its title has to survive that.
    inches = axes.figure.bbox.width / axes.figure.dpi
    axes.set_title("\n".join(title), fontsize=max(10, 1.2 * inches), parse_math=False)
    if use is not None:
        colours = ScalarMappable(Normalize(0, 1), USE_COLOURS)
        label = "Use of each link (grey: none)"
        axes.figure.colorbar(colours, ax=axes, label=label, shrink=0.7, format=PercentFormatter(1))

    # Text and lines are sized in points, and have to fit whatever axes the caller has.
    room = axes.get_position().transformed(axes.figure.transSubfigure)
    points = room.width * 72 / axes.figure.dpi / (high - low).real
    _draw_links(topology, axes, positions, points, use, frozenset(failed))
    _draw_devices(axes, positions, points)


def disclaimer(topology: Topology) -> list[str]:
    """It is in the picture itself, since a picture is passed on without its caption."""
    if topology.generation.number == 1:
        return []
    return ["nvbrick's link layer at this generation's rate, not NVIDIA's"]


def figure_size(topology: Topology) -> tuple[float, float]:
    """In inches, large enough to read every label."""
    low, high = _bounds(lay_out(topology))
    span = high - low
    width = min(max(7.5, 0.42 * span.real), 24)
    return width, min(max(3, width * span.imag / span.real), max(6, width - 2)) + 0.7


def save_drawing(
    topology: Topology,
    file: Path,
    use: Mapping[int, float] | None = None,
    failed: Collection[int] = (),
    caption: str | None = None,
) -> None:
    figure = Figure(figsize=figure_size(topology), layout="constrained", dpi=120)
    if caption:
        figure.supxlabel(caption, fontsize="medium")
    draw(topology, figure.subplots(), use, failed)
    with rc_context({"svg.fonttype": "none"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # a name in another script
        figure.savefig(file)


def _bounds(positions: Positions) -> tuple[complex, complex]:
    xs, ys = [at.real for at in positions.values()], [at.imag for at in positions.values()]
    margin = complex(MARGIN, MARGIN)
    return complex(min(xs), min(ys)) - margin, complex(max(xs), max(ys)) + margin


def _draw_devices(axes: Axes, positions: Positions, points: float) -> None:
    longest = max(len(str(device)) for device in positions)
    size = min(16, points * BOX.real / (0.68 * longest + 0.3))
    for device, at in positions.items():
        corner = at - BOX / 2
        box = Rectangle((corner.real, corner.imag), BOX.real, BOX.imag, zorder=5)
        box.set(facecolor=FILLS[device.kind], edgecolor=PLAIN, linewidth=min(1, points / 50))
        axes.add_patch(box)
        axes.text(at.real, at.imag, str(device), ha="center", va="center", size=size, zorder=6)


def _draw_links(
    topology: Topology,
    axes: Axes,
    positions: Positions,
    points: float,
    use: Mapping[int, float] | None,
    failed: frozenset[int],
) -> None:
    width = min(2.0, 0.45 * STRAND_PITCH * points)
    live: list[tuple[float, NDArray[np.float64], float]] = []
    dead = []
    for (a, b), links in topology.bundles.items():
        start, end = positions[a], positions[b]
        # A straight line along a row would run through the devices between.
        bent = topology.switched and start.imag == end.imag
        numbers = [link.number for link in links]
        bundled = len(numbers) > MAX_STRANDS
        strands = [numbers] if bundled else [[number] for number in numbers]
        for index, strand in enumerate(strands):
            line = _line(start, end, (index - (len(strands) - 1) / 2) * STRAND_PITCH, bent)
            if working := [number for number in strand if number not in failed]:
                busiest = max((use or {}).get(number, 0.0) for number in working)
                live.append((busiest, line, width * (4 if bundled else 1)))
            else:
                dead.append(line)
        if bundled:
            lost = len(failed.intersection(numbers))
            label = f"{len(numbers)} links" + (f", {lost} failed" if lost else "")
            x, y = line[len(line) // 2] if bent else line.mean(axis=0)
            text = axes.text(x, y, label, ha="center", va="center", size=min(10, 0.16 * points))
            text.set(color=FAILED if lost else PLAIN, zorder=4)
            text.set_bbox({"facecolor": "white", "edgecolor": "none", "pad": 1})

    live.sort(key=lambda strand: strand[0])  # the busiest on top
    plain = PLAIN if use is None else IDLE
    colours = [USE_COLOURS(float(share)) if share > 0 else plain for share, _, _ in live]
    lines, widths = [line for _, line, _ in live], [width for _, _, width in live]
    alpha = 0.5 if use is None and len(live) > 300 else None
    axes.add_collection(LineCollection(lines, colors=colours, linewidths=widths, alpha=alpha))
    if dead:
        cut = LineCollection(dead, colors=FAILED, linewidths=max(1.5, width), linestyles="--")
        cut.set(label="failed", zorder=3)
        axes.add_collection(cut)
        axes.legend(loc="upper center", bbox_to_anchor=(0.5, 0.04), frameon=False)


def _line(start: complex, end: complex, offset: float, bent: bool) -> NDArray[np.float64]:
    across = 1j * (end - start) / abs(end - start)
    along = np.linspace(0, 1, 21 if bent else 2)
    line = start + (end - start) * along + across * (offset + 1.8 * along * (1 - along))
    return np.column_stack([line.real, line.imag])
