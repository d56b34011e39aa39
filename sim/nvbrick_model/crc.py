"""The 25-bit CRC (C2).

The register is kept reflected, so its bit 0 is the coefficient of x^24 and it drops into a header
as it is. A whole codeword, CRC included, then leaves the register at 0.
"""

from functools import lru_cache

from .bits import FLIT_BYTES, check_width, ones

CRC_BITS = 25
POLYNOMIAL = 0x172313B  # without its x^25 term
PRESET = ones(CRC_BITS)

_REFLECTED_POLYNOMIAL = int(f"{POLYNOMIAL:0{CRC_BITS}b}"[::-1], 2)


def _shift(register: int, times: int) -> int:
    for _ in range(times):
        register = register >> 1 ^ (_REFLECTED_POLYNOMIAL if register & 1 else 0)
    return register


_BYTE_TABLE = [_shift(byte, 8) for byte in range(256)]


def _absorb_bytes(register: int, data: bytes) -> int:
    for byte in data:
        register = _BYTE_TABLE[register & 0xFF ^ byte] ^ register >> 8
    return register


@lru_cache(maxsize=1024)  # idles repeat, and a monitor sees each flit at both ends
def absorb_flit(register: int, flit: int) -> int:
    """The register after one more flit."""
    return _absorb_bytes(register, flit.to_bytes(FLIT_BYTES, "little"))


def crc25(data: int, bits: int, register: int = PRESET) -> int:
    """The CRC of the `bits` bits of `data`, bit 0 first. Pass `register` to continue a codeword."""
    if bits < 0:
        raise ValueError(f"bits must be 0 or more, not {bits}")
    check_width("data", data, bits)
    whole_bytes, odd_bits = divmod(bits, 8)
    octets = data.to_bytes(whole_bytes + 1, "little")
    return _shift(_absorb_bytes(register, octets[:-1]) ^ octets[-1], odd_bits)
