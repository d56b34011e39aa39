"""`make bench` writes the figures into the manual."""

import re

import pytest
from benchmarks import __main__ as bench
from benchmarks import pages


@pytest.mark.parametrize(
    ("page", "parts"),
    [(pages.PERFORMANCE, bench.PERFORMANCE), (pages.VERIFICATION, bench.VERIFICATION)],
)
def test_each_part_has_one_place(page, parts):
    places = re.findall(r"<!-- bench: (\w+) -->", page.read_text())
    assert sorted(places) == sorted(part.__name__ for part in parts)


def test_the_readme_repeats_the_performance_page():
    assert pages.read(pages.README, "headlines") == pages.headlines()


def test_a_part_replaces_its_own_table_and_the_headlines_alone(tmp_path, monkeypatch):
    before = {name: getattr(pages, name).read_text() for name in ("PERFORMANCE", "README")}
    for name, text in before.items():
        monkeypatch.setattr(pages, name, tmp_path / name)
        (tmp_path / name).write_text(text)
    old = pages.read(pages.PERFORMANCE, "endpoint_area")
    luts = pages.row(old, "`--links 1`")["LUTs"]
    new = old.replace(luts, "123,456")
    monkeypatch.setitem(bench.PARTS, "endpoint_area", lambda: new)

    bench.main(["endpoint_area"])
    assert pages.PERFORMANCE.read_text() == before["PERFORMANCE"].replace(old, new)
    assert pages.README.read_text() == before["README"].replace(luts, "123,456")


def test_an_unknown_part_is_refused_before_any_is_measured(monkeypatch):
    monkeypatch.setitem(bench.PARTS, "link", pytest.fail)
    with pytest.raises(SystemExit, match="there is no part lnik"):
        bench.main(["link", "lnik"])
