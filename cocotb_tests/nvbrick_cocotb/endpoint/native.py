"""The native streams, which an endpoint built with `--native` has in place of `s_axi`."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from cocotbext.axi import AxiStreamFrame

from nvbrick_model.bits import check_width, ones
from nvbrick_model.transaction import Fields, Kind, Request, Status

# Below the address, a native header is laid out as on the wire (P1).
ADDRESS_SHIFT, TAG_SHIFT, TAG_BITS = 55, 103, 12


class NativeResponse(NamedTuple):
    tag: int
    status: Status
    data: tuple[int, ...]


def native_flits(request: Request, tag: int = 0) -> list[int]:
    check_width("tag", tag, TAG_BITS)
    enables = [] if request.enables is None else [request.enables]
    fields = Fields(
        request.kind,
        status=request.status,
        be=len(enables),
        chained=request.chained,
        beats=request.beats - 1,
        size=request.size,
        operation=request.operation,
        source=request.source,
    )
    header = fields.pack() | request.address << ADDRESS_SHIFT | tag << TAG_SHIFT
    return [header, *enables, *request.data]


class NativeStreams:
    def __init__(self, source: Any, sink: Any) -> None:
        self.source, self.sink = source, sink

    def send(self, request: Request, tag: int = 0) -> None:
        """`tag` has 12 bits, and stands in for the request's own."""
        self.send_flits(native_flits(request, tag))

    def send_flits(self, flits: Sequence[int]) -> None:
        """Any packet, header first."""
        self.source.send_nowait(AxiStreamFrame(list(flits)))

    async def receive(self) -> NativeResponse:
        header, *data = (await self.sink.recv(compact=False)).tdata
        fields = Fields.unpack(header & ones(ADDRESS_SHIFT))
        assert fields.kind == Kind.RESPONSE, f"a response has the kind {fields.kind}"
        tag = header >> TAG_SHIFT & ones(TAG_BITS)
        return NativeResponse(tag, Status(fields.status), tuple(data))
