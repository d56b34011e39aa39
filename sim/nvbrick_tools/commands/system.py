"""`nvbrick system`: run a workload on a multi-GPU machine."""

import re
from argparse import Namespace

from ..arguments.machines import LISTED_ENDS
from ..errors import ToolError
from ..system import Job, estimate, run_rtl, why_not_rtl
from ..system.summary import counter_lines, fields, format_size, summary_lines
from ..topology import Device, Routes, Topology
from .machines import check_picture, machine, write_picture
from .results import Result

ENGINES = {"rtl": run_rtl, "estimate": estimate}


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


def run(arguments: Namespace) -> Result:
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
    return Result("\n".join([*lines, ""]), fields(outcome))
