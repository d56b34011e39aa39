"""What makes a packet malformed (P6), with the rule that its sender broke."""

from typing import NamedTuple

from ..bits import FLIT_BYTES
from .atomics import ATOMIC_SIZES
from .fields import Kind, Operation, Status
from .messages import BLOCK, FULL_SIZE, MAX_ENABLED_BEATS, Request, Response


class Fault(NamedTuple):
    rule: str
    expected: str
    seen: str

    def __str__(self) -> str:
        return f"expected {self.expected}, saw {self.seen}"


def request_fault(request: Request) -> Fault | None:
    kind, size, beats, address = request.kind, request.size, request.beats, request.address
    if kind == Kind.RESERVED:
        return Fault("P2", "a kind from 0 to 6", "7")
    if size > FULL_SIZE:
        return Fault("P4", f"a size up to {FULL_SIZE}", str(size))
    if size < FULL_SIZE and beats > 1:
        return Fault("P4", f"one beat of size {size}", str(beats))
    if address % BLOCK // FLIT_BYTES + beats > BLOCK // FLIT_BYTES:
        seen = f"{beats} beats from {address:#x}"
        return Fault("P4", f"no request to cross a multiple of {BLOCK} bytes", seen)
    if request.enables is not None and not (kind.is_write and beats <= MAX_ENABLED_BEATS):
        expected = f"a BE flit only in a write of up to {MAX_ENABLED_BEATS} beats"
        return Fault("P5", expected, f"one in a {beats}-beat {kind.name}")
    if kind == Kind.ATOMIC and (fault := _atomic_fault(request)):
        return fault
    flits = beats if kind.is_write else int(kind == Kind.ATOMIC)
    if len(request.data) != flits:
        expected = f"{flits} data flits in a {beats}-beat {kind.name}"
        return Fault("P6", expected, str(len(request.data)))
    return None


def _atomic_fault(request: Request) -> Fault | None:
    if request.size not in ATOMIC_SIZES:
        return Fault("P6", "an ATOMIC of size 2 or 3", f"size {request.size}")
    if request.address % (1 << request.size):
        expected = f"an ATOMIC at a multiple of {1 << request.size} bytes"
        return Fault("P6", expected, f"{request.address:#x}")
    if request.operation > max(Operation):
        return Fault("P6", f"an operation up to {max(Operation):d}", str(request.operation))
    return None


def response_fault(response: Response, request: Request | None) -> Fault | None:
    """`request` is the outstanding one with that tag, if there is one."""
    if request is None:
        return Fault("X2", "a RESPONSE to an outstanding request", f"tag {response.tag}")
    flits = len(response.data)
    if flits != request.response_flits and (flits or response.status == Status.OKAY):
        expected = f"{request.response_flits} data flits for the {request.kind.name}"
        return Fault("X2", f"{expected} with tag {response.tag}", str(flits))
    return None
