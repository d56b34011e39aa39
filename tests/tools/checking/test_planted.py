"""Each directed case catches a fault just beyond its boundary, and names its rule."""

import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

import nvbrick

FAULTS = tomllib.loads(Path(__file__).with_name("planted.toml").read_text())


@pytest.mark.parametrize(
    "fault",
    [
        pytest.param(fault, id=name, marks=[] if fault.get("quick") else [pytest.mark.long])
        for name, fault in FAULTS.items()
    ],
)
def test_a_planted_fault_is_caught(run, tmp_path, fault):
    (case, rule), (file, right, wrong) = fault["caught"], fault["change"]
    source = Path(shutil.copytree(Path(nvbrick.__file__).parent, tmp_path / "hdl/nvbrick"), file)
    assert source.read_text().count(right) == 1
    source.write_text(source.read_text().replace(right, wrong))
    command = [Path(sys.executable).with_name("nvbrick"), "verilog", "-o", "link.v"]
    command += ["--rx-clock"] * (rule == "L6")
    subprocess.run(command, env=os.environ | {"PYTHONPATH": "hdl"}, check=True)
    (verdict,) = run("link.v", "--top", "nvbrick_link", "--test", case)["cases"]
    assert verdict["status"] == "failed" and verdict["finding"]["rule"] == rule, verdict
