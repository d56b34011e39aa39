"""Transaction headers (P1, P2), as they are on the wire and on the native streams."""

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, enum, stream

from ..dimensions import FLIT_BITS, FLIT_BYTES
from ..link.flit import BEAT

ADDRESS_BITS = 48
ALL_BYTES = (1 << FLIT_BYTES) - 1
FULL_SIZE = 4
MAX_BEATS = 16
MAX_BEATS_WITH_ENABLES = 8
PAGE_BITS = 12
CREDIT_BITS = 6
SOURCE_BITS = 9
NATIVE_TAG_BITS = 12

# Of an address: the header has the lowest and the highest bits, and the AE flit those between.
LOW_BITS = slice(0, 28)
EXTENSION_BITS = slice(28, 41)
DESTINATION_BITS = slice(41, ADDRESS_BITS)
EXTENSION_WIDTH = EXTENSION_BITS.stop - EXTENSION_BITS.start
DESTINATION_WIDTH = DESTINATION_BITS.stop - DESTINATION_BITS.start


class Kind(enum.IntEnum, shape=3):  # type: ignore[call-arg]
    CREDIT = 0
    RESPONSE = 1
    READ = 2
    FLUSH = 3
    POSTED = 4
    WRITE = 5
    ATOMIC = 6
    RESERVED = 7


class Operation(enum.IntEnum, shape=4):  # type: ignore[call-arg]
    """The first eight are AXI5's codes."""

    ADD = 0
    CLEAR = 1
    XOR = 2
    OR = 3
    SMAX = 4
    SMIN = 5
    UMAX = 6
    UMIN = 7
    EXCHANGE = 8
    COMPARE_SWAP = 9
    AND = 10


WIRE_HEADER = data.StructLayout(
    {
        "kind": Kind,
        "request_credits": CREDIT_BITS,
        "response_credits": CREDIT_BITS,
        "tag": 8,
        "status": 2,
        "ae": 1,
        "be": 1,
        "chained": 1,
        "beats": 4,
        "size": 3,
        "operation": 4,
        "source": SOURCE_BITS,
        "destination": DESTINATION_WIDTH,
        "address": LOW_BITS.stop,
    }
)
CARRIED_FIELDS = ("kind", "status", "be", "chained", "beats", "size", "operation", "source")

# A CREDIT has no tag, and keeps `busy` in the lowest bit of that field.
BUSY_BIT = WIRE_HEADER["tag"].offset

# The first flit of a native packet. It has the whole address and the sender's own tag, and no
# credits. Fields keep their places on the wire, which saves a multiplexer for each bit.
HEADER = data.FlexibleLayout(
    FLIT_BITS,
    {
        **{name: WIRE_HEADER[name] for name in CARRIED_FIELDS},
        "address": data.Field(ADDRESS_BITS, WIRE_HEADER["address"].offset),
        "tag": data.Field(NATIVE_TAG_BITS, WIRE_HEADER["address"].offset + ADDRESS_BITS),
    },
)

# A native stream of requests or of responses: a `HEADER`, any BE flit, and any data flits.
PACKETS = stream.Signature(BEAT)

# What a response must bring back to reach its requester.
RETURN_PATH = data.StructLayout({"source": SOURCE_BITS, "tag": NATIVE_TAG_BITS})


def is_kind(header: data.View, *kinds: int) -> Value:
    return header.kind.matches(*kinds)


def is_request(header: data.View) -> Value:
    return ~is_kind(header, Kind.CREDIT, Kind.RESPONSE)


def is_write(header: data.View) -> Value:
    return is_kind(header, Kind.POSTED, Kind.WRITE)


def in_chain(header: data.View) -> Value:
    return is_kind(header, Kind.POSTED, Kind.WRITE, Kind.FLUSH)


def has_legal_shape(header: data.View) -> Value:
    """What P6 asks of a request's header alone."""
    one_beat = header.beats == 0
    inside_a_block = header.address[FULL_SIZE:8] + header.beats < MAX_BEATS
    aligned = (header.address[:2] == 0) & ~(header.size[0] & header.address[2])
    good_atomic = header.size.matches(2, 3) & aligned & (header.operation <= max(Operation))
    return (
        ~is_kind(header, Kind.RESERVED)
        & Mux(header.size == FULL_SIZE, inside_a_block, (header.size < FULL_SIZE) & one_beat)
        & (~header.be | (is_write(header) & (header.beats < MAX_BEATS_WITH_ENABLES)))
        & (~is_kind(header, Kind.ATOMIC) | good_atomic)
    )


def return_path(m: Module, header: data.View) -> data.View:
    path = Signal(RETURN_PATH)
    m.d.comb += [path.source.eq(header.source), path.tag.eq(header.tag)]
    return path


def response_header(m: Module, path: data.View, status: Value) -> Value:
    response = Signal(HEADER)
    m.d.comb += [
        response.kind.eq(Kind.RESPONSE),
        response.source.eq(path.source),
        response.tag.eq(path.tag),
        response.status.eq(status),
    ]
    return response.as_value()


def covered_bytes(address: Value, size: Value) -> Value:
    """The strobes of a first beat (P4)."""
    offset = address[:FULL_SIZE]
    end = offset | Cat(size > bit for bit in range(FULL_SIZE))
    every_byte = Const(ALL_BYTES)
    return (every_byte << offset)[:FLIT_BYTES] & every_byte >> ~end
