"""The results of the long runs that grade the tests."""

import re
import subprocess
import sys

from .command import nvbrick
from .pages import ROOT, table

SOAK = "soak --ber 1e-7,1e-6,1e-5 --size 17,mixed --delay 32 --cycles 1e8 --faults --seed 1"


def _summary(target: str) -> str:
    """Shows all that `make` prints for the target, and gives the lines that are not details."""
    command = ["make", "--silent", "--no-print-directory", *target.split()]
    result = subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, text=True, check=False)
    print(result.stdout, file=sys.stderr)
    if result.returncode:
        sys.exit(f"make {target} failed")
    # A point that was missed is indented, and a mutant is its number and then its place.
    detail = re.compile(r"\s|\d+ .*: ")
    lines = [line for line in result.stdout.splitlines() if not detail.match(line)]
    return "\n".join(["```console", f"$ make {target}", *lines, "```"])


def coverage() -> str:
    return _summary("coverage")


def mutants() -> str:
    return _summary("mutants")


def link_suite() -> str:
    return _summary("grade DESIGN=link SEED=5")


def endpoint_suite() -> str:
    return _summary("grade DESIGN=endpoint SEED=3")


def soak() -> str:
    points = nvbrick(*SOAK.split()).found["points"]
    columns = {
        "cycles": "Cycles",
        "bit_errors": "Bit errors",
        "faults": "Faults",
        "flits": "Flits that arrived",
        "dropped_by_resets": "Packets that resets dropped",
    }
    totals = [sum(point[key] for point in points) for key in columns]
    return f"```sh\nnvbrick {SOAK}\n```\n\n{table(columns.values(), [totals])}"
