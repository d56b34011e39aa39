"""Each directed case catches a fault just beyond its boundary, and passes what is within it."""

import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

import nvbrick

FAULTS = tomllib.loads(Path(__file__).with_name("planted.toml").read_text())


def write_changed_link(folder, changes, *options):
    package = shutil.copytree(Path(nvbrick.__file__).parent, folder / "hdl/nvbrick")
    for file, old, new in changes:
        source = Path(package, file)
        assert source.read_text().count(old) == 1
        source.write_text(source.read_text().replace(old, new))
    command = [Path(sys.executable).with_name("nvbrick"), "verilog", "-o", "link.v", *options]
    command += ["--watchdog", "262144"]
    subprocess.run(command, env=os.environ | {"PYTHONPATH": "hdl"}, check=True)


@pytest.mark.parametrize(
    "fault",
    [
        pytest.param(fault, id=name, marks=[] if fault.get("quick") else [pytest.mark.long])
        for name, fault in FAULTS.items()
    ],
)
def test_a_planted_fault_is_caught(run, tmp_path, fault):
    case, rule = fault["caught"]
    write_changed_link(tmp_path, [fault["change"]], *["--rx-clock"] * (rule == "L6"))
    (verdict,) = run("link.v", "--top", "nvbrick_link", "--test", case)["cases"]
    assert verdict["status"] == "failed" and verdict["finding"]["rule"] == rule, verdict


@pytest.mark.long
def test_a_link_that_is_only_different_passes(run, tmp_path):
    changes = [
        ("link/framer.py", "self._dimensions.run_marks // pace", "47"),
        ("link/mark.py", "T_LIKENESS = 4", "T_LIKENESS = 3"),
        ("dimensions.py", "1024 + 64", "1300"),
        ("dimensions.py", "training_silence: int = 512", "training_silence: int = 540"),
        ("dimensions.py", "link_silence: int = 2048", "link_silence: int = 2120"),
        ("dimensions.py", "mute_time: int = 256", "mute_time: int = 128"),
        ("dimensions.py", "answer_time: int = 72", "answer_time: int = 160"),
        ("dimensions.py", "interval: int = 2048", "interval: int = 256"),
        ("dimensions.py", "losses: int = 32", "losses: int = 64"),
        ("dimensions.py", "least_reserve: int = 32", "least_reserve: int = 64"),
    ]
    write_changed_link(tmp_path, changes, "--buffer-depth", "128")
    report = run("link.v", "--top", "nvbrick_link", "--simulator", "verilator")
    assert report["ok"], report["error"]
