"""A flow-level model: the busiest wire sets the pace, and the pipeline's latency is added."""

from collections import defaultdict
from dataclasses import dataclass, field
from math import ceil

from ..errors import ToolError
from ..soak.formula import go_back_n
from ..soak.shard import Point
from ..topology import Hop, Segment
from .job import CABLE_CYCLES, MEMORY_LATENCY, Counters, Job, Outcome
from .plan import BLOCK_BYTES, LINE_BYTES, PACKET_BYTES, Flow, Plan, plan

FLIT_BITS = 8 * LINE_BYTES
PACKET_FLITS = 1 + PACKET_BYTES // LINE_BYTES
# The hardware's latencies, in cycles. A full packet and its one-flit response cross each hop, with
# their ports and a crossbar. A copy also passes the copy engine, a read buffer and a completer.
HOP_CYCLES = 63 + 14 + 2 * CABLE_CYCLES + 14
ENGINE_CYCLES = 2 * MEMORY_LATENCY + 25
ATOMIC_CYCLES = 2 * MEMORY_LATENCY + 25

# Our assumptions: 128b/130b, 24 bytes around each 256-byte packet, and a microsecond there and
# back.
PCIE_EFFICIENCY = 128 / 130 * 256 / (256 + 24)
PCIE_NANOSECONDS = 1000
# The formula leaves out damaged replay requests, which matter from about here.
TRUSTED_BER = 1e-5
MAX_BER = 3e-4


def _flits(size: int) -> int:
    return ceil(size / LINE_BYTES) + ceil(size / PACKET_BYTES)


@dataclass
class _Step:
    """What one step asks of each wire."""

    job: Job
    flits: dict[Hop, float] = field(default_factory=lambda: defaultdict(float))
    pcie_bytes: dict[Segment, float] = field(default_factory=lambda: defaultdict(float))
    latency: float = 0

    def add(self, flow: Flow) -> None:
        job = self.job
        paths = job.routes.paths(flow.source, flow.destination)
        forth, back = _flits(flow.size), ceil(flow.size / BLOCK_BYTES)
        if job.workload == "atomics":
            # A client keeps to one link, and each atomic is two flits each way.
            paths, forth, back = paths[:1], 2 * job.operations, 2 * job.operations
        for hop in (hop for path in paths for hop in path):
            self.flits[hop] += forth / len(paths)
            self.flits[Hop(hop.link, hop.target)] += back / len(paths)
        if paths:
            self.latency = max(self.latency, HOP_CYCLES * max(map(len, paths)))
            return
        self.latency = max(self.latency, PCIE_NANOSECONDS * job.topology.generation.flit_ghz)
        for segment in job.topology.pcie.path(flow.source, flow.destination):
            self.pcie_bytes[segment] += flow.size

    def cycles(self, goodput: float) -> float:
        ghz = self.job.topology.generation.flit_ghz
        pcie = (
            size * ghz / (wire.gb_s * PCIE_EFFICIENCY) for wire, size in self.pcie_bytes.items()
        )
        return max([0, *pcie, *(flits / goodput for flits in self.flits.values())])


def _alone(job: Job, flow: Flow, size: int) -> int:
    """Cycles for this much of a flow, since a block is never split between links."""
    links = len(job.routes.paths(flow.source, flow.destination))
    return _flits(min(size, BLOCK_BYTES * ceil(size / BLOCK_BYTES / links))) if links else 0


def _cycles(job: Job, work: Plan, step: _Step, goodput: float) -> float:
    if job.workload == "atomics":
        # One lock takes them all in turn.
        return max(len(job.devices) * job.operations * ATOMIC_CYCLES, step.cycles(goodput))
    latency, busiest = step.latency + ENGINE_CYCLES, step.cycles(goodput)
    whole = max(_alone(job, flow, flow.size) for flow in work.flows) / goodput
    one_round = (
        max(_alone(job, flow, ceil(flow.size / work.rounds)) for flow in work.flows) / goodput
    )
    pace = max(busiest, max(one_round, busiest / work.rounds) + latency)
    return (work.steps - 1) * pace + max(busiest, whole) + latency


def estimate(job: Job) -> Outcome:
    return estimate_plan(job, plan(job))


def estimate_plan(job: Job, work: Plan) -> Outcome:
    if job.ber > MAX_BER:
        raise ToolError(
            f"the error rate must be at most {MAX_BER:g}, past which little gets through"
        )
    step = _Step(job)
    for flow in work.flows:
        step.add(flow)
    goodput = go_back_n(Point(job.ber, PACKET_FLITS, CABLE_CYCLES))
    cycles = _cycles(job, work, step, goodput)

    # Errors that come while a replay is under way are not counted again.
    errors = job.ber * FLIT_BITS * cycles * goodput
    pairs = dict.fromkeys((flow.source, flow.destination) for flow in work.flows)
    over_pcie = [pair for pair in pairs if not job.routes.paths(*pair)]
    notes = []
    if over_pcie:
        source, destination = over_pcie[0]
        others = f", as do {len(over_pcie) - 1} more pairs" if len(over_pcie) > 1 else ""
        ring = "NVLink has no ring through these GPUs. " if work.chunks else ""
        notes.append(
            f"{ring}{source} to {destination} has no live NVLink route and falls back to"
            f" PCIe{others}. That figure is the wire's limit, and real machines reach less."
        )
    if job.ber and step.flits:
        seconds = 1 / (job.ber * job.topology.generation.link_gb_s * 8e9)
        notes.append(f"Each direction of a link has a bit error every {seconds:.3g} s.")
    if job.ber > TRUSTED_BER:
        notes.append(f"Above an error rate of {TRUSTED_BER:g} the estimate is too kind.")
    return Outcome(
        job,
        "estimate",
        cycles,
        {hop: work.steps * flits / cycles for hop, flits in step.flits.items()},
        dict.fromkeys(step.flits, Counters(replays=errors, crc_errors=errors)),
        notes,
        over_pcie,
    )
