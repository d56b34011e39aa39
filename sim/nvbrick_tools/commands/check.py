"""`nvbrick check`: run the conformance suite on any Verilog that has the link's ports."""

import shlex
import sys
from argparse import Namespace
from collections.abc import Collection, Iterator, Sequence
from dataclasses import asdict, replace
from fnmatch import fnmatchcase
from pathlib import Path
from tempfile import TemporaryDirectory

from nvbrick_cocotb.conformance import CASES, Case
from nvbrick_cocotb.conformance.job import CaseJob

from ..arguments.choices import DEFAULT_LANES, DEFAULT_MAX_SKEW, LANE_COUNTS
from ..arguments.links import TIMEOUT_SECONDS
from ..checking.design import LENIENT, Design, read_design
from ..checking.harness import (
    HARNESS_TOP,
    absent_outputs,
    harness_verilog,
    match_ports,
    tied_inputs,
)
from ..checking.junit import junit_xml
from ..checking.verdict import HANG, Verdict, run_case
from ..eda.simulation import Simulation
from ..errors import ToolError
from ..userio.files import draft_of, publish, refuse_overwriting, require_writable
from ..userio.resets import reset_level
from .results import Result, check_waves, lanes_hint

PATIENCE_CYCLES = 8000
FIRST_CASE = next(iter(CASES))


def run(arguments: Namespace) -> Result:
    picked = {name for pattern in arguments.test or [""] for name in _matching(pattern)}
    cases = [case for name, case in CASES.items() if name in picked]
    _check_outputs(arguments)
    top, simulator, waves = arguments.top, arguments.simulator, arguments.waves
    design = read_design(arguments.sources, top, simulator)
    ports = match_ports(design, dict(arguments.port))
    if all(case.needs and case.needs not in ports for case in cases):
        raise ToolError(f"nothing to run: {cases[0].name} needs the port {cases[0].needs}")
    skews = arguments.max_skew, design.max_skew, DEFAULT_MAX_SKEW
    job = CaseJob(
        case="",
        seed=arguments.seed,
        lanes=_lanes(arguments.lanes, design, ports.get("lane_polarity")),
        max_skew=next(skew for skew in skews if skew is not None),
        patience=PATIENCE_CYCLES,
        timeout=arguments.timeout,
    )
    verilog = harness_verilog(design, ports, reset_level(ports["rst"], arguments.reset_active))
    simulation = Simulation(
        verilog, HARNESS_TOP, simulator, waves and waves.suffix, LENIENT[simulator]
    )
    print(f"Checking {top} on {simulator}, seed {job.seed}", file=sys.stderr)

    with TemporaryDirectory(prefix="nvbrick-") as scratch:
        folder = Path(scratch)
        verdicts = list(_run_cases(arguments, simulation, cases, ports, job, folder))
        failed = [verdict for verdict in verdicts if verdict.finding]
        passed = [verdict for verdict in verdicts if verdict.status == "passed"]
        lanes_assumed = not (arguments.lanes or "lane_polarity" in ports)
        failures = [_blame(first, lanes_assumed) for first in failed[:1]]
        if arguments.junit:
            with draft_of(arguments.junit) as draft:
                draft.write_bytes(junit_xml(top, job.seed, verdicts))
        if waves:
            shown = failed[0] if failed else passed[-1]
            written = folder / shown.name / f"waves{waves.suffix}"
            if written.exists():
                publish(written, waves)
            else:
                failures.append(
                    f"{waves} was not written: the simulator stopped too soon,"
                    " or the design calls $dumpfile itself"
                )

    skipped = len(verdicts) - len(passed) - len(failed)
    summary = f"{len(passed)} passed, {len(failed)} failed, {skipped} skipped; seed {job.seed}\n"
    tied, absent = tied_inputs(design, ports), absent_outputs(ports)
    notes = "".join(
        f"{what}: {', '.join(names)}\n"
        for what, names in (("Tied to 0", tied), ("Absent, so not checked", absent))
        if names
    )
    fields = {
        "top": top,
        "simulator": simulator,
        "seed": job.seed,
        "lanes": job.lanes,
        "max_skew": job.max_skew,
        "tied_inputs": tied,
        "absent_outputs": absent,
        "cases": [asdict(verdict) for verdict in verdicts],
    }
    text = "".join(map(_describe, verdicts)) + notes + summary
    return Result(text, fields, "; ".join(reversed(failures)) or None)


def _matching(pattern: str) -> list[str]:
    if pattern in CASES:
        return [pattern]
    if names := [name for name in CASES if fnmatchcase(name, f"*{pattern}*")]:
        return names
    raise ToolError(f"--test {pattern!r} matches none of: {', '.join(CASES)}")


def _check_outputs(arguments: Namespace) -> None:
    if junit := arguments.junit:
        refuse_overwriting("--junit", junit, arguments.sources)
        require_writable(junit)
    check_waves(arguments.waves, filter(None, [*arguments.sources, junit]))


def _lanes(given: int | None, design: Design, polarity: str | None) -> int:
    if not polarity:
        return given or DEFAULT_LANES
    width = design.pins[polarity].width
    if given and given > width:
        raise ToolError(f"--lanes {given} does not fit {polarity}, whose width is {width}")
    if not given and width not in LANE_COUNTS:
        raise ToolError(f"the width of {polarity}, {width}, is no lane count; add --lanes")
    return given or width


def _run_cases(
    arguments: Namespace,
    simulation: Simulation,
    cases: Sequence[Case],
    ports: Collection[str],
    job: CaseJob,
    folder: Path,
) -> Iterator[Verdict]:
    hopeless = None
    for place, case in enumerate(cases, start=1):
        lacking = f"needs the port {case.needs}" if case.needs and case.needs not in ports else None
        if reason := lacking or hopeless:
            yield Verdict(case.name, "skipped", reason=reason)
            continue
        print(f"Case {place} of {len(cases)}: {case.name}", file=sys.stderr)
        job = replace(job, case=case.name)
        verdict = run_case(simulation, job, folder / case.name, _repeat(arguments, job))
        # If the most basic case fails, or any hangs, the rest would take long to fail likewise.
        if verdict.finding and (case.name == FIRST_CASE or verdict.finding.rule == HANG):
            hopeless = f"{case.name} failed"
        yield verdict


def _repeat(arguments: Namespace, job: CaseJob) -> str:
    # Path drops the "./" that kept such a name from being an option.
    sources = [f"./{s}" if str(s).startswith("-") else str(s) for s in arguments.sources]
    words = ["nvbrick", "check", *sources, "--top", arguments.top]
    for documented, actual in arguments.port:
        words += ["--port", f"{documented}={actual}"]
    for option in ("lanes", "max_skew", "reset_active"):
        if (value := getattr(arguments, option)) is not None:
            words += [f"--{option.replace('_', '-')}", str(value)]
    if job.timeout != TIMEOUT_SECONDS:
        words += ["--timeout", str(job.timeout)]
    words += ["--simulator", arguments.simulator, "--seed", str(job.seed), "--test", job.case]
    return shlex.join([*words, "--waves", f"{job.case}.vcd"])


def _blame(verdict: Verdict, lanes_assumed: bool) -> str:
    cause = f"{verdict.name} failed at {verdict.finding}"
    if lanes_assumed and verdict.finding and verdict.finding.rule == "T1":
        cause += lanes_hint(DEFAULT_LANES)
    return f"{cause}; repeat with: {verdict.repeat}"


def _describe(verdict: Verdict) -> str:
    head = f"{verdict.status:8} {verdict.name:27}"
    if verdict.finding:
        return f"{head} {verdict.finding}\n{'':8} repeat with: {verdict.repeat}\n"
    return f"{head} {verdict.reason or CASES[verdict.name].rules}\n"
