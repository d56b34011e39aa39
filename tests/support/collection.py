"""What pytest collects, and what each case runs. `python -m` writes it to a file, as JSON."""

import json
import subprocess
import sys
from dataclasses import asdict, dataclass
from pathlib import Path

import pytest

from .benches import bench_of, parameters_of
from .designs import EXPORTS, module_of, options_of

ROOT = Path(__file__).parents[2]


@dataclass(frozen=True)
class Case:
    id: str
    name: str
    """Of its bench, or else of its function."""
    selected: bool
    """It is not deselected, skipped or expected to fail."""
    hardware: list[str]
    """The modules and options, such as "node" and "node.window", that are its parameters."""


def collect(file, *arguments):
    """Every case, from a pytest of its own with these arguments."""
    command = [sys.executable, "-m", __name__, file, *arguments]
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return [Case(**case) for case in json.loads(file.read_text())]


class _Collector:
    def __init__(self):
        self.cases = []

    def pytest_deselected(self, items):
        self.cases += [_case(item, selected=False) for item in items]

    def pytest_collection_finish(self, session):
        for item in session.items:
            excused = any(map(item.get_closest_marker, ("skip", "skipif", "xfail")))
            self.cases.append(_case(item, selected=not excused))


def _case(item, selected):
    bench = bench_of(item)
    hardware = []
    for config in [bench.build.config] if bench else parameters_of(item):
        if type(config) in EXPORTS:
            module = module_of(config)
            hardware += [module, *(f"{module}.{option}" for option in options_of(config))]
    return Case(item.nodeid, bench.name if bench else item.originalname, selected, hardware)


if __name__ == "__main__":
    collector = _Collector()
    status = pytest.main(["--collect-only", "--quiet", *sys.argv[2:]], plugins=[collector])
    Path(sys.argv[1]).write_text(json.dumps([asdict(case) for case in collector.cases]))
    sys.exit(status)
