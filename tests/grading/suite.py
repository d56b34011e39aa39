"""Grades `nvbrick check` on mutants. Run as `python -m tests.grading.suite DESIGN SEED`.

The seed draws the mutants, and is the suite's too.
"""

import json
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from os import cpu_count
from pathlib import Path

from nvbrick import EndpointConfig
from nvbrick.verilog import endpoint_verilog, link_verilog
from tests.support.designs import GRADED

from .mutants import BY_CHECK, BY_MONITOR, Scenarios
from .planting import EQUIVALENT, Mutant, is_equivalent, plant

TARGET = 0.97
TIMEOUT = 4096
ENDPOINT = EndpointConfig(link=GRADED, window="all", timeout=TIMEOUT)
CAUGHT, SURVIVED = "caught", "survived"
MISSED, HARMLESS = "missed, but caught by the scenarios", "broke no rule in the scenarios either"


class Suite:
    def __init__(self, folder: Path, *options: object) -> None:
        self._folder, self._options = folder, options

    def failing_case(self, number: int, *cases: str) -> str | None:
        command = [Path(sys.executable).with_name("nvbrick"), "check", self._folder / "mutated.v"]
        command += [*self._options, "--tie", f"mutant={number}", "--simulator", "verilator"]
        command += ["--fail-fast", "--jobs", 1, "--json", *(f"--test={case}" for case in cases)]
        report = json.loads(subprocess.run(list(map(str, command)), capture_output=True).stdout)
        assert "cases" in report, report["error"]
        return next((case["name"] for case in report["cases"] if case["finding"]), None)

    def judge(self, mutant: Mutant) -> tuple[str, str | None]:
        """A case gives the same verdict alone, so the one that last caught a mutant goes first."""
        hint = self._folder / f"{mutant.number}.case"
        case = self.failing_case(mutant.number, hint.read_text() if hint.exists() else "traffic")
        if not case and is_equivalent(mutant, self._folder):
            return EQUIVALENT, None
        if case := case or self.failing_case(mutant.number):
            hint.write_text(case)
        return (CAUGHT if case else SURVIVED), case


def main(design: str, seed: int) -> int:
    if design == "link":
        verilog, count, options = link_verilog(GRADED), 200, ()
    else:
        verilog, count, options = endpoint_verilog(ENDPOINT), 100, ("--timeout-cycles", TIMEOUT)
    folder, mutants = plant(verilog, count, seed)
    # A mutated file has no head to state these.
    options += "--max-skew", GRADED.max_skew, "--watchdog-cycles", GRADED.watchdog
    suite = Suite(folder, "--top", verilog.top, "--seed", seed, *options)
    with ThreadPoolExecutor(cpu_count()) as pool:
        assert not suite.failing_case(0, "traffic")
        whole = pool.submit(suite.failing_case, 0)
        scenarios = Scenarios(folder) if design == "link" else None

        def judge(mutant: Mutant) -> tuple[str, str | None]:
            verdict, case = suite.judge(mutant)
            if verdict == SURVIVED and scenarios:
                second = scenarios.judge(mutant, at_any_speed=True)
                verdict = MISSED if second in (BY_CHECK, BY_MONITOR) else HARMLESS
            return verdict, case

        verdicts: Counter[str] = Counter()
        for mutant, (verdict, case) in zip(mutants, pool.map(judge, mutants), strict=True):
            verdicts[verdict] += 1
            print(f"{mutant}: {verdict}{f' by {case}' * bool(case)}", flush=True)
        assert not whole.result(), f"{whole.result()} fails with no fault planted"

    caught = verdicts[CAUGHT]
    print(", ".join(f"{count} {verdict}" for verdict, count in verdicts.most_common()))
    print(
        f"{caught / (count - verdicts[EQUIVALENT]):.1%} of those not shown equivalent were caught"
    )
    if not scenarios:
        return 0
    share = caught / (caught + verdicts[MISSED])
    print(f"{share:.1%} of those known to show a fault at the ports were caught")
    return int(share < TARGET)


if __name__ == "__main__":
    if len(sys.argv) != 3 or sys.argv[1] not in ("link", "endpoint") or not sys.argv[2].isdigit():
        sys.exit("DESIGN is link or endpoint, and SEED is a number")
    sys.exit(main(sys.argv[1], int(sys.argv[2])))
