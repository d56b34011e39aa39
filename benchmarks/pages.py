"""Reading and replacing the parts of the manual that are generated."""

import re
from collections.abc import Iterable
from pathlib import Path

ROOT = Path(__file__).parents[1]
README = ROOT / "README.md"
PERFORMANCE = ROOT / "docs/reference/performance.md"
VERIFICATION = ROOT / "docs/internals/verification.md"

Row = Iterable[object]


def table(heading: Row, rows: Iterable[Row]) -> str:
    heading = list(heading)
    rule = "|" + "---|" * len(heading)
    return "\n".join([_line(heading), rule, *map(_line, rows)])


def _line(row: Row) -> str:
    cells = (f"{cell:,}" if isinstance(cell, int) else str(cell) for cell in row)
    return "|" + "".join(f" {cell} |" if cell else " |" for cell in cells)


def _find(page: Path, name: str) -> re.Match[str]:
    pattern = rf"^<!-- bench: {name} -->\n(.*?)^<!-- end -->$"
    if found := re.search(pattern, page.read_text(), flags=re.DOTALL | re.MULTILINE):
        return found
    raise LookupError(f"{page.name} has no `<!-- bench: {name} -->` with an `<!-- end -->`")


def read(page: Path, name: str) -> str:
    return _find(page, name)[1].strip()


def write(page: Path, name: str, text: str) -> None:
    found = _find(page, name)
    # Without the empty lines, Markdown takes the markers for part of a table.
    page.write_text(f"{found.string[: found.start(1)]}\n{text}\n\n{found.string[found.end(1) :]}")


def row(text: str, first_cell: str) -> dict[str, str]:
    """The first row that begins so in the tables of `text`, by the headings of its columns."""
    for paragraph in text.split("\n\n"):
        lines = [[cell.strip() for cell in line.split("|")[1:-1]] for line in paragraph.split("\n")]
        for cells in lines[2:]:
            if cells[:1] == [first_cell]:
                return dict(zip(lines[0], cells, strict=True))
    raise LookupError(f"no row begins with {first_cell}")


def headlines() -> str:
    """The figures that the README repeats."""
    link = row(read(PERFORMANCE, "synthesis"), "default")
    endpoint = row(read(PERFORMANCE, "endpoint_area"), "`--links 1`")
    latency = row(read(PERFORMANCE, "link"), "Latency of 1 flit")["Simulated"]
    payload = row(read(PERFORMANCE, "link"), "Payload, as a share of the raw rate")["Simulated"]
    writes = row(read(PERFORMANCE, "endpoint"), "1")["Writes both ways"]
    return table(
        ("Module", "LUTs", "MHz", "Share of the raw rate", "Latency"),
        [
            ("link", link["LUTs"], link["MHz"], f"{payload} in 256-byte packets", latency),
            ("endpoint", endpoint["LUTs"], endpoint["MHz"], f"{writes} in writes both ways", ""),
        ],
    )
