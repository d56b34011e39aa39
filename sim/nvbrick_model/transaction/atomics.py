"""What an ATOMIC computes, and where its operands are (X6)."""

from ..bits import FLIT_BYTES, check_width, ones
from .fields import Kind, Operation
from .messages import Request

ATOMIC_SIZES = (2, 3)


def atomic_result(operation: Operation | int, size: int, m: int, v: int, s: int = 0) -> int:
    """What memory holds afterwards. `size` is 2 or 3 as in a request, and values are unsigned."""
    bits = _bits(size, m=m, v=v, s=s)
    sign = 1 << bits - 1  # inverting it puts signed values in unsigned order
    return {
        Operation.ADD: (m + v) & ones(bits),
        Operation.CLEAR: m & ~v,
        Operation.XOR: m ^ v,
        Operation.OR: m | v,
        Operation.SMAX: max(m ^ sign, v ^ sign) ^ sign,
        Operation.SMIN: min(m ^ sign, v ^ sign) ^ sign,
        Operation.UMAX: max(m, v),
        Operation.UMIN: min(m, v),
        Operation.EXCHANGE: v,
        Operation.COMPARE_SWAP: s if m == v else m,
        Operation.AND: m & v,
    }[Operation(operation)]


def atomic_request(
    address: int, operation: Operation, v: int, s: int = 0, *, size: int = 2, source: int = 0
) -> Request:
    _bits(size, v=v, s=s)
    if address % (1 << size):
        raise ValueError(f"address must be a multiple of {1 << size}, not {address:#x}")
    v_shift, s_shift = _shifts(address, size)
    flit = v << v_shift | s << s_shift
    return Request(Kind.ATOMIC, address, size, data=(flit,), operation=operation, source=source)


def atomic_operands(request: Request) -> tuple[int, int]:
    """*v* and *s*."""
    v_shift, s_shift = _shifts(request.address, request.size)
    mask = ones(8 << request.size)
    return request.data[0] >> v_shift & mask, request.data[0] >> s_shift & mask


def _shifts(address: int, size: int) -> tuple[int, int]:
    offset = address % FLIT_BYTES
    return 8 * offset, 8 * (offset ^ 1 << size)


def _bits(size: int, **values: int) -> int:
    if size not in ATOMIC_SIZES:
        raise ValueError(f"size must be 2 or 3, for 4 or 8 bytes, not {size}")
    for name, value in values.items():
        check_width(name, value, 8 << size)
    return 8 << size
