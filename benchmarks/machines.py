"""Whole machines, on both engines of `nvbrick system`."""

from dataclasses import replace
from itertools import starmap
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

from nvbrick_tools.system import Job, estimate, run_rtl
from nvbrick_tools.topology import Routes, load

from .command import Run, host, nvbrick
from .pages import Row, table

SEEDS = range(11, 15)

# The machine, the workload and a large size; then what others measured on real hardware, at 4 MiB
# and at that size. The page gives their sources.
RUNS = (
    ("dgx1", "copy", "256MiB", "17.76", "18.48"),
    ("s822lc", "copy", "256MiB", "", "36.39, size unknown"),
    ("dgx1", "all-reduce --gpus 0-1", "1GiB", "", "17.28"),
    ("dgx1", "all-reduce --gpus 0-2", "1GiB", "", "34.56"),
    ("dgx1", "all-reduce --gpus 0-3", "1GiB", "", "52.09"),
    ("dgx1", "all-reduce", "1GiB", "37.66", "62.24"),
    ("hgx-a100-8", "copy", "1GiB", "", "274, at large sizes"),
    ("hgx-a100-8", "all-reduce", "1GiB", "", "230 to 235, at large sizes"),
)


def _system(machine: object, workload: str, engine: str, *more: object) -> Run:
    options = "--workload", *workload.split(), "--engine", engine, "--seed", 1, *more
    return nvbrick("system", machine, *options)


def machines() -> str:
    def row(machine: str, workload: str, size: str, real: str, real_large: str) -> Row:
        _system(machine, workload, "rtl", "--size", 16)  # builds the modules
        runs = [_system(machine, workload, engine) for engine in ("rtl", "estimate")]
        runs.append(_system(machine, workload, "estimate", "--size", size))
        rtl, guess, large = (f"{run.found['bandwidth_gb_s']:.2f}" for run in runs)
        small = rtl, guess, real, round(runs[0].seconds)
        return f"`{machine}`", f"`{workload}`", *small, size, large, real_large

    heading = "Machine", "Workload", "4 MiB: `rtl`", "`estimate`", "Real", "Seconds"
    return (
        f"{table((*heading, 'Large size', '`estimate`', 'Real'), starmap(row, RUNS))}\n\n{host()}"
    )


def agreement() -> str:
    def row(machine: str, workload: str, gpus: int, cut: list[int], mib: int, ber: str) -> Row:
        routes = Routes(load(machine), cut)
        job = Job.on(routes, workload, mib << 20, routes.topology.nodes[:gpus], ber=float(ber))
        seeds = SEEDS if job.ber else SEEDS[:1]
        found = [run_rtl(replace(job, seed=seed)).bandwidth_gb_s for seed in seeds]
        mean, guess = fmean(found), estimate(job).bandwidth_gb_s
        spread = f"{min(found):.1f} to {max(found):.1f}" if job.ber else ""
        what = f"{workload}, {gpus} GPUs" + "".join(f", link {link} cut" for link in cut)
        rates = f"{mean:.1f}", spread, f"{guess:.1f}", f"{guess / mean - 1:+.1%}"
        return f"`{machine}`", what, mib, ber, *rates

    rows = [
        row("dgx1", "copy", 2, [], 1, "1e-5"),
        row("dgx1", "all-reduce", 4, [], 1, "1e-5"),
        row("hgx-a100-4", "all-reduce", 4, [], 2, "1e-5"),
        row("hgx-a100-8", "all-reduce", 8, [], 4, "1e-5"),
        row("hgx-a100-8", "all-to-all", 8, [], 4, "1e-5"),
        row("hgx-a100-4", "all-reduce", 4, [], 1, "1e-5"),
        row("dgx1", "all-reduce", 4, [], 1, "1e-4"),
        row("hgx-a100-8", "all-to-all", 8, [16], 4, "0"),
    ]
    heading = "Machine", "Workload", "MiB", "Error rate", "`rtl`, mean", "`rtl`, range"
    return table((*heading, "`estimate`", "Off by"), rows)


def largest_machines() -> str:
    def links(*entries: tuple[object, object, int]) -> str:
        return ", ".join(f'{{ a = "{a}", b = "{b}", count = {n} }}' for a, b, n in entries)

    def own_switches(count: int) -> list[tuple[object, object, int]]:
        return [(n, f"sw{n}", count) for n in range(128)]

    def row(label: str, gpus: int, switches: int, entries: str) -> Row:
        with TemporaryDirectory() as scratch:
            file = Path(scratch, "machine.toml")
            sizes = f"gpus = {gpus}\nswitches = {switches}"
            file.write_text(f"format = 1\ngeneration = 4\n{sizes}\nlinks = [{entries}]")
            runs = [
                _system(file, workload, "estimate") for workload in ("all-reduce", "all-to-all")
            ]
        return label, *(f"{run.processor_seconds:.1f}" for run in runs)

    nearest = [(n, (n + stride) % 128, 1) for n in range(128) for stride in range(1, 10)]
    chain = [(f"sw{n}", f"sw{n + 1}", 55) for n in range(127)]
    mesh = "sw0..127", "sw0..127", 1
    rows = [
        row("a mesh of 12 GPUs", 12, 0, links(("0..11", "0..11", 1))),
        row("128 GPUs, each linked to 18 others", 128, 0, links(*nearest)),
        row("a mesh of 128 switches", 128, 128, links(*own_switches(1), mesh)),
        row("a chain of 128 switches", 128, 128, links(*own_switches(18), *chain)),
    ]
    return f"{table(('Machine', 'All-reduce, seconds', 'All-to-all, seconds'), rows)}\n\n{host()}"
