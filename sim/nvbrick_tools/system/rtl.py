"""Running a job on the generated Verilog."""

from nvbrick.transaction.config import MAX_LINKS

from ..batch import ScoreboardError
from ..errors import ToolError
from ..userio.progress import show_progress
from .assembly import Assembly, switches_between
from .estimate import estimate_plan, no_ring
from .job import Counters, Job, Outcome
from .plan import plan
from .workloads import start

# An HGX A100 just fits. A larger switch takes too long to compile.
MAX_SWITCH_PORTS = 16
MAX_LINK_ENDS = 200
MAX_SIZE = 256 << 20
# About an hour of simulation.
MAX_LINK_CYCLES = 1_000_000_000
# A run counts as stuck after this many times the estimate, which is rough at high error rates.
PATIENCE = 50


def why_not_rtl(job: Job) -> str | None:
    """Why this machine cannot be simulated, whatever the workload, or None if it can."""
    topology = job.topology
    if not topology.links:
        return f"{topology.name} has no NVLink"
    for device in topology.devices:
        limit = MAX_SWITCH_PORTS if device.kind == "switch" else MAX_LINKS
        if (ports := topology.ports(device)) > limit:
            return f"{device} of {topology.name} has {ports} ports, and rtl builds up to {limit}"
    if (ends := 2 * len(topology.links)) > MAX_LINK_ENDS:
        return f"{topology.name} has {ends} link ends, and rtl runs up to {MAX_LINK_ENDS}"
    return None


def _refuse_unfit(job: Job, expected: Outcome) -> None:
    parts = [*job.devices, *switches_between(job.routes, job.devices)]
    link_cycles = expected.cycles * sum(map(job.topology.ports, parts))
    reason = why_not_rtl(job)
    if expected.over_pcie:
        source, destination = expected.over_pcie[0]
        ring = f"{no_ring(job)}: " if job.workload == "all-reduce" else ""
        reason = f"{ring}{source} has no live NVLink route to {destination}"
    elif job.size > MAX_SIZE and job.workload != "atomics":
        reason = f"rtl moves up to {MAX_SIZE >> 20} MiB"
    elif link_cycles > MAX_LINK_CYCLES and not reason:
        reason = f"rtl runs up to {MAX_LINK_CYCLES:.0e} link cycles, not {link_cycles:.1e}"
    if reason:
        raise ToolError(f"{reason}; try --engine estimate")


def run_rtl(job: Job) -> Outcome:
    work = plan(job)
    expected = estimate_plan(job, work)
    _refuse_unfit(job, expected)
    try:
        machine = Assembly(job.routes, job.devices, job.seed)
        for cable in machine.cables.values():
            cable.ber = job.ber
        before = {hop: machine.port(hop, "sent_flits") for hop in machine.cables}
        started = start(job, work, machine)
        first, total = machine.cycle, round(expected.cycles)
        with show_progress(lambda: min(machine.cycle - first, total), total, "cycles"):
            machine.run_until(lambda: not machine.unfinished, PATIENCE * total + 100_000, step=16)
    except ScoreboardError as error:
        raise ToolError(f"the simulation failed: {error}") from None

    if failed := sum(bool(one.status) for one in started.jobs):
        raise ToolError(f"{failed} of {len(started.jobs)} requests failed (seed {job.seed})")
    if not started.is_right():
        raise ToolError(f"the data differs from numpy's (seed {job.seed})")
    cycles = max(one.done_at for one in started.jobs) - first
    return Outcome(
        job,
        "rtl",
        cycles,
        {hop: (machine.port(hop, "sent_flits") - flits) / cycles for hop, flits in before.items()},
        {
            hop: Counters(*(machine.port(hop, name) for name in Counters._fields))
            for hop in machine.cables
        },
    )
