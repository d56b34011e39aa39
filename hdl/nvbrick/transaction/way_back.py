"""A request's `source` field as a stack, which has the way back for its response (S3)."""

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import stream

from ..lib.gates import wire
from ..lib.streams import at_header, moves
from .format import HEADER, PACKETS


def push_way(m: Module, requests: stream.Interface, way: Value) -> stream.Interface:
    """The same requests, with `way` shifted into the low bits of the field."""
    source = HEADER(requests.payload.data).source
    return _with_source(m, requests, at_header(m, requests), Cat(way, source))


def pop_way(m: Module, responses: stream.Interface, bits: int) -> tuple[stream.Interface, Value]:
    """The same responses with those bits shifted out again, and the bits, for a whole packet."""
    source, first = HEADER(responses.payload.data).source, at_header(m, responses)
    held = Signal(max(bits, 1))
    way = wire(m, "way", Mux(first, source[:bits], held))
    with m.If(moves(responses)):
        m.d.sync += held.eq(way)
    return _with_source(m, responses, first, source[bits:]), way


def _with_source(m: Module, i: stream.Interface, first: Value, source: Value) -> stream.Interface:
    o = PACKETS.create()
    m.d.comb += [o.valid.eq(i.valid), o.payload.eq(i.payload), i.ready.eq(o.ready)]
    with m.If(first):
        m.d.comb += HEADER(o.payload.data).source.eq(source)
    return o
