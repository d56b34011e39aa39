"""Optional tools for bringing a link up on a board: registers, loopback and a PRBS test."""

from .axi_lite import AXI_LITE, RegisterFile
from .documents import c_header, markdown
from .prbs import PrbsChecker
from .register_map import REGISTERS
from .tools import BringUp

__all__ = [
    "AXI_LITE",
    "REGISTERS",
    "BringUp",
    "PrbsChecker",
    "RegisterFile",
    "c_header",
    "markdown",
]
