"""The whole report, as a page and as rows of a CSV file."""

import csv
import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from importlib.metadata import version

from .figures import COLUMNS, Figure, Named, Picture, Table
from .inputs import flatten, inputs
from .runs import Results
from .tables import tables

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Report:
    version: str
    engine: str
    seed: int
    tables: Sequence[Table]
    plots: Sequence[Picture]
    maps: Sequence[Picture]
    inputs: dict[str, dict[str, list[Figure]]]

    def _sections(self) -> Iterator[tuple[str, Iterator[Named]]]:
        parts: list[Table | Picture] = [*self.tables, *self.plots, *self.maps]
        yield from ((part.name, part.figures()) for part in parts)
        yield "inputs", iter(flatten(self.inputs))

    def rows(self) -> list[dict[str, object]]:
        return [
            {
                "format": FORMAT_VERSION,
                "section": section,
                "item": item,
                "x": None if figure.x is None else float(f"{figure.x:.7g}"),
                "x_unit": figure.x_unit or None,
                "value": float(f"{figure.value:.9g}"),
                "unit": figure.unit,
                "kind": figure.kind,
                "role": figure.role,
                "source": figure.source,
                "version": self.version,
                "seed": self.seed,
            }
            for section, figures in self._sections()
            for item, figure in figures
        ]

    def csv(self) -> str:
        rows, text = self.rows(), io.StringIO()
        writer = csv.DictWriter(text, rows[0], lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)
        return text.getvalue()

    def html(self) -> str:
        from jinja2 import Environment, PackageLoader, StrictUndefined  # slow to import

        environment = Environment(
            loader=PackageLoader(__package__),
            autoescape=True,
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        return environment.get_template("page.html").render(report=self, columns=COLUMNS) + "\n"


def compile_report(results: Results) -> Report:
    # Matplotlib is slow to import.
    from matplotlib import style

    from .maps import maps
    from .plots import efficiency_plot, goodput_plot

    # A user's matplotlibrc must not change the page.
    with style.context("default"):
        plots, machines = [efficiency_plot(results), goodput_plot(results)], maps(results)
    engine = "rtl" if results.simulated else "estimate"
    return Report(
        version("nvbrick"), engine, results.seed, tables(results), plots, machines, inputs()
    )
