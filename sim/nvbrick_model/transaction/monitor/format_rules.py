"""The rules that one packet can break by itself (P1 to P6)."""

from collections.abc import Iterator

from ...packet import Packet
from ..codec import EXTENSION_MASK, Decoded
from ..faults import Fault
from ..fields import UNUSED, Fields
from ..messages import Request


def format_faults(packet: Packet, decoded: Decoded, extension: int) -> Iterator[Fault]:
    """`extension` is the AE state before the packet."""
    if decoded.fault:
        yield decoded.fault
        return
    fields = Fields.unpack(packet.transaction)
    for name in UNUSED[decoded.kind]:
        if value := getattr(fields, name):
            yield Fault("P1", f"{name} 0 in a {decoded.kind.name}", str(value))
    if decoded.message and fields.status == 1:
        yield Fault("P1", "status 0, 2 or 3", "1")
    if decoded.ae and decoded.extension == extension:
        yield Fault("P3", f"no AE flit while the state is {extension:#x}", "one that repeats it")
    if decoded.ae and packet.payload[0] & ~EXTENSION_MASK:
        yield Fault("P3", "only bits 40:28 in an AE flit", f"{packet.payload[0]:#x}")
    if isinstance(decoded.message, Request) and decoded.message.has_needless_enables:
        yield Fault("P5", "a BE flit only if it leaves out a covered byte", "one that does not")
