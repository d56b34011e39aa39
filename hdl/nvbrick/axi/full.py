"""AXI4, as five streams. A Verilog port is named for its channel and its field: `awaddr`."""

from amaranth import Cat, Value
from amaranth.lib import data, enum, stream, wiring
from amaranth.lib.wiring import In, Out

ADDRESS_BITS = 48
DATA_BITS = 128
ID_BITS = 4


class Status(enum.IntEnum, shape=2):  # type: ignore[call-arg]
    """The codes of `resp`. The worse of two is their OR."""

    OKAY = 0
    SLVERR = 2
    DECERR = 3


def as_status(code: Value) -> Value:
    """Reads 1, which is EXOKAY, as OKAY."""
    return Cat(code.all(), code[1])


class Burst(enum.IntEnum, shape=2):  # type: ignore[call-arg]
    FIXED = 0
    INCR = 1
    WRAP = 2


COMMAND = data.StructLayout(
    {
        "id": ID_BITS,
        "addr": ADDRESS_BITS,
        "len": 8,
        "size": 3,
        "burst": 2,
        "lock": 1,
        "cache": 4,
        "prot": 3,
    }
)
WRITE_BEAT = data.StructLayout({"data": DATA_BITS, "strb": DATA_BITS // 8, "last": 1})
WRITE_RESPONSE = data.StructLayout({"id": ID_BITS, "resp": 2})
READ_BEAT = data.StructLayout({"id": ID_BITS, "data": DATA_BITS, "resp": 2, "last": 1})


def _manager(write_command: data.StructLayout) -> wiring.Signature:
    return wiring.Signature(
        {
            "aw": Out(stream.Signature(write_command)),
            "w": Out(stream.Signature(WRITE_BEAT)),
            "b": In(stream.Signature(WRITE_RESPONSE)),
            "ar": Out(stream.Signature(COMMAND)),
            "r": In(stream.Signature(READ_BEAT)),
        }
    )


AXI4 = _manager(COMMAND)
# With AXI5's `awatop`.
AXI4_WITH_ATOMICS = _manager(data.StructLayout(COMMAND.members | {"atop": 6}))
