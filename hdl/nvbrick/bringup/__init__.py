"""Optional tools for bringing a link up on a board: registers, loopback and a PRBS test."""

from .documents import c_header, markdown
from .prbs import PrbsChecker
from .register_file import REGISTER_BUS, RegisterFile
from .register_map import REGISTERS
from .tools import BringUp

__all__ = [
    "REGISTERS",
    "REGISTER_BUS",
    "BringUp",
    "PrbsChecker",
    "RegisterFile",
    "c_header",
    "markdown",
]
