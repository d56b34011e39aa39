"""Export of the hardware as self-contained Verilog-2005."""

from .convert import Port, convert
from .link import link_verilog

__all__ = ["Port", "convert", "link_verilog"]
