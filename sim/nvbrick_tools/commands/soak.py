"""`nvbrick soak`: run two links for a long time, over a sweep of cables and packet sizes."""

import csv
import io
import json
import multiprocessing
import signal
import sys
from argparse import Namespace
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, Executor, ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import asdict
from itertools import product, starmap
from typing import Any

from ..batch import ScoreboardError
from ..errors import ToolError
from ..soak import Point, Sweep, Tally, run_sweep
from ..soak.formula import go_back_n
from ..soak.shard import library
from ..userio.files import draft_of, require_writable
from ..userio.progress import show_progress
from .modules import check_cable, clk_ratio, link_config
from .results import Result

FORMAT_VERSION = 1
SUFFIXES = {"output": (".json", ".csv"), "plot": (".png", ".svg", ".pdf")}


def run(arguments: Namespace) -> Result:
    for option, suffixes in SUFFIXES.items():
        if file := getattr(arguments, option):
            if file.suffix not in suffixes:
                raise ToolError(f"--{option} needs a name that ends in {' or '.join(suffixes)}")
            require_writable(file)
    seed = arguments.seed
    points = list(starmap(Point, product(arguments.ber, arguments.size, arguments.delay)))
    config = link_config(arguments)
    check_cable(max(arguments.delay), config)
    ratio = clk_ratio(arguments, config)
    sweep = Sweep(config, points, arguments.cycles, arguments.faults, seed, ratio)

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

    rows = [_row(point, tally, config.pace) for point, tally in totals.items()]
    found = {
        "format": FORMAT_VERSION,
        "seed": seed,
        "options": asdict(sweep.config),
        "clk_ratio": ratio,
        "points": rows,
    }
    _save(arguments, found, totals, config.pace)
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


def _row(point: Point, tally: Tally, pace: int) -> dict[str, Any]:
    figures = {"goodput": round(tally.goodput, 5), "go_back_n": round(go_back_n(point, pace), 5)}
    return {**asdict(point), "size": point.size or "mixed", **asdict(tally), **figures}


def _save(
    arguments: Namespace, found: dict[str, Any], totals: dict[Point, Tally], pace: int
) -> None:
    if arguments.output:
        as_json = arguments.output.suffix == ".json"
        with draft_of(arguments.output) as draft:
            draft.write_text(json.dumps(found, indent=2) + "\n" if as_json else _csv(found))
    if arguments.plot:
        from ..soak.plot import plot_goodput  # slow to import

        with draft_of(arguments.plot) as draft:
            plot_goodput(totals, draft, pace)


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
