"""The format of a header (F1, F2), and the forms in which flits pass between components."""

from amaranth import Cat, Value
from amaranth.lib import data

from ..dimensions import FLIT_BITS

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


def labels(incoming: data.View) -> Value:
    """With none of these set, there is no flit."""
    return Cat(incoming.header, incoming.tag_idle, incoming.payload, incoming.error)
