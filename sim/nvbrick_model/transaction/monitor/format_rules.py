"""The rules that one packet can break by itself (P1 to P7)."""

from collections.abc import Iterator
from dataclasses import replace

from ...packet import Packet
from ..codec import EXTENSION_MASK, Decoded
from ..faults import Fault
from ..fields import BUSY, UNUSED, Fields, Status
from ..messages import Request, Response
from ..padding import zeroed_request, zeroed_response


def format_faults(packet: Packet, decoded: Decoded, extension: int) -> Iterator[Fault]:
    """`extension` is the AE state before the packet."""
    if decoded.fault:
        yield decoded.fault
        return
    fields = Fields.unpack(packet.transaction)
    if decoded.busy:
        fields = replace(fields, tag=fields.tag & ~BUSY)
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


def request_padding_fault(request: Request) -> Fault | None:
    """For a request that is well formed."""
    if request.chained:  # it may have been made void on its way, and have kept its data
        request = replace(request, status=Status.OKAY)
    clean, what = zeroed_request(request), f"the {request.kind.name} at {request.address:#x}"
    if request.enables != clean.enables:
        return Fault("P7", f"{clean.enables:#x} in the BE flit of {what}", f"{request.enables:#x}")
    return _data_fault(clean.data, request.data, what)


def response_padding_fault(response: Response, request: Request) -> Fault | None:
    what = f"the {response.status.name} RESPONSE with tag {response.tag}"
    return _data_fault(zeroed_response(response, request).data, response.data, what)


def _data_fault(clean: tuple[int, ...], data: tuple[int, ...], what: str) -> Fault | None:
    for beat, (expected, seen) in enumerate(zip(clean, data, strict=True)):
        if seen != expected:
            where = f"data flit {beat} of {what}"
            return Fault("P7", f"0 where {where} means nothing", f"{seen ^ expected:#x}")
    return None
