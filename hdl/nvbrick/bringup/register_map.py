"""The registers. The hardware, the C header and their page in the docs are all made from this."""

from dataclasses import dataclass
from enum import Enum

from amaranth import Shape
from amaranth.lib import data

ADDRESS_BITS = 8
MAX_LANES = 8
MAGIC = 0x4E42


class Access(Enum):
    READ = "read-only"
    STORE = "read and write"
    PULSE = "write 1 to act; reads as 0"


@dataclass(frozen=True)
class Field:
    name: str
    offset: int
    width: int
    meaning: str
    signed: bool = False


@dataclass(frozen=True)
class Register:
    name: str
    address: int
    access: Access
    fields: tuple[Field, ...]
    count: int = 1
    """Copies at consecutive words."""

    @property
    def layout(self) -> data.FlexibleLayout:
        fields = {f.name: data.Field(Shape(f.width, f.signed), f.offset) for f in self.fields}
        return data.FlexibleLayout(max(f.offset + f.width for f in self.fields), fields)


def _counter(name: str, address: int, width: int, meaning: str, count: int = 1) -> Register:
    return Register(name, address, Access.READ, (Field("count", 0, width, meaning),), count)


REGISTERS = (
    Register(
        "id",
        0x00,
        Access.READ,
        (
            Field("lanes", 0, 4, "the lane count"),
            Field("version", 8, 4, "the protocol version"),
            Field("magic", 16, 16, f"0x{MAGIC:04X}"),
        ),
    ),
    Register(
        "status",
        0x04,
        Access.READ,
        (
            Field("link_up", 0, 1, "as the port"),
            Field("reversed", 1, 1, "the lanes arrive in reverse order"),
            Field("version_mismatch", 2, 1, "as the port"),
            Field("lanes_mismatch", 3, 1, "as the port"),
            Field("phase", 4, 2, "of training: 0 SEEKING, 1 LOCKED, 2 READY or beyond"),
            Field("cable_too_long", 6, 1, "as the port"),
            Field("clk_too_slow", 7, 1, "as the port, or 0 without it"),
            Field("epoch", 8, 2, "0 NEW, 1 PAIRED, 2 RUNNING"),
            Field("far_lanes", 16, 4, "the lane count in the last frame on lane 0"),
            Field("far_version", 24, 4, "the protocol version in that frame"),
        ),
    ),
    Register(
        "lanes",
        0x08,
        Access.READ,
        (
            Field("locked", 0, MAX_LANES, "lanes of `phy_rx` on which training frames are found"),
            Field("polarity", 8, MAX_LANES, "locked lanes that are inverted"),
        ),
    ),
    Register(
        "control",
        0x0C,
        Access.STORE,
        (
            Field("loopback", 0, 1, "the link talks to itself; each change abandons the epoch"),
            Field("prbs", 1, 1, "holds the link down, and sends and checks PRBS31 on each lane"),
        ),
    ),
    Register(
        "command",
        0x10,
        Access.PULSE,
        (
            Field("retrain", 0, 1, "restarts training, and loses nothing"),
            Field("clear", 1, 1, "sets every counter to 0, the counter ports too"),
            Field("inject", 2, 1, "inverts one bit on lane 0 of `phy_tx`"),
        ),
    ),
    Register(
        "prbs",
        0x14,
        Access.READ,
        (
            Field("locked", 0, MAX_LANES, "lanes of `phy_rx` that carry PRBS31, inverted or not"),
            Field("bad", 8, MAX_LANES, "during the test, lanes that are not locked or have errors"),
        ),
    ),
    _counter("round_trip", 0x18, 16, "flit times that training measured (T12); saturates"),
    _counter("crc_errors", 0x20, 16, "as the port"),
    _counter("replays", 0x24, 16, "as the port"),
    _counter("recoveries", 0x28, 16, "as the port"),
    _counter("peer_resets", 0x2C, 16, "as the port"),
    _counter("oversize_packets", 0x30, 16, "as the port"),
    _counter("tx_flits", 0x40, 32, "packet flits sent, replays included; wraps"),
    _counter("tx_idles", 0x44, 32, "idles and marks sent; wraps"),
    _counter("rx_flits", 0x48, 32, "packet flits received while framed, repeats included; wraps"),
    _counter("rx_idles", 0x4C, 32, "idles and marks received, less those that F6 drops; wraps"),
    Register(
        "skew",
        0x60,
        Access.READ,
        (Field("bits", 0, 16, "signed: how much later than lane 0 lane *n* arrives", signed=True),),
        MAX_LANES,
    ),
    _counter("prbs_errors", 0x80, 16, "wrong bits on lane *n* in this test; saturates", MAX_LANES),
)
