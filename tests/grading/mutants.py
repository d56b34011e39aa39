"""Faults planted by Yosys, all in one binary. Run as `python -m tests.grading.mutants`."""

import re
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import product
from os import cpu_count
from pathlib import Path

from nvbrick.verilog import DEFAULT_NAME, link_verilog
from nvbrick_cocotb.driver import COUNTERS
from nvbrick_model import Wiring
from nvbrick_tools.batch import Library, Pair
from nvbrick_tools.eda.cache import cached_folder
from nvbrick_tools.eda.toolchain import YOSYS, find
from nvbrick_tools.errors import ToolError

from .playing import Performance, check_sample, play
from .scenarios import SCENARIOS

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

BY_CHECK, BY_MONITOR = "caught by a check", "caught by the monitor"
# No test fails on these, so they count as missed. They are known not to be equivalent.
BY_FIGURE = "changed a figure within its bounds"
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


def _figures(performance: Performance) -> list[object]:
    ends = (end for pair in performance.pairs for end in pair.ends)
    counts = [(e.cycles_up, e.beats, e.sent_packets, *(e.ports[c] for c in COUNTERS)) for e in ends]
    return [*performance.figures, *counts]


def _words(performance: Performance) -> list[bytes]:
    return [bytes(trace) for traces in performance.sample for trace in traces]


def is_equivalent(mutant: Mutant, folder: Path) -> bool:
    """By ABC, with the RAMs as ports. Not being shown so does not mean that it differs."""
    work = folder / str(mutant.number)
    work.mkdir(exist_ok=True)
    for name, change in (
        ("whole", ""),
        ("mutant", re.sub(r"-ctrl \S+ \S+ \S+", "", mutant.command)),
    ):
        _yosys(f"read_rtlil ../link.il\n{change}\n{TO_GATES}; write_aiger -zinit {name}.aig", work)
    # If merging equal registers leaves none, `pdr` gives no verdict, and only then does `sat`.
    script = "miter -n whole.aig mutant.aig; &get; &scorr -C 200; &put; pdr -T 2; sat"
    log = find(YOSYS).run(["yosys-abc", "-c", script], work)
    return "Property proved" in log or "UNSATISFIABLE" in log


def main() -> int:
    folder, mutants = plant(link_verilog())
    waiver = " ".join(f"/* verilator lint_off {name} */" for name in WAIVERS) + "\n"
    library = Library(waiver + (folder / "mutated.v").read_text(), DEFAULT_NAME)
    figures, words = {}, {}
    for scenario in SCENARIOS:
        whole = play(scenario, partial(_pair, library, 0, 0))
        check_sample(whole.sample)
        figures[scenario], words[scenario] = _figures(whole), _words(whole)

    def judge(mutant: Mutant) -> str:
        changed, to_replay = False, []
        try:
            for scenario, end in product(SCENARIOS, (0, 1)):
                found = play(scenario, partial(_pair, library, mutant.number, end))
                changed |= _figures(found) != figures[scenario]
                # The monitor is slow, so it comes last, and sees only words that are new to it.
                if _words(found) != words[scenario]:
                    to_replay.append(found.sample)
        except AssertionError:
            return BY_CHECK
        try:
            for sample in to_replay:
                check_sample(sample)
        except AssertionError:
            return BY_MONITOR
        if changed:
            return BY_FIGURE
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
    caught = verdicts[BY_CHECK] + verdicts[BY_MONITOR]
    share = caught / (verdicts.total() - verdicts[EQUIVALENT])
    print(", ".join(f"{count} {verdict}" for verdict, count in verdicts.most_common()))
    print(f"{share:.1%} of those not shown equivalent were caught")
    return int(share < TARGET)


if __name__ == "__main__":
    sys.exit(main())
