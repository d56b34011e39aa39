"""Matplotlib figures as SVG that can sit side by side in one page."""

import io
import re

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

# Narrow, so that the text is still legible when a phone shrinks it.
INCHES = 5.0, 3.9


def new_axes() -> Axes:
    return Figure(figsize=INCHES, layout="constrained").subplots()


def inline_svg(axes: Axes, name: str) -> str:
    """The same text every time, with ids that no other `name` has."""
    figure, text = axes.get_figure(), io.StringIO()
    assert isinstance(figure, Figure)
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": name}):
        metadata = dict.fromkeys(("Creator", "Date", "Format", "Type"))
        figure.savefig(text, format="svg", metadata=metadata)
    svg = text.getvalue()
    # Groups are numbered from 1 in every figure, and nothing refers to them.
    return re.sub(r'<g id="[^"]*"', "<g", svg[svg.index("<svg") :])
