"""Epoch tags: the tag idle that carries one, and the salt in all other headers (I2, I3)."""

from dataclasses import dataclass

from .bits import ones, pack_fields, unpack_fields
from .flit import Header

TAG_BITS = 32
SALT_BITS = 16
SIGNATURE = 0x34680D71
"""Bits 79:48 of a tag idle."""

_FIELDS = {"tag": TAG_BITS, "echo": SALT_BITS, "signature": 32, "echoes": 1, "reserved": 2}


def salt_of(tag: int) -> int:
    """The bits of a tag that are XORed into `crc`, and that the far end echoes."""
    return tag & ones(SALT_BITS)


@dataclass(frozen=True, slots=True)
class TagIdle:
    """The transaction field of a tag idle."""

    tag: int
    echo: int = 0
    echoes: int = 0
    signature: int = SIGNATURE
    reserved: int = 0

    def __str__(self) -> str:
        echo = f"echo 0x{self.echo:04X}" if self.echoes else "no echo"
        return f"tag 0x{self.tag:08X}, {echo}"

    def pack(self) -> int:
        return pack_fields(self, _FIELDS)

    @staticmethod
    def of(header: Header) -> "TagIdle | None":
        """The fields of a header that has the fixed bits of I2, whatever its CRC."""
        fields = dict(zip(_FIELDS, unpack_fields(header.transaction, _FIELDS), strict=True))
        return TagIdle(**fields) if not header.length and fields["signature"] == SIGNATURE else None
