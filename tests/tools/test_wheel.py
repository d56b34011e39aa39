import os
import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).parents[2]
PACKAGES = ("hdl/nvbrick", "sim/nvbrick_model", "sim/nvbrick_tools", "cocotb_tests/nvbrick_cocotb")


def test_the_wheel_holds_every_source_and_sends_a_file(tmp_path):
    python = sys.executable
    subprocess.run([python, "-m", "build", "--wheel", "-o", tmp_path, ROOT], check=True)
    site = tmp_path / "site"
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(site)
    for package in (ROOT / name for name in PACKAGES):
        for source in package.rglob("*.*"):
            assert source.suffix == ".pyc" or (site / source.relative_to(package.parent)).exists()

    (tmp_path / "in").write_text("from a wheel")
    program = (
        f"from nvbrick_tools import cli; assert {str(site)!r} in cli.__file__; exit(cli.main())"
    )
    command = [python, "-c", program, "send", "in", "-o", "out", "--simulator", "icarus"]
    subprocess.run(command, cwd=tmp_path, env={**os.environ, "PYTHONPATH": str(site)}, check=True)
    assert (tmp_path / "out").read_text() == "from a wheel"
