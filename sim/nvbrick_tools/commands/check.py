"""`nvbrick check`: run the conformance suite on any Verilog that has a generated module's ports."""

import os
import sys
from argparse import Namespace
from collections.abc import Sequence
from dataclasses import asdict, fields, replace
from fnmatch import fnmatchcase
from pathlib import Path
from tempfile import TemporaryDirectory

from nvbrick_cocotb.conformance.case import Case, Design
from nvbrick_cocotb.conformance.job import Job
from nvbrick_cocotb.conformance.ports import Kind
from nvbrick_cocotb.conformance.suites import cases_for
from nvbrick_cocotb.options import Options

from ..arguments.choices import DEFAULT_LANES, LANE_COUNTS
from ..checking.design import LENIENT, read_design
from ..checking.harness import HARNESS_TOP, Harness, make_harness
from ..checking.junit import junit_xml
from ..checking.schedule import run_cases
from ..checking.sources import Sources
from ..checking.summary import describe, explained
from ..checking.verdict import Trial, Verdict
from ..eda.simulation import Simulation
from ..errors import ToolError, UsageError
from ..userio.files import draft_of, publish, refuse_overwriting, require_writable
from ..userio.resets import reset_level
from .results import Result, check_waves, lanes_hint

PATIENCE_CYCLES = Job.patience


def run(arguments: Namespace) -> Result:
    top, simulator, waves = arguments.top, arguments.simulator, arguments.waves
    sources = _sources(arguments)
    _check_outputs(arguments, [*sources.files, *sources.lists])
    kind = Kind[arguments.kind.upper()] if arguments.kind else None
    compiled = read_design(sources, top, simulator, arguments.build_arg)
    harness = make_harness(compiled, dict(arguments.port), dict(arguments.tie), kind)
    options = _options(arguments, harness)
    design = Design(frozenset(harness.ports), options, simulator, bool(arguments.test))
    cases = _picked(cases_for(design), arguments.test)
    if all(case.reason_to_skip(design) for case in cases):
        raise ToolError(f"nothing to run: {cases[0].name} {cases[0].reason_to_skip(design)}")

    # Every build can dump its ports, so that a failure repeats with waves at once.
    simulation = Simulation(
        harness.verilog(reset_level(harness.ports["rst"], arguments.reset_active)),
        HARNESS_TOP,
        simulator,
        waves.suffix if waves else ".vcd",
        [*LENIENT[simulator], *arguments.build_arg],
        ports_only=not arguments.all_signals,
    )
    seed, job = arguments.seed, Job(PATIENCE_CYCLES, arguments.timeout, harness.tie_values)
    print(f"Checking {top}, {design.kind.value}, on {simulator}, seed {seed}", file=sys.stderr)
    with TemporaryDirectory(prefix="nvbrick-") as scratch:
        folder = Path(scratch)
        trial = Trial(simulation, job, design.options, seed, folder, arguments.run_arg, bool(waves))
        jobs = arguments.jobs or len(os.sched_getaffinity(0))
        found = run_cases(trial, design, cases, jobs, arguments.fail_fast)
        verdicts = [explained(verdict, harness, arguments) for verdict in found]
        failed = [verdict for verdict in verdicts if verdict.finding]
        lanes_assumed = not (arguments.lanes or _polarity_port(harness))
        failures = [_blame(first, lanes_assumed) for first in failed[:1]]
        if arguments.junit:
            with draft_of(arguments.junit) as draft:
                draft.write_bytes(junit_xml(top, seed, verdicts))
        if waves:
            shown = failed[0] if failed else [it for it in verdicts if it.seconds][-1]
            if (written := folder / shown.name / f"waves{waves.suffix}").exists():
                publish(written, waves)
            else:
                failures.append(
                    f"{waves} was not written: the simulator stopped too soon,"
                    " or the design calls $dumpfile itself"
                )

    found_fields = {
        "top": top,
        "kind": design.kind.name.lower(),
        "simulator": simulator,
        "seed": seed,
        "lanes": design.options.lanes,
        "max_skew": design.options.max_skew,
        "tied_inputs": list(harness.tied),
        "absent_outputs": harness.absent_outputs,
        "cases": [asdict(verdict) for verdict in verdicts],
    }
    failure = "; ".join(reversed(failures)) or None
    return Result(describe(verdicts, harness, seed), found_fields, failure)


def _sources(arguments: Namespace) -> Sources:
    """The lists come first, so that an option overrides them."""
    sources = Sources()
    for path in arguments.f:
        sources.read_list(path)
    for path in arguments.F:
        sources.read_list(path, beside=True)
    sources.files += arguments.sources
    if not sources.files:
        raise UsageError("name a source, or a list of them with -f (see nvbrick check --help)")
    for folder in arguments.I:
        sources.include(folder)
    for text in arguments.D:
        sources.define(text)
    for text in arguments.G:
        sources.set_parameter(text)
    return sources


def _check_outputs(arguments: Namespace, inputs: Sequence[Path]) -> None:
    if junit := arguments.junit:
        refuse_overwriting("--junit", junit, inputs)
        require_writable(junit)
    check_waves(arguments.waves, filter(None, [*inputs, junit]))
    if arguments.all_signals and not arguments.waves:
        raise UsageError("--all-signals needs --waves FILE")


def _options(arguments: Namespace, harness: Harness) -> Options:
    given = {field.name: getattr(arguments, field.name) for field in fields(Options)}
    given["lanes"] = lanes = _lanes(arguments.lanes, harness)
    phy_tx = harness.ports.get("phy_tx") or harness.ports["link0_phy_tx"]
    if (bits := harness.design.pins[phy_tx].width) % lanes:
        raise ToolError(f"the {bits} bits of {phy_tx} are not {lanes} equal lanes; add --lanes")
    if arguments.window is not None:
        # Only this needs Amaranth, which is slow to import.
        from .modules import checked_window

        given["window"] = checked_window(arguments.window)
    stated = harness.design.options
    return replace(stated, **{name: value for name, value in given.items() if value is not None})


def _polarity_port(harness: Harness) -> str | None:
    return harness.ports.get("lane_polarity") or harness.ports.get("link0_lane_polarity")


def _lanes(given: int | None, harness: Harness) -> int:
    if not (polarity := _polarity_port(harness)):
        return given or DEFAULT_LANES
    width = harness.design.pins[polarity].width
    if given and given > width:
        raise ToolError(f"--lanes {given} does not fit {polarity}, whose width is {width}")
    if not given and width not in LANE_COUNTS:
        raise ToolError(f"the width of {polarity}, {width}, is no lane count; add --lanes")
    return given or width


def _picked(cases: Sequence[Case], patterns: Sequence[str] | None) -> list[Case]:
    names = [case.name for case in cases]
    picked: set[str] = set()
    for pattern in patterns or [""]:
        matches = [name for name in names if fnmatchcase(name, f"*{pattern}*")]
        if not matches:
            raise ToolError(f"--test {pattern!r} matches none of: {', '.join(names)}")
        picked.update([pattern] if pattern in names else matches)
    return [case for case in cases if case.name in picked]


def _blame(verdict: Verdict, lanes_assumed: bool) -> str:
    cause = f"{verdict.name} failed at {verdict.finding}"
    if lanes_assumed and verdict.finding and verdict.finding.rule == "T1":
        cause += lanes_hint(DEFAULT_LANES)
    return f"{cause}; repeat with: {verdict.repeat}"
