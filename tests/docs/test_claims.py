"""Sentences of the manual that are easy to get wrong, held to the Verilog."""

import re
import tomllib
from importlib import import_module

import pytest
from benchmarks import pages, rates

from nvbrick_tools.eda.simulation import Simulation


@pytest.fixture
def passes(verilog, tmp_path, seed):
    def run(bench, **options):
        simulation = Simulation(verilog(**options), "nvbrick_link", "icarus")
        outcome = simulation.run("tests.docs.claims", tmp_path, seed=seed, tests=bench)
        assert (outcome.failures, outcome.passed) == ({}, [bench])

    return run


def test_tready_is_low_until_the_link_is_up(passes):
    passes("beats_taken_before_the_link_is_up")


def test_with_frames_too_no_beat_is_taken_before_the_link_is_up(passes):
    passes("beats_taken_before_the_link_is_up", frames=True)


def test_idles_may_come_between_the_zeros_and_the_first_mark(passes):
    passes("idles_may_come_before_the_first_mark")


@pytest.mark.parametrize("packets", rates.TRAFFIC)
def test_the_longest_cable_at_full_rate(library, packets):
    row = pages.row(pages.read(pages.PERFORMANCE, "reach"), packets)
    cable, sizes = int(row["`--buffer-depth 512`"]), rates.TRAFFIC[packets]
    assert rates.is_full_rate(library(), sizes, cable)
    assert not rates.is_full_rate(library(), sizes, cable + 1)


@pytest.mark.parametrize("page", ["link.md", "endpoint.md"])
def test_the_components_in_the_tables_exist(page):
    text = (pages.ROOT / "docs/reference" / page).read_text()
    tables = re.findall(r"^\| In `(nvbrick\.\w+)` .*\n((?:\|.*\n)+)", text, flags=re.MULTILINE)
    assert tables
    for package, rows in tables:
        assert set(re.findall(r"`([A-Z]\w+)`", rows)) <= set(import_module(package).__all__)


def test_the_architecture_has_the_layers_that_the_linter_enforces():
    contracts = tomllib.loads((pages.ROOT / "pyproject.toml").read_text())["tool"]["importlinter"]
    (layers,) = (c["layers"] for c in contracts["contracts"] if c.get("containers") == ["nvbrick"])
    table = (pages.ROOT / "docs/internals/architecture.md").read_text().partition("| Layer |")[2]
    cells = re.findall(r"^\| `(.*?)` \|", table.partition("\n\n")[0], flags=re.MULTILINE)
    assert [cell.replace("`, `", " | ") for cell in cells] == layers
