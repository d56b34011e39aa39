"""Faults planted by Yosys, all in one binary. Run as `python -m tests.grading.mutants`."""

import re
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from os import cpu_count
from pathlib import Path

from nvbrick.verilog import DEFAULT_NAME, link_verilog
from nvbrick_model import Wiring
from nvbrick_tools.batch import Library, Pair
from nvbrick_tools.eda.cache import cached_folder
from nvbrick_tools.eda.toolchain import YOSYS, find
from nvbrick_tools.errors import ToolError

from .scenarios import SCENARIOS, play

MUTANTS = 200
SEED = 1
TARGET = 0.95
# Cleaned first, so that no mutant lands in logic that drives nothing.
PREPARE = (
    f"read_verilog link.v; setattr -unset keep w:*; prep -flatten -top {DEFAULT_NAME};"
    " opt -full; wreduce; opt_clean -purge"
)
TO_GATES = "expose -evert t:$mem_v2; setundef -zero -undriven; techmap; dffunmap; aigmap; opt_clean"
WAIVERS = ("WIDTH", "UNOPTFLAT", "CASEOVERLAP")

BY_CHECK, BY_FIGURE = "caught by a check", "caught by a pinned figure"
EQUIVALENT, SURVIVED = "shown equivalent", "survived"


@dataclass(frozen=True)
class Mutant:
    number: int
    command: str

    def __str__(self) -> str:
        options = dict(re.findall(r"-(\w+) (\S+)", self.command))
        place = f"{options.get('wire', options['cell'])}[{options.get('wirebit', '')}]"
        return f"{self.number:3} {options['mode']:6} port {options['port']} of a cell at {place}"


def _yosys(script: str, folder: Path) -> None:
    (folder / "script.ys").write_text(script)
    find(YOSYS).run(["yosys", "-q", "script.ys"], folder)


def plant(verilog: str) -> tuple[Path, list[Mutant]]:
    """A folder with `mutated.v`, whose input `mutant` picks a fault, or none if it is 0."""

    def build(folder: Path) -> None:
        (folder / "link.v").write_text(verilog)
        listing = f"mutate -list {MUTANTS} -seed {SEED} -ctrl mutant 8 1 -o mutants.ys"
        _yosys(f"{PREPARE}; write_rtlil link.il; {listing}", folder)
        _yosys("read_rtlil link.il; script mutants.ys; write_verilog -noattr mutated.v", folder)

    folder = cached_folder(
        "mutants", [verilog, PREPARE, f"{MUTANTS} {SEED}", find(YOSYS).version], build
    )
    commands = (folder / "mutants.ys").read_text().splitlines()
    return folder, [Mutant(number, command) for number, command in enumerate(commands, start=1)]


def _pair(library: Library, mutant: int, end: int, wiring: Wiring) -> Pair:
    """The other end stays whole, or a fault in the wire format would cancel out."""
    pair = Pair(library, SEED, wiring)
    pair.ends[end].ports["mutant"] = mutant
    pair.pulse("rst", *pair.ends)
    return pair


def is_equivalent(mutant: Mutant, folder: Path) -> bool:
    """By ABC, with the RAMs as ports. Not being shown so does not mean that it differs."""
    work = folder / str(mutant.number)
    work.mkdir(exist_ok=True)
    for name, change in (
        ("whole", ""),
        ("mutant", re.sub(r"-ctrl \S+ \S+ \S+", "", mutant.command)),
    ):
        _yosys(f"read_rtlil ../link.il\n{change}\n{TO_GATES}; write_aiger -zinit {name}.aig", work)
    log = find(YOSYS).run(
        ["yosys-abc", "-c", "miter -n whole.aig mutant.aig; &get; &scorr -C 200; &put; pdr -T 2"],
        work,
    )
    return "Property proved" in log


def main() -> int:
    folder, mutants = plant(link_verilog())
    waiver = " ".join(f"/* verilator lint_off {name} */" for name in WAIVERS) + "\n"
    library = Library(waiver + (folder / "mutated.v").read_text(), DEFAULT_NAME)
    expected = {scenario: play(scenario, partial(_pair, library, 0, 0)) for scenario in SCENARIOS}

    def judge(mutant: Mutant) -> str:
        for scenario in SCENARIOS:
            for end in (0, 1):
                try:
                    if (
                        play(scenario, partial(_pair, library, mutant.number, end))
                        != expected[scenario]
                    ):
                        return BY_FIGURE
                except AssertionError:
                    return BY_CHECK
        # Yosys cannot export some mutants for ABC, and those are not shown equivalent either.
        with suppress(ToolError):
            if is_equivalent(mutant, folder):
                return EQUIVALENT
        return SURVIVED

    verdicts: Counter[str] = Counter()
    with ThreadPoolExecutor(cpu_count()) as pool:
        for mutant, verdict in zip(mutants, pool.map(judge, mutants), strict=True):
            verdicts[verdict] += 1
            print(f"{mutant}: {verdict}", flush=True)
    caught = verdicts[BY_CHECK] + verdicts[BY_FIGURE]
    share = caught / (caught + verdicts[SURVIVED])
    print(", ".join(f"{count} {verdict}" for verdict, count in verdicts.most_common()))
    print(f"{share:.1%} of those not shown equivalent were caught")
    return int(share < TARGET)


if __name__ == "__main__":
    sys.exit(main())
