"""Export of the hardware as self-contained Verilog-2005."""

from .convert import Port, convert
from .link import DEFAULT_NAME, link_verilog

__all__ = ["DEFAULT_NAME", "Port", "convert", "link_verilog"]
