"""Running one case, in a simulator of its own so that it repeats alone and a hang ends only it."""

import json
import re
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Literal

from nvbrick_cocotb.conformance.case import Case
from nvbrick_cocotb.conformance.job import JOB_VARIABLE, NOTES, PULSE, Job, Notes
from nvbrick_cocotb.options import Options

from ..eda.simulation import LOG, Simulation
from ..errors import ToolError

HANG = "hang"
JOB = "job.json"
# Only the benches have bare assertions, whose values cocotb can then show.
_REWRITTEN = {"COCOTB_REWRITE_ASSERTION_FILES": "*/nvbrick_cocotb/benches/*/*.py frames.py"}
_BROKEN_RULE = re.compile(r"(?:cycle (\d+): )?(?:end \w+ breaks )?([\w-]+): (expected .*)")
_LONGEST_MESSAGE = 600


@dataclass(frozen=True)
class Finding:
    rule: str
    cycle: int
    """As `nvbrick decode` counts them in the case's waves."""
    message: str
    events: list[str] = field(default_factory=list)
    """The last that the monitor saw."""

    def __str__(self) -> str:
        return f"cycle {self.cycle}: {self.rule}: {self.message}"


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


@dataclass(frozen=True)
class Trial:
    """What the cases of one run share."""

    simulation: Simulation
    job: Job
    options: Options
    seed: int
    folder: Path
    arguments: Sequence[str]
    """For the simulator."""
    dumps: bool

    def run(self, case: Case) -> Verdict:
        folder = self.folder / case.name
        folder.mkdir()
        (folder / JOB).write_text(json.dumps(asdict(self.job)))
        pulse, began = folder / PULSE, time.monotonic()
        try:
            outcome = self.simulation.run(
                "nvbrick_cocotb.suite",
                folder,
                seed=self.seed,
                tests=rf"\.{case.name}$",
                variables={JOB_VARIABLE: JOB, **_REWRITTEN, **self.options.variables()},
                arguments=self.arguments,
                dump=self.dumps,
            )
            trouble = None if outcome.passed else outcome.failures.get(case.name, "no test ran")
        except ToolError as error:
            if not pulse.exists():
                raise
            trouble = str(error)
        _require_memory_files(folder / LOG)
        seconds = round(time.monotonic() - began, 2)
        cycle = int(pulse.read_text() or 0) if pulse.exists() else 0
        if trouble is None:
            return Verdict(case.name, "passed", seconds, cycle)
        noted = folder / NOTES
        notes = Notes(**json.loads(noted.read_text())) if noted.exists() else None
        if notes and notes.skipped:
            return Verdict(case.name, "skipped", seconds, reason=notes.skipped)
        return Verdict(
            case.name, "failed", seconds, cycle, self._finding(case, cycle, trouble, notes)
        )

    def _finding(self, case: Case, cycle: int, trouble: str, notes: Notes | None) -> Finding:
        pulse, timeout = self.folder / case.name / PULSE, self.job.timeout
        # The suite touches `pulse` as cycles pass. File times are a little coarser than its alarm.
        if not notes and pulse.exists() and time.time() - pulse.stat().st_mtime > timeout - 0.05:
            seen = f"the simulator stuck for {timeout} s, as in a loop with no delay"
            return Finding(HANG, cycle, f"expected time to advance, saw {seen}")
        events = notes.events if notes else []
        if stop := _why_stopped(pulse.with_name(LOG), trouble, ended=notes is not None):
            return Finding(
                "stopped", cycle, f"expected the simulation to go on, saw {stop}", events
            )
        if broken := _BROKEN_RULE.match((notes and notes.cause) or trouble):
            cycle, rule, message = int(broken[1] or cycle), broken[2], broken[3]
        else:
            rule, message = case.rules.split()[0], " ".join(trouble.split())[:_LONGEST_MESSAGE]
        # An X is a cause of its own, whatever the case was trying.
        if notes and notes.trial and rule != "unknown":
            rule, message = notes.trial[0], f"expected {notes.trial[1]}, but {rule} {message}"
        return Finding(rule, cycle, message, events)


def _require_memory_files(log: Path) -> None:
    """Both simulators go on without the file, and the verdict would be on some other design."""
    missing = r"\$readmem[hb]: Unable to open (.*) for reading|: (.*):0: \$readmem file not found"
    if found := re.search(missing, log.read_text(errors="replace")):
        raise ToolError(
            f"the design's $readmem cannot open {found[1] or found[2]};"
            " give an absolute path, since each case runs in a folder of its own"
        )


def _why_stopped(log: Path, trouble: str, ended: bool) -> str | None:
    """In the design's or the simulator's own words, if it was not the case that ended the run."""
    text = log.read_text(errors="replace")
    if fatal := re.search(r"^FATAL: .*|%(Fatal|Error).*", text, flags=re.MULTILINE):
        # The place that it names is in the preprocessed text, which the user never sees.
        return re.sub(r"(?<= )\S+\.s?v:\d+: ", "", fatal[0]).strip()
    if "ended prematurely" in trouble:
        return "it end, as by $finish"
    return None if ended else trouble.strip().partition("\n")[0]
