"""A number with its provenance, and the tables and pictures that hold such numbers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

Kind = Literal["published", "formula", "simulated", "estimated", "measured", "assumed", "derived"]
COLUMNS: tuple[Kind, ...] = ("published", "formula", "simulated", "estimated", "measured")


@dataclass(frozen=True)
class Figure:
    value: float
    unit: str
    kind: Kind
    source: str
    """Who published or measured it, or the formula or engine that made it."""
    tag: str = ""
    """The source in a word or two, to fit in a cell."""
    is_input: bool = False
    """We put it in, or it only restates what we put in, so it is evidence of nothing."""
    decimals: int | None = 2
    """None shows it as it was given."""
    x: float | None = None
    """Of a plotted point."""
    x_unit: str = ""

    @property
    def role(self) -> str:
        if self.is_input:
            return "input"
        if self.kind == "derived":
            return "comparison"
        return "reference" if self.kind in ("published", "measured") else "prediction"

    @property
    def text(self) -> str:
        return f"{self.value:.7g}" if self.decimals is None else f"{self.value:.{self.decimals}f}"


Named = tuple[str, Figure]


@dataclass(frozen=True)
class Remark:
    """Sentences, in which each `{}` stands for the next of `figures`."""

    text: str
    figures: Sequence[Named] = ()

    def parts(self) -> Iterator[tuple[str, Named | None]]:
        return zip(self.text.split("{}"), [*self.figures, None], strict=True)


class Row:
    """A figure that we do not have is None, and leaves its cell empty."""

    def __init__(self, label: str, *figures: Figure | None, note: str = "") -> None:
        self.label, self.note = label, note
        self.cells = {figure.kind: figure for figure in figures if figure}
        (self.unit,) = {figure.unit for figure in self.cells.values()}


@dataclass(frozen=True)
class Table:
    name: str
    title: str
    intro: str
    rows: Sequence[Row]
    remarks: Sequence[Remark]

    def figures(self) -> Iterator[Named]:
        for row in self.rows:
            yield from ((row.label, figure) for figure in row.cells.values())
        for remark in self.remarks:
            yield from remark.figures


@dataclass(frozen=True)
class Picture:
    name: str
    title: str
    svg: str
    caption: Remark
    points: Sequence[Named]

    def figures(self) -> Iterator[Named]:
        yield from self.caption.figures
        yield from self.points
