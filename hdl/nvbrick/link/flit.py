"""The format of a header (F1, F2), and the forms in which flits pass between components."""

from collections.abc import Iterable

from amaranth import Cat, Value
from amaranth.lib import data

from ..dimensions import FLIT_BITS, FLIT_BYTES

TRANSACTION_BITS = 83
LENGTH_BITS = 5
NUMBER_BITS = 7
CRC_BITS = 25

LINK_FIELD = data.StructLayout(
    {"length": LENGTH_BITS, "number": NUMBER_BITS, "ack": NUMBER_BITS, "nak": 1}
)
HEADER = data.StructLayout({"transaction": TRANSACTION_BITS, "link": LINK_FIELD, "crc": CRC_BITS})

# A packet's flit as the user gives it, and as the user gets it.
BEAT = data.StructLayout({"data": FLIT_BITS, "last": 1})
DELIVERED_BEAT = data.StructLayout({"data": FLIT_BITS, "last": 1, "new_epoch": 1})

# The transaction field of a frame's packet: `keep` and `last` of its final flit (A2).
ENDING = data.StructLayout({"keep": FLIT_BYTES, "last": 1})

# From the replay buffer to the framer. A slot that is not `valid` is for an idle or a mark.
OUTGOING = data.StructLayout(
    {
        "data": FLIT_BITS,  # valid for payload, and in a link without frames for a header too
        "valid": 1,  # this flit of a packet is to be sent
        "first": 1,  # it is no payload; the next three are for a header
        "ending": ENDING,  # of a frame's packet
        "length": LENGTH_BITS,  # of a packet
        "number": NUMBER_BITS,  # of a packet, or for an idle or a mark to carry (R1)
    }
)

# From the deframer. At most one of `header`, `tag_idle`, `payload` and `error` is set.
INCOMING = data.StructLayout(
    {
        "data": FLIT_BITS,  # of a header, only the transaction field
        "link": LINK_FIELD,  # of a header
        "header": 1,  # a header whose CRC has passed
        "tag_idle": 1,  # a tag idle whose CRC has passed (I2)
        "payload": 1,  # a payload flit, which the next header or error decides on
        "last": 1,  # this flit ends its packet
        "error": 1,  # framing is lost
        "empty": 1,  # this header is an idle or a mark
    }
)


def frame_beat(width: int, *, delivered: bool = False) -> data.StructLayout:
    marks = {"new_epoch": 1, "cut_short": 1} if delivered else {}
    return data.StructLayout({"data": width, "keep": width // 8, "last": 1, **marks})


def labels(word: data.View) -> Value:
    """Of a word of `INCOMING`. A slot with none of these set has no flit."""
    return Cat(Cat(flit.header, flit.tag_idle, flit.payload, flit.error) for flit in word)


def of_slots(word: Iterable[data.View], field: str) -> Value:
    """A one-bit field, from each slot of a word."""
    return Cat(flit[field] for flit in word)
