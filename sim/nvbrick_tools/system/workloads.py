"""Each workload as real data and requests on an assembly, and its check against numpy."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..batch import Burst
from ..batch.shared import JobState
from ..topology import Device
from .assembly import ADDING, Assembly
from .job import WORD_BYTES, Job
from .plan import BLOCK_BYTES, LINE_BYTES, Plan, round_up

ATOMIC_LOAD_ADD = 0b100000


@dataclass(frozen=True)
class Started:
    jobs: list[JobState]
    is_right: Callable[[], bool]


def _copy(job: Job, plan: Plan, machine: Assembly, rng: np.random.Generator) -> Started:
    ((source, destination, size),) = plan.flows
    near, far = machine.nodes[source], machine.nodes[destination]
    data = rng.bytes(size)
    near.memory.write(0, data)
    return Started([near.copier.copy(0, far.base, size)], lambda: far.memory.read(0, size) == data)


def _in_turns(
    plan: Plan, copy: Callable[[Device, Device, range, JobState | None], JobState]
) -> list[JobState]:
    """Each flow is two copies, cut so that the first one's end can start the next sender."""
    jobs: dict[Device, dict[int, JobState]] = defaultdict(dict)
    for source, destination, size in plan.flows:
        # The copies to this destination so far, by how many bytes it has received when each ends.
        earlier = jobs[destination]
        received = max(earlier, default=0)
        after = earlier.get(max((n for n in earlier if n <= received - plan.lead_bytes), default=0))
        cut = (size - plan.lead_bytes % size) // BLOCK_BYTES * BLOCK_BYTES
        for part in filter(None, (range(cut), range(cut, size))):
            earlier[received + part.stop] = copy(source, destination, part, after)
    return [job for some in jobs.values() for job in some.values()]


def _all_to_all(job: Job, plan: Plan, machine: Assembly, rng: np.random.Generator) -> Started:
    ranks = {device: rank for rank, device in enumerate(job.devices)}
    count, chunk = len(ranks), plan.flows[0].size
    stride = round_up(chunk, BLOCK_BYTES)
    inbox = count * stride
    sent = np.zeros((count, count, stride), np.uint8)
    sent[..., :chunk] = rng.integers(256, size=(count, count, chunk), dtype=np.uint8)
    for device, rank in ranks.items():
        machine.nodes[device].memory.write(0, sent[rank].tobytes())
        # A device's own chunk crosses no link.
        machine.nodes[device].memory.write(inbox + rank * stride, sent[rank, rank].tobytes())

    def copy(source: Device, destination: Device, part: range, after: JobState | None) -> JobState:
        return machine.nodes[source].copier.copy(
            ranks[destination] * stride + part.start,
            machine.nodes[destination].base + inbox + ranks[source] * stride + part.start,
            len(part),
            after,
        )

    if plan.lead_bytes:
        jobs = _in_turns(plan, copy)
    else:
        parts = filter(None, plan.cut(chunk))
        jobs = [copy(*flow[:2], part, None) for part in parts for flow in plan.flows]
    received = sent.swapaxes(0, 1)
    return Started(
        jobs,
        lambda: all(
            machine.nodes[device].memory.read(inbox, inbox) == received[rank].tobytes()
            for device, rank in ranks.items()
        ),
    )


def _all_reduce(job: Job, plan: Plan, machine: Assembly, rng: np.random.Generator) -> Started:
    """Of 32-bit integers. A ring adds up its chunks in one lap, and shares them in another."""
    count = len(job.devices)
    # Each chunk begins a block of its own.
    starts, end = {}, 0
    for ring, chunk in plan.chunks.items():
        stride = round_up(chunk, BLOCK_BYTES)
        starts[ring] = range(end, end := end + count * stride, stride)
    total = np.zeros(end // 4, np.uint32)
    for node in machine.nodes.values():
        words = np.zeros_like(total)
        for ring, chunk in plan.chunks.items():
            for start in starts[ring]:
                words[start // 4 :][: chunk // 4] = np.frombuffer(rng.bytes(chunk), np.uint32)
        node.memory.write(0, words.tobytes())
        total += words

    parts = {ring: plan.cut(chunk) for ring, chunk in plan.chunks.items()}
    jobs: dict[tuple[object, ...], JobState] = {}
    for step in range(plan.steps):
        adding = ADDING if step < count - 1 else 0
        for round in range(plan.rounds):
            for ring in (ring for ring in parts if parts[ring][round]):
                part = parts[ring][round]
                for place, (source, destination) in enumerate(ring.pairs):
                    address = starts[ring][(place - step) % count] + part.start
                    jobs[step, round, ring, place] = machine.nodes[source].copier.copy(
                        address,
                        machine.nodes[destination].base + adding + address,
                        len(part),
                        after=jobs.get((step - 1, round, ring, (place - 1) % count)),
                    )
    return Started(
        list(jobs.values()),
        lambda: all(node.memory.read(0, end) == total.tobytes() for node in machine.nodes.values()),
    )


def _atomics(job: Job, plan: Plan, machine: Assembly, rng: np.random.Generator) -> Started:
    """Fetch-and-add of 1 on random words. A word must hand out each of its counts once."""
    owner, table_words = machine.nodes[job.devices[0]], job.size // WORD_BYTES
    words = rng.integers(table_words, size=(len(job.devices), job.operations))
    one = np.ones(2, "<u8").tobytes()
    bursts = [
        node.client.submit(
            Burst.of(
                owner.base + WORD_BYTES * word,
                1,
                one,
                [0xFF << word % 2 * 8],
                size=3,
                atop=ATOMIC_LOAD_ADD,
            )
        )
        for node, own_words in zip(machine.nodes.values(), words.tolist(), strict=True)
        for word in own_words
    ]

    def is_right() -> bool:
        touched, counts = np.unique(words, return_counts=True)
        table = b"".join(
            owner.memory.read(WORD_BYTES * word, WORD_BYTES) for word in touched.tolist()
        )
        fetched = np.array(
            [np.frombuffer(b.lanes, "<u8")[b.address % LINE_BYTES // WORD_BYTES] for b in bursts]
        )
        in_order = fetched[np.lexsort((fetched, words.ravel()))]
        return np.array_equal(np.frombuffer(table, "<u8"), counts) and np.array_equal(
            in_order, np.concatenate([np.arange(count) for count in counts])
        )

    return Started([burst.job for burst in bursts], is_right)


STARTERS = {
    "copy": _copy,
    "all-reduce": _all_reduce,
    "all-to-all": _all_to_all,
    "atomics": _atomics,
}


def start(job: Job, plan: Plan, machine: Assembly) -> Started:
    return STARTERS[job.workload](job, plan, machine, np.random.default_rng(job.seed))
