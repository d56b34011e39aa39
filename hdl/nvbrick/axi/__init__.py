"""The signatures of AXI4 and AXI4-Lite, as a manager sees them."""

from .full import (
    ADDRESS_BITS,
    AXI4,
    AXI4_WITH_ATOMICS,
    COMMAND,
    ID_BITS,
    READ_BEAT,
    WRITE_BEAT,
    WRITE_RESPONSE,
    Burst,
    Status,
    as_status,
)
from .lite import axi_lite

__all__ = [
    "ADDRESS_BITS",
    "AXI4",
    "AXI4_WITH_ATOMICS",
    "COMMAND",
    "ID_BITS",
    "READ_BEAT",
    "WRITE_BEAT",
    "WRITE_RESPONSE",
    "Burst",
    "Status",
    "as_status",
    "axi_lite",
]
