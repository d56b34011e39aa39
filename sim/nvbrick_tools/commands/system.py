"""Run a workload on a multi-GPU machine, on the generated hardware or as an estimate."""

import re
from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from pathlib import Path

from ..errors import ToolError
from ..system import WORKLOADS, Job, estimate, run_rtl, why_not_rtl
from ..system.job import DEFAULT_OPERATIONS
from ..system.summary import counter_lines, fields, format_size, summary_lines
from ..topology import Device, Routes, Topology
from . import options
from .machines import add_machine_options, check_picture, machine, write_picture

ENGINES = {"rtl": run_rtl, "estimate": estimate}
# More would push the summary off the screen.
LISTED_ENDS = 32


def add_arguments(parser: ArgumentParser) -> None:
    add_machine_options(parser)
    add = parser.add_argument
    add("--workload", choices=WORKLOADS, default="copy", help="default: %(default)s")
    add(
        "--size",
        type=options.byte_count,
        default="4MiB",
        metavar="BYTES",
        help="of the copy, of each GPU's buffer, or of the atomics' table (default: %(default)s)",
    )
    add(
        "--gpus",
        metavar="LIST",
        help="such as 0,1 or 0-3 or cpu0,0 (default: 0,1 for a copy, all for a collective, and 0"
        " with its NVLink peers for atomics)",
    )
    add(
        "--operations",
        type=options.whole_number(1, 1_000_000),
        default=DEFAULT_OPERATIONS,
        metavar="N",
        help="atomics from each GPU (default: %(default)s)",
    )
    add("--ber", type=options.error_rate, default=0.0, metavar="RATE", help="on every cable")
    add(
        "--fail-link",
        action="append",
        default=[],
        metavar="LINK",
        help="cut this link before the run: its number, or a pair such as 0-1; may be repeated",
    )
    add("--engine", choices=ENGINES, help="default: rtl, unless the machine is beyond it")
    add(
        "--counters",
        action=BooleanOptionalAction,
        help=f"list each link's use and counters (default: up to {LISTED_ENDS} link ends)",
    )
    add(
        "-o",
        "--output",
        type=Path,
        metavar="FILE",
        help="draw each link's use, as .svg, .png or .pdf",
    )
    options.add_seed_option(parser)


def _devices(topology: Topology, text: str | None) -> list[Device]:
    if text is None:
        return []
    devices = []
    for item in re.findall(r"[^,\s]+", text):
        first, dash, last = item.partition("-")
        low = topology.device(first if first and (last or not dash) else item)
        high = topology.device(last) if dash else low
        if high.kind != low.kind or high < low:
            raise ToolError(f"--gpus {item} is not a rising range, such as 0-3")
        devices += [Device(low.kind, index) for index in range(low.index, high.index + 1)]
    if not devices:
        raise ToolError("--gpus names no GPU")
    return devices


def run(arguments: Namespace) -> options.Result:
    check_picture(arguments)
    topology = machine(arguments)
    failed = [link.number for text in arguments.fail_link for link in topology.find_links(text)]
    job = Job.on(
        Routes(topology, failed),
        arguments.workload,
        arguments.size,
        _devices(topology, arguments.gpus),
        ber=arguments.ber,
        operations=arguments.operations,
        seed=arguments.seed,
    )
    unfit = None if arguments.engine else why_not_rtl(job)
    outcome = ENGINES[arguments.engine or ("estimate" if unfit else "rtl")](job)
    if unfit:
        outcome.notes.append(f"This is an estimate because {unfit}.")

    if arguments.output:
        caption = (
            f"{job.workload}, {format_size(job.size)}: {outcome.bandwidth_gb_s:,.4g} GB/s, "
            f"by the {outcome.engine} engine"
        )
        write_picture(arguments.output, job.routes, outcome.use_by_link, caption)

    ends = sum(hop.source in job.devices for hop in outcome.counters)
    listed = ends <= LISTED_ENDS if arguments.counters is None else arguments.counters
    lines = [*counter_lines(outcome), ""] if listed and ends else []
    lines += summary_lines(outcome, each_link=listed)
    return options.Result("\n".join([*lines, ""]), fields(outcome))
