"""Running one case, in a simulator of its own so that it repeats alone and a hang ends only it."""

import json
import re
import time
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal

from nvbrick_cocotb.conformance.job import FINDING, JOB, PULSE, CaseJob, Finding

from ..eda.simulation import LOG, PLAIN_ASSERTIONS, Simulation
from ..errors import ToolError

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


def run_case(simulation: Simulation, job: CaseJob, folder: Path, repeat: str) -> Verdict:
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
    _require_memory_files(folder / LOG)
    seconds, cycle = (
        round(time.monotonic() - began, 2),
        int(pulse.read_text() or 0) if pulse.exists() else 0,
    )
    if trouble is None:
        return Verdict(job.case, "passed", seconds, cycle)

    if (folder / FINDING).exists():
        finding = Finding(**json.loads((folder / FINDING).read_text()))
    # The bench touches `pulse` as cycles pass. File times are a little coarser than its time-out.
    elif pulse.exists() and time.time() - pulse.stat().st_mtime > job.timeout - 0.05:
        seen = f"the simulator stuck for {job.timeout} s, as in a loop with no delay"
        finding = Finding(HANG, cycle, f"expected time to advance, saw {seen}")
    else:
        seen = _why_stopped(folder / LOG, trouble)
        finding = Finding("stopped", cycle, f"expected the simulation to go on, saw {seen}")
    return Verdict(job.case, "failed", seconds, cycle, finding, repeat)


def _require_memory_files(log: Path) -> None:
    """Both simulators go on without the file, and the verdict would be on some other design."""
    missing = r"\$readmem[hb]: Unable to open (.*) for reading|: (.*):0: \$readmem file not found"
    if found := re.search(missing, log.read_text(errors="replace")):
        raise ToolError(
            f"the design's $readmem cannot open {found[1] or found[2]};"
            " give an absolute path, since each case runs in a folder of its own"
        )


def _why_stopped(log: Path, trouble: str) -> str:
    """The design's or the simulator's own words, which say more than cocotb's."""
    text = log.read_text(errors="replace")
    if fatal := re.search(r"^FATAL: .*|%(Fatal|Error).*", text, flags=re.MULTILINE):
        # The place that it names is in the preprocessed text, which the user never sees.
        return re.sub(r"(?<= )\S+\.s?v:\d+: ", "", fatal[0]).strip()
    if "ended prematurely" in trouble:
        return "it end, as by $finish"
    return trouble.strip().partition("\n")[0]
