"""The suite of `nvbrick check`, as a cocotb test module: COCOTB_TEST_MODULES=nvbrick_cocotb.suite.

It has a test for each case that suits the top level, which must have the documented port names.
"""

import json
import os
import signal
from collections.abc import Callable, Coroutine
from dataclasses import asdict
from itertools import count
from pathlib import Path
from typing import Any

import cocotb
import cocotb.simtime
import pytest
from cocotb.triggers import ReadWrite, RisingEdge

from . import journal
from .conformance.case import Case, Design, Run
from .conformance.job import JOB_VARIABLE, NOTES, PULSE, Job
from .conformance.ports import documented_ports, recognise
from .conformance.suites import cases_for
from .options import Options

PICOSECOND = -12
# The suite leaves these alone, but a design cannot run while they float.
_IDLE_INPUTS = ("s_axil_awvalid", "s_axil_wvalid", "s_axil_arvalid")


def _job() -> Job:
    if file := os.environ.get(JOB_VARIABLE):
        return Job(**json.loads(Path(file).read_text()))
    ties = (tie.partition("=") for tie in os.environ.get("NVBRICK_TIE", "").split())
    try:
        return Job(ties={name: int(value, 0) for name, _, value in ties})
    except ValueError:
        raise ValueError("NVBRICK_TIE must be like 'enable=1 mode=0x2'") from None


def _design(dut: Any, job: Job) -> Design:
    if cocotb.simtime.time_precision > PICOSECOND:
        raise ValueError("the suite needs a timescale with a precision of 1 ps, such as 1ns/1ps")
    names = {str(name) for name in dut._keys()} - job.ties.keys()
    ports = documented_ports(recognise(names), names)
    if missing := [name for name, port in ports.items() if port.required and name not in names]:
        raise ValueError(f"{dut._name} lacks the ports {', '.join(missing)}")
    options, picked = Options.from_environment(), "COCOTB_TEST_FILTER" in os.environ
    return Design(frozenset(ports.keys() & names), options, cocotb.SIM_NAME, picked)


async def _rest_inputs(run: Run) -> None:
    """Gives a 0 to each input that the case's drivers may have no use for."""
    dut, design = run.dut, run.design
    ports = documented_ports(design.kind, design.ports)
    inputs = [name for name in design.ports if ports[name].direction == "input"]
    prefixes = {"", *(f"link{number}_" for number in design.links)}
    inputs += [prefix + name for prefix in prefixes for name in _IDLE_INPUTS]
    for name in sorted(inputs):
        if hasattr(dut, name) and not name.endswith(("clk", "rst")):
            getattr(dut, name).value = 0
    await ReadWrite()


async def _tie(run: Run) -> None:
    """As a task, and so after the case's drivers have given their first values."""
    for name, value in run.job.ties.items():
        getattr(run.dut, name).value = value


async def _show_life(run: Run) -> None:
    # No Python runs while a design loops in zero time, so the kernel has to end the process.
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    edge = RisingEdge(run.dut.clk)
    with Path(PULSE).open("wb", buffering=0) as pulse:
        try:
            for cycle in count():
                signal.alarm(run.job.timeout)
                os.pwrite(pulse.fileno(), b"%d" % cycle, 0)
                await edge
        finally:
            signal.alarm(0)


def _test_of(case: Case, design: Design, job: Job) -> Callable[[Any], Coroutine[Any, Any, None]]:
    async def test(dut: Any) -> None:
        if reason := case.reason_to_skip(design):
            pytest.skip(reason)
        run, for_check = Run(dut, design, job), JOB_VARIABLE in os.environ
        if for_check:
            cocotb.start_soon(_show_life(run))
        passed = False
        try:
            await _rest_inputs(run)
            cocotb.start_soon(_tie(run))
            await case.script(run)
            passed = True
        finally:
            notes = run.notes
            notes.cause, notes.events = journal.take_cause(), journal.take()
            if for_check:
                Path(NOTES).write_text(json.dumps(asdict(notes)))
            elif not passed and not notes.skipped:
                trial = [f"{notes.trial[0]}: expected {notes.trial[1]}"] if notes.trial else []
                cocotb.log.error("\n".join([*trial, "The monitor's last events:", *notes.events]))

    test.__module__, test.__doc__ = __name__, case.rules
    return test


if cocotb.is_simulation:
    _JOB = _job()
    _DESIGN = _design(cocotb.top, _JOB)
    globals().update(
        (case.name, cocotb.test(name=case.name)(_test_of(case, _DESIGN, _JOB)))
        for case in cases_for(_DESIGN)
    )
