"""Export of the hardware as self-contained Verilog-2005."""

from .constraints import constraints
from .convert import convert
from .endpoint import ENDPOINT_NAME, endpoint_verilog
from .exported import Declaration, Verilog
from .fabric import node_verilog, switch_verilog
from .link import DEFAULT_NAME, link_verilog
from .ports import ModulePort

__all__ = [
    "DEFAULT_NAME",
    "ENDPOINT_NAME",
    "Declaration",
    "ModulePort",
    "Verilog",
    "constraints",
    "convert",
    "endpoint_verilog",
    "link_verilog",
    "node_verilog",
    "switch_verilog",
]
