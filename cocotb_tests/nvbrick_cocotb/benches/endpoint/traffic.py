"""Random traffic each way, checked against the reference memory."""

import random
from collections.abc import Callable, Sequence
from dataclasses import replace

from nvbrick_model.bits import differing_bits
from nvbrick_model.transaction import (
    Kind,
    Memory,
    Operation,
    Peer,
    Request,
    Status,
    atomic_request,
    atomic_result,
    read_requests,
    write_requests,
)

from ...endpoint import Burst, Reply
from ...endpoint.burst import BEAT_BYTES, FIXED, INCR, WRAP, bytes_in, strobes_of
from ...stream_checker import StreamError
from .rig import PAGE, Rig, together


def random_burst(rng: random.Random, page: int) -> Burst:
    kind, size = rng.choice([INCR, INCR, WRAP, FIXED]), rng.choice([0, 1, 2, 3, 4, 4, 4, 4])
    step = 1 << size
    beats = rng.choice([2, 4, 8, 16]) if kind == WRAP else rng.randint(1, 16)
    if kind == INCR:
        beats = rng.choice([1, beats, beats, rng.randint(17, 40)])
    room = PAGE - (beats if kind == INCR else 1) * step
    offset = rng.choice([0, room, *(rng.randrange(0, room, step) for _ in range(6))])
    if kind != WRAP and rng.random() < 0.5:
        offset += rng.randrange(step)
    return Burst(page + offset, beats, size, kind, rng.randrange(16), lock=rng.random() < 0.1)


def random_strobes(rng: random.Random, burst: Burst) -> list[int]:
    holes = rng.choice([0, 0, 0.1, 1])
    return [
        strobes_of(span) & (rng.choice([0, *rng.sample(range(1 << 16), 3)]) if hole else -1)
        for span in burst.spans()
        for hole in [rng.random() < holes]
    ]


def check_bytes(address: int, expected: bytes, seen: bytes) -> None:
    """Shows the first 16-byte line that differs."""
    assert len(seen) == len(expected), f"the length of the data at {address:#x}"
    if seen == expected:
        return
    at = next(at for at in range(len(seen)) if seen[at] != expected[at])
    at = max(0, at - (address + at) % BEAT_BYTES)
    right, wrong = (int.from_bytes(data[at:][:BEAT_BYTES], "little") for data in (expected, seen))
    difference = f"{wrong:#x} ({differing_bits(right, wrong)})"
    raise StreamError("X5", f"{right:#x} at {address + at:#x}", difference)


def check_read(rig: Rig, reply: Reply) -> None:
    assert reply.status == Status.OKAY, reply.burst
    for span, beat in zip(reply.burst.spans(), reply.data, strict=True):
        expected = rig.far_memory.read(span.start, len(span))
        check_bytes(span.start, expected, bytes_in(span, beat))


def check_order(replies: Sequence[Reply]) -> None:
    places = [reply.place or 0 for reply in replies]
    assert places == sorted(places), "responses changed places"


async def write_and_read(rig: Rig, bursts: Sequence[Burst]) -> None:
    """Writes them all with random strobes, checks their pages, and reads them all back."""
    reference, manager = Memory(), rig.near.manager
    pages = {burst.address - burst.address % PAGE for burst in bursts}
    for page in pages:
        reference.write(page, rig.far_memory.read(page, PAGE))
    writes = []
    for burst in bursts:
        data, strobes = rig.beats(burst.beats), random_strobes(rig.rng, burst)
        writes.append(manager.write(burst, data, strobes))
        for span, beat, strobe in zip(burst.spans(), data, strobes, strict=True):
            for address, byte in zip(span, bytes_in(span, beat), strict=True):
                if strobe >> address % BEAT_BYTES & 1:
                    reference.write(address, bytes([byte]))
    await rig.finish(writes)
    assert {write.status for write in writes} == {Status.OKAY}
    for page in pages:
        check_bytes(page, reference.read(page, PAGE), rig.far_memory.read(page, PAGE))

    reads = [manager.read(burst) for burst in bursts]
    await rig.finish(reads)
    for read in reads:
        check_read(rig, read)
    check_order(writes)
    check_order(reads)


async def random_bursts(rig: Rig, count: int) -> None:
    pages = [rig.page() for _ in range(3)]
    await write_and_read(rig, [random_burst(rig.rng, rig.rng.choice(pages)) for _ in range(count)])


def operand(rng: random.Random, size: int) -> int:
    """A random operand, which is often a corner case of a carry, a sign or a comparison."""
    bits = 8 << size
    edges = [0, 1, (1 << bits) - 1, 1 << bits - 1, (1 << bits - 1) - 1, (1 << 32) - 1, 1 << 31]
    return rng.choice(edges) if rng.random() < 0.4 else rng.getrandbits(bits)


async def every_atomic(rig: Rig, repeats: int) -> None:
    """Each form that AXI has, in every place of a beat."""
    rng, memory = rig.rng, rig.far_memory

    async def run(line: int, operation: Operation, store: bool, size: int, offset: int) -> None:
        m, v, s = (operand(rng, size) for _ in range(3))
        if operation == Operation.COMPARE_SWAP:
            v = rng.choice([m, m ^ 1 << rng.randrange(8 << size)])
        memory.write(line, rng.randbytes(BEAT_BYTES))
        memory.write(line + offset, m.to_bytes(1 << size, "little"))
        expected = bytearray(memory.read(line, BEAT_BYTES))
        result = atomic_result(operation, size, m, v, s)
        expected[offset : offset + (1 << size)] = result.to_bytes(1 << size, "little")
        outcome = await rig.near.atomic(line + offset, operation, v, s, size=size, store=store)
        what = f"{operation.name} of {m:#x} and {v:#x} at {line + offset:#x}"
        assert outcome == (Status.OKAY, None if store else m), what
        assert memory.read(line, BEAT_BYTES) == expected, what

    forms: list[tuple[Operation, bool]]
    forms = [(operation, False) for operation in Operation if operation != Operation.AND]
    forms += [(operation, True) for operation in Operation if operation <= Operation.UMIN]
    places = [(size, offset) for size in (2, 3) for offset in range(0, BEAT_BYTES, 1 << size)]
    cases = repeats * [(*form, *place) for form in forms for place in places]
    base = rig.page()
    await together(run(base + BEAT_BYTES * n, *case) for n, case in enumerate(cases))


def random_requests(rng: random.Random, pages: Sequence[int], source: int) -> list[Request]:
    """A chain, the READs of one span, or an ATOMIC. They crowd into 1 KiB, so that many overlap."""
    address, length = rng.choice(pages) + rng.randrange(512), rng.choice([4, 40, 500])
    length, choice = rng.randint(1, length), rng.random()
    if choice < 0.3:
        return read_requests(address, length, source=source)
    if choice < 0.5:
        size, operation = rng.choice([2, 3]), rng.choice(list(Operation))
        v, s = operand(rng, size), operand(rng, size)
        return [atomic_request(address >> size << size, operation, v, s, size=size, source=source)]
    strobes = rng.choice([None, [rng.getrandbits(1) for _ in range(length)]])
    chain = write_requests(address, rng.randbytes(length), source=source, strobes=strobes)
    if choice < 0.7:
        chain[-1] = replace(chain[-1], kind=Kind.POSTED)
        chain.append(Request(Kind.FLUSH, address, source=source, chained=True))
    return chain


class Mix:
    """Submits `count` jobs for each source, interleaved, and runs them on `reference` too."""

    def __init__(
        self,
        rng: random.Random,
        peer: Peer,
        reference: Memory,
        pages: Sequence[int],
        sources: Sequence[int],
        count: int,
    ) -> None:
        self._reference, self._pages = reference, pages
        queues = [
            [request for _ in range(count) for request in random_requests(rng, pages, source)]
            for source in sources
        ]
        worst: dict[int, Status] = {}
        self._answered = []
        while queues := [queue for queue in queues if queue]:
            request = rng.choice(queues).pop(0)
            ticket, (status, data) = peer.submit(request), reference.execute(request)
            if request.kind == Kind.ATOMIC and not reference.atomics:
                status = Status.SLVERR  # with no access, so an error in the memory cannot show
            if request.kind.is_chainable:
                status = max(status, worst[request.source] if request.chained else Status.OKAY)
                worst[request.source] = status
            if request.kind.is_answered:
                self._answered.append((request, ticket, status, data))
        self.tickets = [ticket for _, ticket, _, _ in self._answered]

    def check(self, read_page: Callable[[int], bytes]) -> set[Status]:
        """Checks data and memory once the tickets are done, and returns their statuses."""
        for request, ticket, status, data in self._answered:
            assert ticket.status == status, request
            check_bytes(request.address, *map(request.bytes_in, (data, ticket.data or ())))
        for page in self._pages:
            check_bytes(page, self._reference.read(page, PAGE), read_page(page))
        return {status for _, _, status, _ in self._answered}


async def serve_the_peer(rig: Rig, peer: Peer, count: int, *, errors: bool = False) -> set[Status]:
    """Six sources send `count` jobs each, interleaved, with no waiting. Returns the statuses."""
    rng, ram, reference = rig.rng, rig.near.ram, Memory(rig.options.atomics)
    pages = rig.near_pages(3)
    for page in pages:
        reference.write(page, rng.randbytes(PAGE))
        ram.write(page, reference.read(page, PAGE))
    for memory in (ram, reference) if errors else ():
        for page in pages[:2]:
            memory.add_error(page + 100, 40, Status.SLVERR)
            memory.add_error(page + 400, 40, Status.DECERR)
    mix = Mix(rng, peer, reference, pages, (0, 256, 511, *rng.sample(range(1, 256), 3)), count)
    await rig.finish(mix.tickets)
    return mix.check(lambda page: ram.read(page, PAGE))


async def native_requests(rig: Rig, count: int) -> list[Request]:
    """Random jobs with random tags, checked against a reference. Returns their requests."""
    rng, native, reference = rig.rng, rig.near.native, Memory()
    pages = [rig.page(), rig.page()]
    for page in pages:
        reference.write(page, rig.far_memory.read(page, PAGE))
    requests = [atomic_request(pages[0], Operation.AND, 0x0F0F_0F0F)]
    requests += [request for _ in range(count) for request in random_requests(rng, pages, 0)]
    expected = {}
    for request, tag in zip(requests, rng.sample(range(1 << 12), len(requests)), strict=True):
        # The endpoint sets `chained` and `source` itself, so random values must do no harm.
        native.send(replace(request, chained=rng.random() < 0.5, source=rng.getrandbits(9)), tag)
        _, data = reference.execute(request)
        if request.kind.is_answered:
            expected[tag] = request, request.bytes_in(data)
    while expected:
        response = await native.receive()
        request, covered = expected.pop(response.tag)
        assert (response.status, request.bytes_in(response.data)) == (Status.OKAY, covered), request
    for page in pages:
        check_bytes(page, reference.read(page, PAGE), rig.far_memory.read(page, PAGE))
    return requests


async def outbound(rig: Rig, count: int) -> None:
    """By whichever port the endpoint has."""
    await (native_requests if hasattr(rig.near, "native") else random_bursts)(rig, count)


async def both_ways(rig: Rig, peer: Peer, count: int = 2) -> None:
    inbound = serve_the_peer(rig, peer, count)
    await together([outbound(rig, 3 * count), inbound])
