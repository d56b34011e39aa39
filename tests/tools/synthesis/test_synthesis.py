import json
import re
from pathlib import Path

import pytest

from nvbrick_tools import cli
from nvbrick_tools.eda.simulation import Simulation
from nvbrick_tools.synthesis import Netlist

PERFORMANCE = Path(__file__).parents[3] / "docs/reference/performance.md"


@pytest.fixture
def synth(capsys):
    def run(*options):
        assert cli.main(["synth", "--json", *options]) == 0
        return json.loads(capsys.readouterr().out)

    return run


def test_area_is_within_a_twentieth_of_the_documented_figure(synth):
    found = synth("--seeds", "0")
    row = re.search(r"\| default \| LFE5UM5G-85F \|(.*?)\|(.*?)\|(.*?)\|", PERFORMANCE.read_text())
    for kind, figure in zip(("luts", "flip_flops", "block_rams"), row.groups(), strict=True):
        assert found[kind] == pytest.approx(int(figure.replace(",", "")), rel=0.05), kind
        assert found[kind] == sum(block[kind] for block in found["blocks"].values())
    assert found["luts"] <= 3600 and found["block_rams"] <= 10
    assert (found["blocks"]["replay"]["block_rams"], found["blocks"]["receive"]["block_rams"]) == (
        6,
        4,
    )


@pytest.mark.long
def test_the_endpoint_has_its_documented_area_and_clock_rate(synth):
    found = synth("--top", "endpoint", "--window", "all")
    row = re.search(r"\| `--links 1` \|(.*?)\|(.*?)\|(.*?)\|(.*?)\|", PERFORMANCE.read_text())
    for kind, figure in zip(("luts", "flip_flops", "block_rams", "mhz"), row.groups(), strict=True):
        assert found[kind] == pytest.approx(float(figure.replace(",", "")), rel=0.05), kind
    assert found["mhz"] == sorted(found["mhz_by_seed"])[1]


@pytest.mark.long
def test_the_clock_rate_and_its_critical_path_agree(synth):
    found = synth("--seeds", "1")
    period = sum(step["ns"] for step in found["critical_path"])
    assert found["mhz_by_seed"] == [found["mhz"]]
    assert 1000 / period == pytest.approx(found["mhz"], rel=0.02)


def test_the_netlist_trades_packets_with_the_golden_partner(verilog, tmp_path, request):
    netlist = Netlist(verilog()).as_verilog()
    assert netlist.count("LUT4 #") > 2000
    tests = "packets_cross_both_ways", "errors_everywhere_lose_nothing_with_the_partner"
    outcome = Simulation(netlist, "nvbrick_link", "icarus").run(
        "nvbrick_cocotb.benches.partner",
        tmp_path,
        seed=request.config.option.seed,
        tests="|".join(tests),
    )
    assert not outcome.failures, outcome.log.read_text()
    assert tuple(outcome.passed) == tests
