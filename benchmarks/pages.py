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

    def found(part: str, first_cell: str) -> dict[str, str]:
        return row(read(PERFORMANCE, part), first_cell)

    board = found("synthesis", "`--lanes 4 --rx-clock --frames --registers`")
    two = found("wide_area", "`--lane-bits 32 --frames`")
    four = found("wide_area", "`--lanes 4 --lane-bits 128 --rx-clock --frames`")
    shares = found("frames", "Share, 4,096 bytes")
    links = (
        ("4 lanes, recovered clock, registers", board, 128, "`--frames`"),
        ("8 lanes, two flits a clock", two, 256, "two flits"),
        ("4 lanes, recovered clock, four flits a clock", four, 512, "four flits"),
    )
    rows = [
        (name, it["LUTs"], it["MHz"], f"{float(it['MHz']) * bits / 1000:.0f}", shares[column])
        for name, it, bits, column in links
    ]
    endpoint = found("endpoint_area", "`--links 1`")
    writes = found("endpoint", "1")["Writes both ways"]
    raw = f"{float(endpoint['MHz']) * 128 / 1000:.0f}"
    rows.append(("endpoint, writes both ways", endpoint["LUTs"], endpoint["MHz"], raw, writes))
    return table(("Build", "LUTs", "MHz", "Raw Gb/s each way", "Payload"), rows)
