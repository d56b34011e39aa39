"""Between requests or responses and the link's packets (P1, P3, V1)."""

from dataclasses import dataclass

from ..bits import FLIT_BYTES, ones
from ..packet import Packet
from .faults import Fault, request_fault
from .fields import BUSY, NO_CREDITS, UNUSED, WIDTHS, Credits, Fields, Kind, Operation, Status
from .messages import DESTINATION_SHIFT, Request, Response

_LOW_BITS = WIDTHS["address"]
EXTENSION_MASK = ones(DESTINATION_SHIFT) ^ ones(_LOW_BITS)
"""Bits 40:28, of an address and of an AE flit alike."""


@dataclass(frozen=True, slots=True)
class Decoded:
    """A packet as its receiver reads it. All but `message` hold for a malformed one too (P6)."""

    kind: Kind
    message: Request | Response | None
    """None for a CREDIT."""
    credits: Credits
    """Those that it gives."""
    cost: Credits
    extension: int
    """The AE state after it, as the 13-bit value of address bits 40:28."""
    ae: bool = False
    be: bool = False
    fault: Fault | None = None
    """Why it is malformed. Only the requester can judge a RESPONSE: see `response_fault`."""
    busy: bool = False
    """Only a CREDIT has it (X11)."""

    def __str__(self) -> str:
        message = self.message
        parts = [self.kind.name]
        if isinstance(message, Request):
            if self.kind == Kind.ATOMIC and not self.fault:
                parts[0] += f" {Operation(message.operation).name}"
            parts[0] += f" {message.address:#014x}"
            parts += [f"length {message.length}", f"source {message.source}"]
        elif message:
            parts.append(f"length {FLIT_BYTES * len(message.data)}")
        if message:
            parts += [f"tag {message.tag}"] * (self.kind != Kind.POSTED) + [message.status.name]
        parts += ["chained"] * (isinstance(message, Request) and message.chained)
        parts += ["AE"] * self.ae + ["BE"] * self.be + ["busy"] * self.busy
        parts.append(f"credits {self.credits.request}+{self.credits.response}")
        return ", ".join(parts + [f"malformed: {self.fault}"] * bool(self.fault))


def extension_of(address: int) -> int:
    """The AE state after a request for `address`."""
    return (address & EXTENSION_MASK) >> _LOW_BITS


def cost_of(message: Request | Response | None) -> Credits:
    if isinstance(message, Request):
        return Credits(request=1 + (message.enables is not None) + len(message.data))
    return Credits(response=1 + len(message.data)) if message else NO_CREDITS


def encode(
    message: Request | Response | None,
    extension: int = 0,
    credits: Credits = NO_CREDITS,
    *,
    busy: bool = False,
) -> Packet:
    """None gives a CREDIT. `extension` is the AE state before. Malformed requests pass too."""
    if busy and message:
        raise ValueError("only a CREDIT has busy")
    values = {"request_credits": credits[0], "response_credits": credits[1]}
    kind, payload = Kind.CREDIT, []
    if isinstance(message, Request):
        kind = message.kind
        if ae := extension_of(message.address) != extension:
            payload.append(message.address & EXTENSION_MASK)
        if message.enables is not None:
            payload.append(message.enables)
        values |= {
            "ae": ae,
            "be": message.enables is not None,
            "chained": message.chained,
            "beats": message.beats - 1,
            "size": message.size,
            "operation": message.operation,
            "source": message.source,
            "destination": message.destination,
            "address": message.address & ones(_LOW_BITS),
        }
    elif message:
        kind = Kind.RESPONSE
    if message:
        values |= {"tag": message.tag, "status": message.status}
        payload += message.data
    values |= dict.fromkeys(UNUSED[kind], 0)
    if busy:
        values["tag"] = BUSY
    return Packet(Fields(kind, **values).pack(), tuple(payload))


def decode(packet: Packet, extension: int = 0) -> Decoded:
    """Read any packet at all. `extension` is the AE state before it."""
    fields = Fields.unpack(packet.transaction)
    kind = Kind(fields.kind)
    credits = Credits(fields.request_credits, fields.response_credits)
    status = Status.OKAY if fields.status == 1 else Status(fields.status)  # P1
    if kind == Kind.CREDIT:
        fault = Fault("P2", "a CREDIT of one flit", str(packet.flits)) if packet.payload else None
        busy = bool(fields.tag & BUSY) and not fault  # P6: of a malformed one, only credits count
        return Decoded(kind, None, credits, NO_CREDITS, extension, fault=fault, busy=busy)
    if kind == Kind.RESPONSE:
        response = Response(fields.tag, status, packet.payload)
        return Decoded(kind, response, credits, cost_of(response), extension)

    flits = list(packet.payload)
    if ae := bool(fields.ae and flits):
        extension = extension_of(flits.pop(0))
    enables = flits.pop(0) if fields.be and flits else None
    operation = fields.operation if kind == Kind.ATOMIC else 0
    request = Request(
        kind,
        fields.destination << DESTINATION_SHIFT | extension << _LOW_BITS | fields.address,
        fields.size,
        fields.beats + 1,
        tuple(flits),
        enables,
        Operation(operation) if operation <= max(Operation) else operation,
        fields.source,
        bool(fields.chained) and kind.is_chainable,
        status,
        0 if kind == Kind.POSTED else fields.tag,
    )
    if fields.ae + fields.be > len(packet.payload):
        fault = Fault("P6", "the flits that ae and be call for", f"a {packet.flits}-flit packet")
    else:
        fault = request_fault(request)
    be = enables is not None
    return Decoded(kind, request, credits, cost_of(request), extension, ae, be, fault)
