"""The examples in the guides run as they are printed."""

import math
import re
import subprocess
import sys
from fnmatch import fnmatch
from pathlib import Path

import pytest

from nvbrick_cocotb.conformance.benches import BENCHES
from nvbrick_cocotb.conformance.suites import CASES
from nvbrick_tools.arguments.parser import make_parser
from nvbrick_tools.commands.modules import link_config
from nvbrick_tools.eda.simulation import Simulation

GUIDES = Path(__file__).parents[2] / "docs/guides"


def examples(heading):
    section = (GUIDES / "benches.md").read_text().partition(f"\n## {heading}\n")[2]
    return re.findall(r"```python\n(.*?)```", section.partition("\n## ")[0], flags=re.DOTALL)


def test_the_parts_work_without_a_cable(verilog, tmp_path, monkeypatch, seed):
    (tmp_path / "parts.py").write_text("\n".join(examples("Links")))
    monkeypatch.syspath_prepend(tmp_path)
    outcome = Simulation(verilog(), "nvbrick_link", "icarus").run("parts", tmp_path, seed=seed)
    assert (outcome.failures, outcome.passed) == ({}, ["by_hand"])


def test_the_endpoint_example(endpoint_text, tmp_path, monkeypatch, seed):
    (tmp_path / "example.py").write_text("\n".join(examples("Endpoints")))
    monkeypatch.syspath_prepend(tmp_path)
    # With the benches' time-out, to share their build.
    simulation = Simulation(endpoint_text(timeout=4096), "nvbrick_endpoint", "verilator")
    assert simulation.run("example", tmp_path, seed=seed).passed == ["remote_memory"]


def test_the_batch_example():
    exec(examples("The batch engine")[0], names := {})
    assert names["pair"].b.packets > 1000

    assert names["monitor"].a.packets > 100


def test_the_machine_example():
    exec(examples("The batch engine")[1], names := {})
    assert names["ends"].b.targets[0].bytes_written == 16


def test_every_case_of_the_conformance_suite_is_described():
    described = (GUIDES / "check.md").read_text().partition("## The cases")[2]
    patterns = re.findall(r"`([a-z_*]+)`", described)
    directed = CASES.keys() - {bench.name for bench in BENCHES}
    assert [name for name in directed if not any(fnmatch(name, it) for it in patterns)] == []


@pytest.mark.parametrize("page", [GUIDES.parents[1] / "README.md", GUIDES / "benches.md"])
def test_the_cocotb_command_picks_a_bench(page):
    ((simulator, name),) = re.findall(r"^make cocotb SIM=(\w+) TEST=(\w+)", page.read_text(), re.M)
    options = "--collect-only", "--simulator", simulator, "-k", name
    command = [sys.executable, "-m", "pytest", "tests/benches", *options]
    # pytest fails if it selects nothing.
    subprocess.run(command, cwd=GUIDES.parents[1], check=True)


def test_the_command_for_each_part_parses_and_its_clocks_agree():
    text = (GUIDES / "integration.md").read_text()
    parts = re.findall(r"(?m)^# .*? (\d) x ([\d.]+) Gb/s(.*)\nnvbrick (.*)", text)
    assert len(parts) == 6
    for lanes, gbps, clocks, command in parts:
        config = link_config(make_parser().parse_args(command.split()))
        assert config.lanes == int(lanes)
        if config.tx_clock:
            words, clk = map(float, re.findall(r"([\d.]+) MHz", clocks))
            assert words == pytest.approx(1000 * float(gbps) / config.lane_bits, abs=0.05)
            assert clk == math.ceil(1.13 * words * config.port_bits / 128)
