"""Grades the scenarios on mutants. Run as `python -m tests.grading.mutants`."""

import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import product
from os import cpu_count
from pathlib import Path

from nvbrick.verilog import DEFAULT_NAME, link_verilog
from nvbrick_cocotb.driver import COUNTERS
from nvbrick_model import Wiring
from nvbrick_tools.batch import Library, Pair
from tests.support.designs import GRADED

from .planting import EQUIVALENT, Mutant, is_equivalent, plant
from .playing import Performance, check_sample, play
from .scenarios import SCENARIOS

MUTANTS = 200
SEED = 1
TARGET = 0.95
WAIVERS = ("WIDTH", "UNOPTFLAT", "CASEOVERLAP")

BY_CHECK, BY_MONITOR = "caught by a check", "caught by the monitor"
# No test fails on these, so they count as missed. They are known not to be equivalent.
BY_FIGURE = "changed a figure within its bounds"
SURVIVED = "survived"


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


class Scenarios:
    """On the mutated link in `folder`."""

    def __init__(self, folder: Path) -> None:
        waiver = " ".join(f"/* verilator lint_off {name} */" for name in WAIVERS) + "\n"
        self._library = Library(waiver + (folder / "mutated.v").read_text(), DEFAULT_NAME)
        self._figures, self._words = {}, {}
        for scenario in SCENARIOS:
            whole = play(scenario, partial(_pair, self._library, 0, 0))
            check_sample(whole.sample)
            self._figures[scenario], self._words[scenario] = _figures(whole), _words(whole)

    def judge(self, mutant: Mutant, *, at_any_speed: bool = False) -> str:
        changed, to_replay = False, []
        try:
            for scenario, end in product(SCENARIOS, (0, 1)):
                make = partial(_pair, self._library, mutant.number, end)
                found = play(scenario, make, at_any_speed=at_any_speed)
                changed |= _figures(found) != self._figures[scenario]
                # The monitor is slow, so it comes last, and sees only words that are new to it.
                if _words(found) != self._words[scenario]:
                    to_replay.append(found.sample)
        except AssertionError:
            return BY_CHECK
        try:
            for sample in to_replay:
                check_sample(sample)
        except AssertionError:
            return BY_MONITOR
        return BY_FIGURE if changed else SURVIVED


def main() -> int:
    folder, mutants = plant(link_verilog(GRADED), MUTANTS, SEED)
    scenarios = Scenarios(folder)

    def judge(mutant: Mutant) -> str:
        verdict = scenarios.judge(mutant)
        return EQUIVALENT if verdict == SURVIVED and is_equivalent(mutant, folder) else verdict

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
