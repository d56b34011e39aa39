"""Cutting any span of bytes into lawful requests (P4, P5, X3)."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from ..bits import FLIT_BYTES
from .fields import Kind
from .messages import BLOCK, FULL_SIZE, MAX_ENABLED_BEATS, Request, check_span, to_flits


def read_requests(address: int, length: int, *, source: int = 0) -> list[Request]:
    """The fewest READs that cover exactly these bytes, since reading can have side effects."""
    check_span(address, length)
    requests, end = [], address + length
    while address < end:
        size = max(size for size in range(FULL_SIZE + 1) if _next(address, 1 << size) <= end)
        stop = min(end, _next(address, BLOCK))
        beats = max(1, stop // FLIT_BYTES - address // FLIT_BYTES)
        requests.append(Request(Kind.READ, address, size, beats, source=source))
        address += requests[-1].length
    return requests


def write_requests(
    address: int, data: bytes, *, source: int = 0, strobes: Sequence[int] | None = None
) -> list[Request]:
    """One chain for each destination. Bytes whose item in `strobes` is false are left out."""
    check_span(address, len(data))
    strobes = [True] * len(data) if strobes is None else strobes
    if len(strobes) != len(data):
        raise ValueError(f"{len(data)} bytes need as many strobes, not {len(strobes)}")
    posted = []
    for start, stop in _pieces(address, address + len(data), BLOCK):
        # A BE flit has bits for only half a block.
        whole = stop % FLIT_BYTES == 0 and all(strobes[start - address : stop - address])
        short = _beats(start, stop) <= MAX_ENABLED_BEATS
        step = BLOCK if whole or short else MAX_ENABLED_BEATS * FLIT_BYTES
        for low, high in _pieces(start, stop, step):
            part = slice(low - address, high - address)
            posted.append(_posted(low, bytes(data[part]), strobes[part]))
    nodes = [None, *(request.destination for request in posted), None]
    return [
        replace(
            request,
            kind=Kind.POSTED if after == request.destination else Kind.WRITE,
            chained=before == request.destination,
            source=source,
        )
        for before, request, after in zip(nodes, posted, nodes[2:], strict=False)
    ]


def _posted(address: int, data: bytes, strobes: Sequence[int]) -> Request:
    end = address + len(data)
    size = next((size for size in range(FULL_SIZE) if _next(address, 1 << size) >= end), FULL_SIZE)
    mask = sum(1 << index for index, strobe in enumerate(strobes) if strobe)
    flits = to_flits(address, data)
    request = Request(Kind.POSTED, address, size, len(flits), flits)
    enables = mask << address % FLIT_BYTES
    return request if enables == request.covered else replace(request, enables=enables)


def _pieces(start: int, end: int, step: int) -> Iterator[tuple[int, int]]:
    while start < end:
        stop = min(end, _next(start, step))
        yield start, stop
        start = stop


def _beats(start: int, end: int) -> int:
    return (end - 1) // FLIT_BYTES - start // FLIT_BYTES + 1


def _next(address: int, multiple: int) -> int:
    return address - address % multiple + multiple
