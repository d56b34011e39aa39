"""Running cases side by side, with the same verdicts as one after another."""

import multiprocessing
import signal
import sys
from collections.abc import Iterator, Sequence

from nvbrick_cocotb.conformance.case import Case, Design
from nvbrick_cocotb.conformance.suites import CASES, FIRST_CASE

from .verdict import HANG, Trial, Verdict

_trial: Trial


def run_cases(
    trial: Trial, design: Design, cases: Sequence[Case], jobs: int, fail_fast: bool
) -> Iterator[Verdict]:
    reasons = {case.name: case.reason_to_skip(design) for case in cases}
    due = [name for name, reason in reasons.items() if not reason]
    # Processes, since cocotb's runner takes its settings from the environment of this one.
    with multiprocessing.get_context("fork").Pool(min(jobs, len(due)), _adopt, [trial]) as pool:
        verdicts, hopeless = pool.imap(_run, due), None
        for place, case in enumerate(cases, start=1):
            if reason := reasons[case.name] or hopeless:
                yield Verdict(case.name, "skipped", reason=reason)
                continue
            print(f"Case {place} of {len(cases)}: {case.name}", file=sys.stderr)
            verdict = next(verdicts)
            # If the most basic case fails, or any hangs, the rest would take long to fail likewise.
            finding = verdict.finding
            if finding and (fail_fast or case.name == FIRST_CASE or finding.rule == HANG):
                hopeless = f"{case.name} failed"
            yield verdict


def _adopt(trial: Trial) -> None:
    global _trial
    _trial = trial
    # The parent answers Ctrl-C by ending its workers, and unwinding then ends their simulators.
    signal.signal(signal.SIGINT, lambda *_: None)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())


def _run(name: str) -> Verdict:
    return _trial.run(CASES[name])
