"""One epoch's requests to a completer, each with its packet and with the response to it."""

from collections.abc import Iterator
from dataclasses import asdict, replace

from ..packet import Packet
from ..transaction import (
    Fields,
    Kind,
    Memory,
    Operation,
    Request,
    Response,
    Status,
    atomic_request,
    decode,
    encode,
    zeroed_request,
)
from ..transaction.chains import Chains
from .wire import Case, counting, hexes

# As in the protocol's worked example.
BASE = 0x061230000040
# As `v`, the sign bit of either size tells the signed comparisons from the unsigned ones.
OPERANDS = {2: 0x8000_F0F1, 3: 0x8000_0000_FFFF_F0F1}


def _script() -> Iterator[tuple[str, Request]]:
    two = Request(Kind.WRITE, BASE, beats=2, data=counting(2))
    yield "a WRITE of two beats, with an AE flit", two
    yield "a READ of them, with none", Request(Kind.READ, BASE, beats=2)
    yield "a narrow, unaligned READ", Request(Kind.READ, BASE + 0x15, size=2)
    yield "a WRITE with a BE flit", replace(two, data=counting(2, 0x80), enables=0x00F0_8001)
    yield "a READ of what it left", Request(Kind.READ, BASE + 3, beats=2)

    longest = Request(Kind.POSTED, BASE + 0xC0, beats=16, data=counting(16), source=511)
    yield "the longest POSTED, which opens a chain", longest
    byte = Request(Kind.POSTED, BASE + 0xC7, size=0, data=counting(1, 0xA0), source=511)
    yield "a POSTED of one byte in that chain", replace(byte, chained=True)
    flush = Request(Kind.FLUSH, BASE, source=511, chained=True)
    yield "the FLUSH that ends it", flush
    yield "the longest READ", Request(Kind.READ, longest.address, beats=16)
    yield "a FLUSH whose chain is broken", flush
    yield "a void READ", Request(Kind.READ, BASE, status=Status.DECERR)
    yield "a READ that changes the AE state", Request(Kind.READ, (1 << 48) - 16)

    for size, v in OPERANDS.items():
        address = BASE + 0x18
        for operation in Operation:
            old = Request(Kind.WRITE, address, size, data=counting(1, 0x10))
            yield "a WRITE of the next ATOMIC's old value", old
            m = int.from_bytes(old.bytes_in(old.data), "little")
            operands = (m, v) if operation == Operation.COMPARE_SWAP else (v, 0)
            atomic = atomic_request(address, operation, *operands, size=size)
            yield f"{operation.name} of {1 << size} bytes", atomic
            yield "a READ of its result", Request(Kind.READ, address, size)
    yield "a COMPARE_SWAP that fails", atomic_request(BASE, Operation.COMPARE_SWAP, 1, 2)

    yield "a malformed WRITE, a flit short", replace(two, beats=3)
    yield "a malformed READ, across 256 bytes", Request(Kind.READ, BASE + 0xB0, beats=2)
    yield "a READ of what all these left", Request(Kind.READ, BASE, beats=2)


def transaction_cases() -> list[Case]:
    memory, chains, extension = Memory(), Chains(), 0
    cases: list[Case] = []
    for tag, (what, request) in enumerate(_script()):
        packet = encode(zeroed_request(replace(request, tag=tag)), extension)
        decoded = decode(packet, extension)
        extension, response = decoded.extension, None
        if not decoded.fault:
            status, data = memory.execute(chains.void_if_broken(request))
            status = chains.advance(request, status)
            if request.kind.is_answered:
                response = _packet_case(encode(Response(tag, status, data)))
        cases.append(
            {
                "what": what,
                "address": f"{request.address:012x}",
                "request": _packet_case(packet),
                "malformed": bool(decoded.fault),
                "response": response,
            }
        )
    return cases


def _packet_case(packet: Packet) -> Case:
    fields = Fields.unpack(packet.transaction)
    return {
        "fields": {name: int(value) for name, value in asdict(fields).items()},
        "beats": hexes(packet.beats),
        "cost": max(decode(packet).cost),
    }
