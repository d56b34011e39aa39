"""The manual's form: its links, its index and its line length."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.DOTALL | re.MULTILINE)


def links(page):
    """The file and the anchor of each link within the repository."""
    for path, anchor in re.findall(r"\]\(([^)#:]*)(?:#([^)]*))?\)", prose(page)):
        yield (page.parent / path).resolve() if path else page, anchor


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), flags=re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page
def test_links_and_their_anchors_resolve(page):
    for target, anchor in links(page):
        assert target.exists()
        assert not anchor or anchor in anchors(target), f"{target.name}#{anchor}"


def test_the_pages_that_the_source_cites_exist():
    folders = "hdl", "sim", "cocotb_tests", "benchmarks", "examples", "tests"
    sources = [ROOT / "Makefile", *(f for name in folders for f in (ROOT / name).rglob("*.py"))]
    cited = {name for f in sources for name in re.findall(r"\bdocs/[\w/-]+\.md", f.read_text())}
    assert "docs/protocol.md" in cited
    assert [name for name in cited if not (ROOT / name).exists()] == []


def test_the_index_lists_every_page():
    index = ROOT / "docs/README.md"
    assert {target for target, _ in links(index)} == set((ROOT / "docs").rglob("*.md")) - {index}


@each_page
def test_lines_are_wrapped(page):
    """A table's row cannot be wrapped, so it may be a little longer."""
    lines = page.read_text().splitlines()
    assert [line for line in lines if len(line) > (120 if line.startswith("|") else 100)] == []
