import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from nvbrick_tools.eda.cache import cache_root
from nvbrick_tools.eda.toolchain import ICARUS, VERILATOR, find

ROOT = Path(__file__).parents[2]
ARRIVED = "10 frames arrived intact, with 1 CRC error mended"


def run(tool, command, folder):
    """With the tool, and this environment's Python and commands, on PATH."""
    environment = find(tool).environment()
    environment["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), environment["PATH"]])
    environment |= {"XDG_CACHE_HOME": str(folder), "NVBRICK_CACHE": str(cache_root())}
    result = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout + result.stderr


def test_the_verilog_example_runs_by_the_commands_in_its_comment(tmp_path):
    source = Path(shutil.copy(ROOT / "examples/verilog/two_boards.v", tmp_path))
    commands = re.findall(r"^//   (.*)", source.read_text(), flags=re.MULTILINE)
    outputs = [run(ICARUS, shlex.split(command), tmp_path) for command in commands]
    assert ARRIVED in outputs[-1]


def test_the_amaranth_example():
    command = [sys.executable, ROOT / "examples/amaranth/echo.py"]
    assert (
        subprocess.check_output(command, text=True, timeout=300) == "echoed: [7, 100, 200, 300]\n"
    )


@pytest.mark.parametrize(
    ("tool", "target", "core", "says"),
    [
        (VERILATOR, "lint", "nvbrick", "V e r i l a t i o n"),
        pytest.param(ICARUS, "sim", "two_boards", ARRIVED, marks=pytest.mark.long),
    ],
)
def test_fusesoc(tmp_path, tool, target, core, says):
    roots = [f"--cores-root={ROOT / folder}" for folder in ("integration", "examples")]
    assert says in run(tool, ["fusesoc", *roots, "run", f"--target={target}", core], tmp_path)


def test_the_fusesoc_generator_needs_a_window_and_passes_on_every_option(tmp_path):
    def generate(**parameters):
        job = {"vlnv": "::e:0", "files_root": ".", "parameters": {"top": "endpoint", **parameters}}
        (tmp_path / "job.yml").write_text(json.dumps(job))
        command = [sys.executable, ROOT / "integration/fusesoc/generate.py", "job.yml"]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    refused = generate()
    assert refused.returncode and "--window all" in refused.stderr
    assert generate(window="0x1000:8KiB", atomics=False).returncode == 0
    assert "--window 0x1000:0x2000 --no-atomics" in (tmp_path / "nvbrick_endpoint.v").read_text()
    geared = {"lanes": 2, "lane_bits": 20, "tx_clock": True, "data_width": 64, "max_cable": 300}
    assert generate(top="link", constraints="link.xdc", **geared).returncode == 0
    assert "--tx-clock --lane-bits 20 --data-width 64" in (tmp_path / "nvbrick_link.v").read_text()
    assert "get_ports tx_clk" in (tmp_path / "link.xdc").read_text()


@pytest.fixture
def project(tmp_path):
    return Path(shutil.copytree(ROOT / "examples/project", tmp_path / "project"))


def statuses(results):
    cases = ElementTree.parse(results).iter("testcase")
    return {case.get("name"): case.find("skipped") is None for case in cases}


@pytest.mark.parametrize(
    "more", ["--test wiring_reversed", pytest.param("", marks=pytest.mark.long)]
)
def test_the_example_project_passes_its_workflow(project, more):
    steps = re.findall(r"- run: (.*)", (project / ".github/workflows/link.yml").read_text())
    assert steps[0] == "pip install ./nvbrick"
    for step in steps[1:]:
        run(ICARUS, shlex.split(f"{step} {more}"), project)
    assert statuses(project / "build/results.xml")["wiring_reversed"]
    assert (project / "build/waves.vcd").exists()


@pytest.mark.parametrize(
    ("tool", "simulator", "cases"),
    [
        (ICARUS, "icarus", "wiring_reversed|abandon|run_lengths"),
        pytest.param(VERILATOR, "verilator", ".", marks=pytest.mark.long),
    ],
)
def test_the_suite_runs_from_cocotbs_own_makefile(project, tool, simulator, cases):
    run(tool, ["make", f"SIM={simulator}", f"COCOTB_TEST_FILTER='{cases}'"], project)
    ran = statuses(project / "results.xml")
    assert (ran["wiring_reversed"], ran["run_lengths"], ran["abandon"]) == (True, True, False)


@pytest.mark.parametrize(
    ("setting", "cause"),
    [("COCOTB_HDL_TIMEPRECISION=1ns", "a precision of 1 ps"), ("NVBRICK_TIE=x=y", "must be like")],
)
def test_the_suite_says_what_a_makefile_lacks(project, setting, cause):
    with pytest.raises(AssertionError, match=cause):
        run(ICARUS, ["make", "SIM=icarus", setting], project)
