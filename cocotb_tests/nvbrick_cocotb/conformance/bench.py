"""The cocotb test that runs one case."""

import json
import signal
from pathlib import Path
from typing import Any

import cocotb

from . import CASES
from .job import JOB, PULSE, CaseJob
from .rig import Rig


@cocotb.test
async def conformance(dut: Any) -> None:
    job = CaseJob(**json.loads(Path(JOB).read_text()))
    # No Python runs while a design loops in zero time, so the kernel has to end the process.
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    with Path(PULSE).open("wb", buffering=0) as pulse:

        def alive(cycle: int) -> None:
            signal.alarm(job.timeout)
            pulse.seek(0)
            pulse.write(b"%d" % cycle)

        alive(0)
        await CASES[job.case].script(Rig(dut, job, alive))
    signal.alarm(0)
