import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from nvbrick_tools.eda.toolchain import ICARUS, VERILATOR, find

ROOT = Path(__file__).parents[2]
ARRIVED = "10 frames arrived intact, with 1 CRC error mended"


def run(tool, command, folder):
    """With the tool, and this environment's Python and commands, on PATH."""
    environment = find(tool).environment()
    environment["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), environment["PATH"]])
    environment["XDG_CACHE_HOME"] = str(folder)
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
