"""Area and clock rate on the open flow: Yosys and nextpnr, in the versions that nvbrick pins."""

from .area import Area, area_by_block
from .flow import DEVICES, Netlist, Timing, versions

__all__ = ["DEVICES", "Area", "Netlist", "Timing", "area_by_block", "versions"]
