"""Running one case, in a simulator of its own so that it repeats alone and a hang ends only it."""

import json
import time
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal

from nvbrick_cocotb.conformance.job import FINDING, JOB, PULSE, Finding, Job

from ..errors import ToolError
from ..simulation import PLAIN_ASSERTIONS, Simulation

HANG = "hang"


@dataclass(frozen=True)
class Verdict:
    name: str
    status: Literal["passed", "failed", "skipped"]
    seconds: float = 0
    cycles: int = 0
    finding: Finding | None = None
    repeat: str | None = None
    """The command that repeats a failure with waves."""
    reason: str | None = None
    """For skipping."""


def run_case(simulation: Simulation, job: Job, folder: Path, repeat: str) -> Verdict:
    folder.mkdir()
    (folder / JOB).write_text(json.dumps(asdict(job)))
    pulse, began = folder / PULSE, time.monotonic()
    try:
        outcome = simulation.run(
            "nvbrick_cocotb.conformance.bench", folder, seed=job.seed, variables=PLAIN_ASSERTIONS
        )
        trouble = None if outcome.passed else next(iter(outcome.failures.values()), "no test ran")
    except ToolError as error:
        if not pulse.exists():
            raise
        trouble = str(error)
    seconds, cycle = (
        round(time.monotonic() - began, 2),
        int(pulse.read_text() or 0) if pulse.exists() else 0,
    )
    if trouble is None:
        return Verdict(job.case, "passed", seconds, cycle)

    if (folder / FINDING).exists():
        finding = Finding(**json.loads((folder / FINDING).read_text()))
    # File times are a little coarser than the alarm.
    elif pulse.exists() and time.time() - pulse.stat().st_mtime > job.timeout - 0.05:
        seen = f"the simulator stuck for {job.timeout} s, as in a loop with no delay"
        finding = Finding(HANG, cycle, f"expected time to advance, saw {seen}")
    else:
        seen = trouble.strip().partition("\n")[0]
        finding = Finding("stopped", cycle, f"expected the simulation to go on, saw: {seen}")
    return Verdict(job.case, "failed", seconds, cycle, finding, repeat)
