"""Running cases side by side, with the same verdicts as one after another."""

import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

from nvbrick_cocotb.conformance.case import Case, Design
from nvbrick_cocotb.conformance.suites import FIRST_CASE

from .verdict import HANG, Trial, Verdict


def run_cases(
    trial: Trial, design: Design, cases: Sequence[Case], jobs: int, fail_fast: bool
) -> Iterator[Verdict]:
    reasons = {case.name: case.reason_to_skip(design) for case in cases}
    hopeless = None
    with ThreadPoolExecutor(jobs) as pool:
        try:
            runs = {it.name: pool.submit(trial.run, it) for it in cases if not reasons[it.name]}
            for place, case in enumerate(cases, start=1):
                if reason := reasons[case.name] or hopeless:
                    yield Verdict(case.name, "skipped", reason=reason)
                    continue
                print(f"Case {place} of {len(cases)}: {case.name}", file=sys.stderr)
                verdict = runs[case.name].result()
                # If the most basic case fails, or any hangs, the rest would be slow to fail too.
                finding = verdict.finding
                if finding and (fail_fast or case.name == FIRST_CASE or finding.rule == HANG):
                    hopeless = f"{case.name} failed"
                yield verdict
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
            trial.simulation.stop()
