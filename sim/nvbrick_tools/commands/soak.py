"""Run two links for a long time on the batch engine, over a sweep of cables and packet sizes."""

import csv
import io
import json
import multiprocessing
import signal
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Executor, ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import asdict
from itertools import product, starmap
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

from ..batch import ScoreboardError
from ..errors import ToolError
from ..soak import Point, Sweep, Tally, run_sweep
from ..soak.formula import go_back_n
from ..soak.shard import MIXED, library
from ..userio.files import publish, require_writable
from ..userio.progress import show_progress
from .options import (
    Result,
    add_link_options,
    add_seed_option,
    error_rate,
    link_config,
    whole_number,
)

FORMAT_VERSION = 1
MAX_CYCLES = 10**13
SUFFIXES = {"output": (".json", ".csv"), "plot": (".png", ".svg", ".pdf")}
T = TypeVar("T")


def _list_of(parse: Callable[[str], T]) -> Callable[[str], list[T]]:
    return lambda text: list(dict.fromkeys(parse(item.strip()) for item in text.split(",")))


def _size(text: str) -> int:
    return MIXED if text == "mixed" else whole_number(1, 18)(text)


def _cycles(text: str) -> int:
    try:
        value = float(text)
    except ValueError:
        raise ArgumentTypeError(f"{text!r} is not a number such as 1e6") from None
    if not 1 <= value <= MAX_CYCLES:
        raise ArgumentTypeError(f"{text} is not between 1 and {MAX_CYCLES:.0e}")
    return int(value)


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("the sweep: every combination of these lists").add_argument
    rates, delays = _list_of(error_rate), _list_of(whole_number(0, 256))
    default = "(default: %(default)s)"
    add("--ber", type=rates, default="0,1e-6,1e-5,1e-4,3e-4", help=f"bit error rates {default}")
    add("--size", type=_list_of(_size), default="17", help=f"flits a packet, or mixed {default}")
    add("--delay", type=delays, default="8", help=f"cable lengths in cycles {default}")

    add = parser.add_argument
    add("--cycles", type=_cycles, default="1e6", help=f"for each combination {default}")
    add("--faults", action="store_true", help="add cuts, dead lanes, stalls and resets")
    add_seed_option(parser)
    add("-o", "--output", type=Path, metavar="FILE", help="the results, as .json or .csv")
    add("--plot", type=Path, metavar="FILE", help="goodput, as .png, .svg or .pdf")
    add = parser.add_mutually_exclusive_group().add_argument
    add("--jobs", type=whole_number(1, 1024), metavar="N", help="processes (default: one a core)")
    add("--scheduler", metavar="ADDRESS", help="use this Dask cluster instead")
    add_link_options(parser)


def run(arguments: Namespace) -> Result:
    for option, suffixes in SUFFIXES.items():
        if file := getattr(arguments, option):
            if file.suffix not in suffixes:
                raise ToolError(f"--{option} needs a name that ends in {' or '.join(suffixes)}")
            require_writable(file)
    seed = arguments.seed
    points = list(starmap(Point, product(arguments.ber, arguments.size, arguments.delay)))
    sweep = Sweep(link_config(arguments), points, arguments.cycles, arguments.faults, seed)

    total, done = len(points) * sweep.cycles, [0]

    def advance(cycles: int) -> None:
        done[0] += cycles

    with _workers(arguments, sweep) as executor, show_progress(lambda: done[0], total, "cycles"):
        print(f"Soaking for {total:,} cycles, seed {seed}", file=sys.stderr)
        try:
            totals = run_sweep(sweep, executor, advance)
        except ScoreboardError as error:
            raise ToolError(f"{error}; repeat with --seed {seed}") from None
        except BrokenExecutor:
            raise ToolError(f"a worker died; repeat with --seed {seed}") from None

    rows = [_row(point, tally) for point, tally in totals.items()]
    found = {
        "format": FORMAT_VERSION,
        "seed": seed,
        "options": asdict(sweep.config),
        "points": rows,
    }
    _save(arguments, found, totals)
    return Result(_describe(rows), found)


@contextmanager
def _workers(arguments: Namespace, sweep: Sweep) -> Iterator[Executor]:
    if not arguments.scheduler:
        # Built here, so that a failure is told once. The workers leave an interrupt to this
        # process.
        library(sweep.config)
        context, ignore = multiprocessing.get_context("spawn"), (signal.SIGINT, signal.SIG_IGN)
        with ProcessPoolExecutor(arguments.jobs, context, signal.signal, ignore) as pool:
            yield pool
        return
    try:
        from distributed import Client
    except ImportError:
        raise ToolError("--scheduler needs Dask; run: pip install 'dask[distributed]'") from None
    try:
        client: Any = Client(arguments.scheduler, timeout=10)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise ToolError(f"no Dask scheduler at {arguments.scheduler}: {error}") from None
    with client:
        yield client.get_executor(pure=False)


def _row(point: Point, tally: Tally) -> dict[str, Any]:
    figures = {"goodput": round(tally.goodput, 5), "go_back_n": round(go_back_n(point), 5)}
    return {**asdict(point), "size": point.size or "mixed", **asdict(tally), **figures}


def _save(arguments: Namespace, found: dict[str, Any], totals: dict[Point, Tally]) -> None:
    with TemporaryDirectory() as scratch:
        if target := arguments.output:
            finished = Path(scratch, "results")
            as_json = target.suffix == ".json"
            finished.write_text(json.dumps(found, indent=2) + "\n" if as_json else _csv(found))
            publish(finished, target)
        if target := arguments.plot:
            from ..soak.plot import plot_goodput  # slow to import

            plot_goodput(totals, finished := Path(scratch, f"plot{target.suffix}"))
            publish(finished, target)


def _csv(found: dict[str, Any]) -> str:
    rows = [{"format": found["format"], "seed": found["seed"], **row} for row in found["points"]]
    text = io.StringIO()
    writer = csv.DictWriter(text, rows[0], lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def _describe(rows: list[dict[str, Any]]) -> str:
    lines = ["     ber   size  delay            flits    bit errors  faults  goodput  go-back-N"]
    form = "{ber:8.2g}{size:>7}{delay:7}{flits:17,}{bit_errors:14,}{faults:8,}"
    form += "{goodput:9.3f}{go_back_n:11.3f}"
    lines += [form.format(**row) for row in rows]
    flits, dropped = (sum(row[name] for row in rows) for name in ("flits", "dropped_by_resets"))
    lines.append(f"{flits:,} flits arrived once, in order and intact.")
    if dropped:
        lines.append(f"Resets dropped {dropped:,} packets, each at the end of its epoch.")
    return "\n".join([*lines, ""])
