"""Who sends how much to whom. Both engines follow the same plan."""

from dataclasses import dataclass, field
from itertools import pairwise
from math import ceil
from typing import NamedTuple

from ..topology import Device
from .job import WORD_BYTES, Job
from .latencies import copy_cycles, hop_cycles
from .rings import Ring, find_rings

LINE_BYTES = 16
PACKET_BYTES = 256
PACKET_FLITS = 1 + PACKET_BYTES // LINE_BYTES
BLOCK_BYTES = 4096
# A copy engine runs its copies in order, so a device's flows are cut into rounds that take turns.
# This is a round's size for each link.
ROUND_BYTES = 2 * BLOCK_BYTES


class Flow(NamedTuple):
    source: Device
    destination: Device
    size: int


@dataclass(frozen=True)
class Plan:
    """`flows` run together, `steps` times over. Each is cut into `rounds`.

    A round of one step waits for the same round of the step before.
    """

    flows: list[Flow]
    steps: int = 1
    rounds: int = 1
    chunks: dict[Ring, int] = field(default_factory=dict)
    """For an all-reduce: the bytes that each ring moves in a step."""
    lead_bytes: int = 0
    """For an all-to-all through switches, in which senders take turns at each destination: the next
    sender starts when all but this much has arrived, so that the latency leaves no gap."""

    def cut(self, size: int) -> list[range]:
        """A flow's bytes in each round, in whole blocks. Some may be empty."""
        blocks = ceil(size / BLOCK_BYTES)
        ends = (
            min(size, BLOCK_BYTES * (blocks * n // self.rounds)) for n in range(self.rounds + 1)
        )
        return [range(*span) for span in pairwise(ends)]


def round_up(size: float, unit: int) -> int:
    return unit * ceil(size / unit)


def _padded(size: float) -> int:
    return round_up(size, PACKET_BYTES if size > BLOCK_BYTES else LINE_BYTES)


def _lead_bytes(job: Job, flows: list[Flow], hops: int) -> int:
    """The value of `Plan.lead_bytes`: what a sender moves during the latency of a copy.

    Senders have to take turns, because two that meet in a switch would halve each other's rate.
    """
    latency = hops * hop_cycles(job) + copy_cycles(job)
    links = max(job.routes.count(flow.source, flow.destination) for flow in flows)
    # A block more, since the links of a sender end their turns up to a block apart.
    return links * (round_up(latency * LINE_BYTES, BLOCK_BYTES) + BLOCK_BYTES)


def plan(job: Job) -> Plan:
    devices, ranks = job.devices, len(job.devices)
    if job.workload == "copy":
        return Plan([Flow(devices[0], devices[1], round_up(job.size, LINE_BYTES))])
    if job.workload == "atomics":
        return Plan(
            [Flow(device, devices[0], WORD_BYTES * job.operations) for device in devices[1:]]
        )
    if job.workload == "all-to-all":
        # In this order no two devices send to the same one at once.
        chunk = _padded(job.size / ranks)
        flows = [
            Flow(device, devices[(rank + shift) % ranks], chunk)
            for shift in range(1, ranks)
            for rank, device in enumerate(devices)
        ]
        hops = [job.routes.longest(flow.source, flow.destination) for flow in flows]
        if min(hops) > 1:
            return Plan(flows, lead_bytes=_lead_bytes(job, flows, max(hops)))
        links = min(job.routes.count(flow.source, flow.destination) for flow in flows)
        return Plan(flows, rounds=ceil(chunk / (ROUND_BYTES * max(links, 1))))

    # With no NVLink ring, the pairs that have no link take PCIe.
    rings = find_rings(job.routes, devices) or [Ring(devices, 1)]
    for_each_link = job.size / ranks / sum(ring.links for ring in rings)
    chunks = {ring: _padded(for_each_link * ring.links) for ring in rings}
    flows = [Flow(*pair, chunk) for ring, chunk in chunks.items() for pair in ring.pairs]
    return Plan(flows, 2 * (ranks - 1), ceil(for_each_link / ROUND_BYTES), chunks)
