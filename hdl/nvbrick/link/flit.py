"""The format of a header (F1, F2), and the forms in which flits pass between components."""

from amaranth import Cat, Value
from amaranth.lib import data

from ..phy.lanes import FLIT_BITS

MAX_PACKET_FLITS = 18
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

# From the replay buffer to the framer. `length` and `number` are valid with `first`.
OUTGOING = data.StructLayout(
    {"data": FLIT_BITS, "first": 1, "length": LENGTH_BITS, "number": NUMBER_BITS}
)

# From the deframer. At most one of `header` (a good one), `tag_idle` (a sound one), `payload` and
# `error` is set. A header has its link field in `link`, and only its transaction field in `data`,
# and is `empty` if it is an idle or a mark.
INCOMING = data.StructLayout(
    {
        "data": FLIT_BITS,
        "link": LINK_FIELD,
        "header": 1,
        "tag_idle": 1,
        "payload": 1,
        "last": 1,
        "error": 1,
        "empty": 1,
    }
)


def only_bytes(flit: Value, mask: Value) -> Value:
    """The others become 0, since they may be private, or X, which would reach the CRC."""
    return flit & Cat(bit.replicate(8) for bit in mask)
