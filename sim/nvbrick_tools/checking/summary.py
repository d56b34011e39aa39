"""The verdicts for a person: what failed, what may be why, and how to see it again."""

import shlex
from argparse import Namespace
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from nvbrick_cocotb.conformance.suites import CASES

from ..arguments.links import TIMEOUT_SECONDS
from .harness import Harness
from .verdict import Verdict

# An input that is held at the wrong level is the usual cause of these.
_STANDSTILLS = ("silent", "progress", "T9")
_NAME_COLUMNS = 27


def explained(verdict: Verdict, harness: Harness, arguments: Namespace) -> Verdict:
    if not (finding := verdict.finding):
        return verdict
    zeros = [name for name, value in harness.tied.items() if not value]
    if finding.rule in _STANDSTILLS and zeros:
        hint = f"; tied to 0, unless you add --tie PORT=VALUE: {', '.join(zeros)}"
        finding = replace(finding, message=finding.message + hint)
    return replace(verdict, finding=finding, repeat=_repeat(arguments, verdict.name))


def _repeat(arguments: Namespace, case: str) -> str:
    def plain(path: Path) -> str:
        # Path drops the "./" that kept such a name from being an option.
        return f"./{path}" if str(path).startswith("-") else str(path)

    words = ["nvbrick", "check", *map(plain, arguments.sources), "--top", arguments.top]
    for flag, paths in (("-f", arguments.f), ("-F", arguments.F), ("-I", arguments.I)):
        words += [word for path in paths for word in (flag, plain(path))]
    for flag, texts in (("-D", arguments.D), ("-G", arguments.G)):
        words += [word for text in texts for word in (flag, text)]
    for flag, pairs in (("--port", arguments.port), ("--tie", arguments.tie)):
        words += [word for name, value in pairs for word in (flag, f"{name}={value}")]
    words += [f"--build-arg={text}" for text in arguments.build_arg]
    words += [f"--run-arg={text}" for text in arguments.run_arg]
    for option in ("kind", "lanes", "max_skew", "timeout_cycles", "reset_active"):
        if (value := getattr(arguments, option)) is not None:
            words += [f"--{option.replace('_', '-')}", str(value)]
    if window := arguments.window:
        words += ["--window", window if window == "all" else f"{window.start:#x}:{len(window):#x}"]
    if arguments.atomics is not None:
        words.append("--atomics" if arguments.atomics else "--no-atomics")
    words += ["--sole-writer"] * bool(arguments.sole_writer)
    if arguments.timeout != TIMEOUT_SECONDS:
        words += ["--timeout", str(arguments.timeout)]
    words += ["--simulator", arguments.simulator, "--seed", str(arguments.seed), "--test", case]
    return shlex.join([*words, "--waves", f"{case}.vcd"])


def describe(verdicts: Sequence[Verdict], harness: Harness, seed: int) -> str:
    lines = []
    for verdict in verdicts:
        head = f"{verdict.status:8} {verdict.name:{_NAME_COLUMNS}}"
        if finding := verdict.finding:
            details = [*finding.events, f"repeat with: {verdict.repeat}"]
            lines += [f"{head} {finding}", *(f"{'':8} {detail}" for detail in details)]
        else:
            lines.append(f"{head} {verdict.reason or CASES[verdict.name].rules}")
    tied = harness.tied.items()
    for what, names in (
        ("Tied to 0", [name for name, value in tied if not value]),
        ("Tied", [f"{name}={value}" for name, value in tied if value]),
        ("Absent, so not checked", harness.absent_outputs),
    ):
        lines += [f"{what}: {', '.join(names)}"] if names else []
    statuses = [verdict.status for verdict in verdicts]
    counts = ", ".join(f"{statuses.count(it)} {it}" for it in ("passed", "failed", "skipped"))
    return "\n".join([*lines, f"{counts}; seed {seed}\n"])
