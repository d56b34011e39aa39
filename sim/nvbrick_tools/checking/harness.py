"""A top level that gives a user's design the documented port names."""

from collections.abc import Mapping

from nvbrick_cocotb.driver import COUNTERS

from ..errors import ToolError
from .design import Design, Pin

HARNESS_TOP = "nvbrick_check"

_IN, _OUT = Pin("input", 1), Pin("output", 1)
REQUIRED = {
    "clk": _IN,
    "rst": _IN,
    "s_axis_tdata": Pin("input", 128),
    "s_axis_tvalid": _IN,
    "s_axis_tlast": _IN,
    "s_axis_tready": _OUT,
    "m_axis_tdata": Pin("output", 128),
    "m_axis_tvalid": _OUT,
    "m_axis_tlast": _OUT,
    "m_axis_tready": _IN,
    "phy_tx": Pin("output", 128),
    "phy_rx": Pin("input", 128),
    "link_up": _OUT,
}
DOCUMENTED = {
    **REQUIRED,
    **dict.fromkeys(("abandon", "phy_restart", "rx_clk"), _IN),
    **dict.fromkeys(("m_axis_tuser", "epoch_ended", "lane_reversed", "version_mismatch"), _OUT),
    **dict.fromkeys(COUNTERS, Pin("output", 16)),
    "lane_polarity": Pin("output", 8),
}
# Documented, so they may be renamed, but no case looks at them.
UNCHECKED = ("lanes_mismatch", "phy_reset_request", "phy_loopback")


def match_ports(design: Design, renamed: Mapping[str, str]) -> dict[str, str]:
    """The design's name for each documented port that it has."""
    top, pins = design.top, design.pins
    if keep := next((name for name in ("s_axis_tkeep", "m_axis_tkeep") if name in pins), None):
        raise ToolError(
            f"{top} has {keep}, as with --frames; only a link of packets can be checked"
        )
    for name, actual in renamed.items():
        if name not in (*DOCUMENTED, *UNCHECKED):
            raise ToolError(f"--port {name}={actual}: {name} is not a documented port")
        if actual not in pins:
            raise ToolError(f"--port {name}={actual}: {top} has no port {actual}")
        if list(renamed.values()).count(actual) > 1:
            raise ToolError(f"--port gives {actual} more than one meaning")
    unclaimed = {name: name for name in pins if name not in renamed.values()}
    ports = {
        name: actual for name, actual in (unclaimed | {**renamed}).items() if name in DOCUMENTED
    }
    if missing := [name for name in REQUIRED if name not in ports]:
        raise ToolError(
            f"{top} lacks the port{'s' * (len(missing) > 1)} {', '.join(missing)};"
            f" if it has another name, add --port {missing[0]}=NAME"
        )
    for name, actual in ports.items():
        wanted, pin = DOCUMENTED[name], pins[actual]
        if name == "lane_polarity":
            wanted = wanted._replace(width=pin.width)
        if pin != wanted:
            raise ToolError(
                f"{top}'s port {actual} is an {pin.direction} of width {pin.width},"
                f" but {name} must be an {wanted.direction} of width {wanted.width}"
            )
    return ports


def tied_inputs(design: Design, ports: Mapping[str, str]) -> list[str]:
    inputs = (name for name, pin in design.pins.items() if pin.direction == "input")
    return [name for name in inputs if name not in ports.values()]


def absent_outputs(ports: Mapping[str, str]) -> list[str]:
    outputs = (name for name, pin in DOCUMENTED.items() if pin.direction == "output")
    return [name for name in outputs if name not in ports]


def harness_verilog(design: Design, ports: Mapping[str, str], reset_level: int) -> str:
    """The design and `HARNESS_TOP`, which ties the design's other inputs to 0."""
    declarations = []
    nets = {
        name: f"{pin.width}'d0" if pin.direction == "input" else ""
        for name, pin in design.pins.items()
    }
    for name, actual in ports.items():
        direction, width = design.pins[actual]
        bits = f"[{width - 1}:0] " if width > 1 else ""
        declarations.append(f"  {direction} wire {bits}{name}")
        nets[actual] = "!rst" if name == "rst" and reset_level == 0 else name
    # As escaped identifiers, the user's names cannot be read as anything else.
    connections = [f"    .\\{name} ({net})" for name, net in nets.items()]
    return "\n".join(
        [
            design.verilog,
            "`timescale 1ns / 1ps",
            f"module {HARNESS_TOP}(",
            ",\n".join(declarations),
            f");\n  \\{design.top} dut(",
            ",\n".join(connections),
            "  );\nendmodule\n",
        ]
    )
