"""A flow-level model: the busiest wire sets the pace, and the pipeline's latency is added."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from math import ceil

from nvbrick.transaction.port.credits import BATCH as CREDIT_BATCH

from ..errors import ToolError
from ..topology import Device, Hop, Segment
from ..topology.generations import FLIT_BITS
from .job import Counters, Job, Outcome
from .latencies import (
    CLIENT_CYCLES,
    FULL_PACKET_CYCLES,
    SHORT_PACKET_CYCLES,
    atomic_cycles,
    copy_cycles,
    hop_cycles,
)
from .plan import BLOCK_BYTES, LINE_BYTES, PACKET_BYTES, Flow, Plan, plan
from .rings import ALL_RINGS_UP_TO
from .stalls import Stalls

# Assumed for PCIe: 128b/130b coding, 24 bytes around each 256-byte packet, and a round trip of a
# microsecond.
PCIE_EFFICIENCY = 128 / 130 * 256 / (256 + 24)
PCIE_NANOSECONDS = 1000
# Above this error rate, stalls overlap too often to be counted one by one.
TRUSTED_BER = 1e-5
MAX_BER = 3e-4
THIN_RING_LINKS = 0.25

Pair = tuple[Device, Device]


def _flits(size: int) -> int:
    return ceil(size / LINE_BYTES) + ceil(size / PACKET_BYTES)


class _Step:
    """What one step asks of each wire."""

    def __init__(self, job: Job, flows: list[Flow]) -> None:
        self.job = job
        self.sent: Counter[Pair] = Counter()
        """The flits from source to destination, for each pair that NVLink joins."""
        self.over_pcie: Counter[Pair] = Counter()
        """The bytes from source to destination, for each pair that has to use PCIe."""
        answers: Counter[Pair] = Counter()
        for source, destination, size in flows:
            if job.routes.count(source, destination):
                self.sent[source, destination] += _flits(size)
                answers[source, destination] += ceil(size / BLOCK_BYTES)
            else:
                self.over_pcie[source, destination] += size
        self.flits = self._atomic_flits() if job.workload == "atomics" else self._spread(answers)
        self.hops = max((job.routes.longest(*pair) for pair in self.sent), default=0)
        self.pcie_round_trip = PCIE_NANOSECONDS * job.topology.generation.flit_ghz

    def _spread(self, answers: Mapping[Pair, int]) -> dict[Hop, float]:
        flits = defaultdict(float, self.job.routes.spread(self.sent))
        for hop, count in self.job.routes.spread(answers).items():
            flits[hop.reverse] += count
        return dict(flits)

    def _atomic_flits(self) -> dict[Hop, float]:
        """A client keeps to one link, and each atomic is two flits each way."""
        flits: dict[Hop, float] = defaultdict(float)
        for pair in self.sent:
            for hop in self.job.routes.paths(*pair)[0]:
                flits[hop] += 2 * self.job.operations
                flits[hop.reverse] += 2 * self.job.operations
        return dict(flits)

    def with_credits(self, hop: Hop) -> float:
        """The flits on `hop`, with the CREDIT packets for credits that no other packet carries.

        Those packets use idle cycles, so they add to the link's use but delay nothing.
        """
        return self.flits[hop] + max(0, self.flits[hop.reverse] - self.flits[hop]) / CREDIT_BATCH

    def live_hops(self) -> list[Hop]:
        """Every working hop between the devices that take part, since idle ones have errors too."""
        parts = {*self.job.devices, *(hop.source for hop in self.flits)}
        return [
            Hop(link, end)
            for link in self.job.topology.links
            if link.a in parts and link.b in parts and link.number not in self.job.routes.failed
            for end in (link.a, link.b)
        ]

    def round_trip(self, request_cycles: int) -> float:
        """Cycles for a request and its short response, between the farthest pair."""
        over_nvlink = self.hops * hop_cycles(self.job, request_cycles)
        return max(over_nvlink, self.pcie_round_trip * bool(self.over_pcie))

    def pcie_cycles(self) -> float:
        topology = self.job.topology
        sizes: Counter[Segment] = Counter()
        for pair, size in self.over_pcie.items():
            for wire in topology.pcie.path(*pair):
                sizes[wire] += size
        nanoseconds = (size / (wire.gb_s * PCIE_EFFICIENCY) for wire, size in sizes.items())
        return max(nanoseconds, default=0) * topology.generation.flit_ghz

    def streams(self) -> dict[tuple[Device, Device | None], tuple[float, int]]:
        """The flits on each link of a stream, and its number of links, by source and destination.

        A stream is a set of links over which a source spreads its data evenly.
        """
        routes = self.job.routes
        streams: dict[tuple[Device, Device | None], tuple[float, int]] = {}
        for (source, destination), flits in self.sent.items():
            # A source's links into switches serve every destination, so they make one stream.
            key = source, destination if routes.longest(source, destination) == 1 else None
            links = routes.count(source, destination)
            streams[key] = streams.get(key, (0, 0))[0] + flits / links, links
        return streams


def _atomics_cycles(job: Job, step: _Step) -> float:
    """The device that owns the table runs every atomic in turn, under one lock.

    Its own atomics run while those of the other devices are still on their way.
    """
    each = job.operations * atomic_cycles(job)
    one_way, others = step.round_trip(SHORT_PACKET_CYCLES) / 2, len(job.devices) - 1
    return CLIENT_CYCLES + max(len(job.devices) * each, one_way + each * bool(others)) + one_way


def _copies_cycles(job: Job, work: Plan, step: _Step, stalls: Stalls) -> float:
    loads = {(flits, step.flits[hop.reverse] / flits) for hop, flits in step.flits.items()}
    nvlink, reverse = max(((f * stalls.slowdown(r), r) for f, r in loads), default=(0, 0))
    if work.lead_bytes:
        nvlink *= _cost_of_turns(job, work)
    busiest = max(nvlink, step.pcie_cycles())
    shapes = {(job.routes.count(src, dst), size) for src, dst, size in work.flows}

    def alone(rounds: int) -> float:
        """The flits of one round on one link, since a block is never split between links."""
        flits = (_on_one_link(ceil(size / rounds), links) for links, size in shapes if links)
        return max(flits, default=0)

    streams = step.streams()
    flits, links = max(streams.values(), default=(0, 0))
    latency = step.round_trip(FULL_PACKET_CYCLES) + copy_cycles(job)
    # A round cannot start until every link has finished the same round of the step before.
    slowdown, a_round = stalls.slowdown(reverse), alone(work.rounds)
    one_round = max(a_round * slowdown, busiest / work.rounds)
    pace = max(busiest, one_round + stalls.last_link(a_round, links, reverse) + latency)
    expected = (work.steps - 1) * pace + max(busiest, alone(1) * slowdown) + latency

    fan = max(Counter(source for source, _ in streams).values(), default=0)
    whole = [(work.steps * flits, links) for flits, links in streams.values()]
    late = stalls.last_stream(whole, fan, reverse)
    late += stalls.last_link(work.steps * flits, links, reverse)
    if work.lead_bytes:
        # Senders take turns at each destination. A turn starts when both the sender's previous turn
        # and the destination's have ended, on every link. If turns are shorter than `lead_bytes`, a
        # turn waits for an earlier one instead, so fewer waits add up.
        turns = len(job.devices) - 1
        waits = (turns - 1) / (1 + work.lead_bytes // work.flows[0].size)
        late += waits * stalls.last_stream([(flits / turns, links)] * 2, 1, reverse)
        # `lead_bytes` includes a spare block, which hides that much of the delay.
        late += waits * max(
            0, stalls.last_link(flits / turns, links, reverse) - _flits(BLOCK_BYTES)
        )
    # Links that wait for PCIe have time to make up for their errors.
    return expected + max(0, late - work.steps * (busiest - nvlink))


def _cost_of_turns(job: Job, work: Plan) -> float:
    """The factor by which taking turns slows an all-to-all.

    Each turn lasts as long as its own busiest wire takes, which may differ from turn to turn.
    """
    count = len(job.devices)
    turns = [work.flows[first : first + count] for first in range(0, len(work.flows), count)]
    loads = job.routes.loads([{flow[:2]: flow.size for flow in turn} for turn in turns])
    return float(loads.max(axis=1).sum() / loads.sum(axis=0).max())


def _on_one_link(size: int, links: int) -> int:
    return _flits(min(size, BLOCK_BYTES * ceil(size / BLOCK_BYTES / links)))


def estimate(job: Job) -> Outcome:
    return estimate_plan(job, plan(job))


def estimate_plan(job: Job, work: Plan) -> Outcome:
    if job.ber > MAX_BER:
        raise ToolError(
            f"the error rate must be at most {MAX_BER:g}, past which little gets through"
        )
    step = _Step(job, work.flows)
    stalls = Stalls(job.ber, job.cable_cycles, hop_cycles(job), step.hops)
    if job.workload == "atomics":
        cycles = _atomics_cycles(job, step)
    else:
        cycles = _copies_cycles(job, work, step, stalls)
    # Errors that come while a replay is under way are not counted again.
    errors = job.ber * FLIT_BITS * cycles * stalls.framed
    return Outcome(
        job,
        "estimate",
        cycles,
        {hop: work.steps * step.with_credits(hop) / cycles for hop in step.flits},
        dict.fromkeys(step.live_hops(), Counters(errors * (1 + stalls.unheard), crc_errors=errors)),
        _notes(job, work, step),
        list(step.over_pcie),
    )


def no_ring(job: Job) -> str:
    if len(job.devices) > ALL_RINGS_UP_TO:
        return "A search found no NVLink ring through these GPUs"
    return "NVLink has no ring through these GPUs"


def _stays_in_step(job: Job, work: Plan, step: _Step) -> bool:
    shapes = {(job.routes.count(*pair), job.routes.longest(*pair)) for pair in step.sent}
    return bool(work.lead_bytes) and len(shapes) == 1


def _notes(job: Job, work: Plan, step: _Step) -> list[str]:
    notes = []
    if step.over_pcie:
        (source, destination), *more = step.over_pcie
        others = f", as do {len(more)} more pairs" if more else ""
        ring = f"{no_ring(job)}. " if job.workload == "all-reduce" else ""
        notes.append(
            f"{ring}{source} to {destination} has no live NVLink route and falls back to"
            f" PCIe{others}. That figure is the wire's limit, and real machines reach less."
        )
    if job.workload == "all-to-all" and step.hops > 1 and not _stays_in_step(job, work, step):
        notes.append(
            "The pairs differ in their paths, so senders fall out of step and block each other in"
            " the switches. The estimate leaves that out, and is an upper limit."
        )
    if any(ring.links < THIN_RING_LINKS for ring in work.chunks):
        notes.append(
            f"The links are shared among {len(work.chunks)} thin rings. A copy engine takes them in"
            " turn, which the estimate leaves out, so it is rough."
        )
    if job.ber and step.flits:
        seconds = 1 / (job.ber * job.topology.generation.link_gb_s * 8e9)
        notes.append(f"Each direction of a link has a bit error every {seconds:.3g} s.")
    if job.ber > TRUSTED_BER:
        notes.append(f"Above an error rate of {TRUSTED_BER:g} the estimate is rough.")
    return notes
