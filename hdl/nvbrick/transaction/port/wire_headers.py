"""From native headers to the wire's (P1, P3). The fields that one of these leaves out are 0."""

from amaranth import Cat, Module, Signal, Value
from amaranth.lib import data

from ...dimensions import FLIT_BITS
from ..format import (
    BUSY_BIT,
    CARRIED_FIELDS,
    DESTINATION_BITS,
    EXTENSION_BITS,
    LOW_BITS,
    WIRE_HEADER,
    Kind,
)


def of_request(m: Module, native: data.View, tag: Value, ae: Value) -> Value:
    header = Signal(WIRE_HEADER)
    m.d.comb += [
        *(header[name].eq(native[name]) for name in CARRIED_FIELDS),
        header.tag.eq(tag),
        header.ae.eq(ae),
        header.destination.eq(native.address[DESTINATION_BITS]),
        header.address.eq(native.address[LOW_BITS]),
    ]
    return header.as_value()


def of_response(m: Module, native: data.View) -> Value:
    answer = Signal(WIRE_HEADER)
    m.d.comb += [
        answer.kind.eq(Kind.RESPONSE),
        answer.tag.eq(native.tag),
        answer.status.eq(native.status),
    ]
    return answer.as_value()


def of_credits(m: Module, credits: data.View, busy: Value) -> Value:
    """By itself this is a CREDIT. Every other header has it ORed in, with `busy` clear."""
    credit = Signal(WIRE_HEADER)
    m.d.comb += [
        Cat(credit.request_credits, credit.response_credits).eq(credits),
        credit.as_value()[BUSY_BIT].eq(busy),
    ]
    return credit.as_value()


def ae_flit(m: Module, extension: Value) -> Value:
    flit = Signal(FLIT_BITS)
    m.d.comb += flit[EXTENSION_BITS].eq(extension)
    return flit
