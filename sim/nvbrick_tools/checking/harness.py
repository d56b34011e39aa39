"""A top level that gives a user's design the documented port names."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from nvbrick_cocotb.conformance.ports import Kind, Ports, documented_ports, recognise
from nvbrick_model.bits import FLIT_BITS

from ..errors import ToolError
from .design import Design

HARNESS_TOP = "nvbrick_check"
# Documented, so it may be renamed, but no case looks at it.
UNCHECKED = "phy_loopback"
MOST_LISTED = 8


@dataclass(frozen=True)
class Harness:
    design: Design
    documented: Ports
    ports: dict[str, str]
    """The design's name for each documented port that the suite may use."""
    tied: dict[str, int]
    """The value of each other input."""

    @property
    def absent_outputs(self) -> list[str]:
        outputs = (name for name, port in self.documented.items() if port.direction == "output")
        return [name for name in outputs if name not in self.ports]

    @property
    def tie_values(self) -> dict[str, int]:
        """By the inputs of the top level. They are set as a case runs, so one build serves all."""
        return {f"tie_{place}": value for place, value in enumerate(self.tied.values())}

    def verilog(self, reset_level: int) -> str:
        design = self.design
        outer = {actual: name for name, actual in self.ports.items()}
        outer |= dict(zip(self.tied, self.tie_values, strict=True))
        declarations = []
        for actual, name in outer.items():
            direction, width = design.pins[actual]
            declarations.append(f"  {direction} wire {f'[{width - 1}:0] ' * (width > 1)}{name}")
        if reset_level == 0:
            outer[self.ports["rst"]] = "!rst"
        # As escaped identifiers, the user's names cannot be read as anything else.
        connections = [f"    .\\{name} ({outer.get(name, '')})" for name in design.pins]
        settings = ", ".join(f".{name}({value})" for name, value in design.parameters.items())
        return "\n".join(
            [
                design.verilog,
                "`timescale 1ns / 1ps",
                f"module {HARNESS_TOP}(",
                ",\n".join(declarations),
                f");\n  \\{design.top} {f'#({settings}) ' * bool(settings)}dut(",
                ",\n".join(connections),
                "  );\nendmodule\n",
            ]
        )


def make_harness(
    design: Design, renamed: Mapping[str, str], ties: Mapping[str, int], kind: Kind | None = None
) -> Harness:
    top, pins = design.top, design.pins
    for name, actual in renamed.items():
        if actual not in pins:
            raise ToolError(f"--port {name}={actual}: {top} has no port {actual}")
        if list(renamed.values()).count(actual) > 1:
            raise ToolError(f"--port gives {actual} more than one meaning")
    named = {name: name for name in pins if name not in renamed.values()} | {**renamed}
    kind = kind or recognise(named)
    documented = documented_ports(kind, named)
    for name, actual in renamed.items():
        if name not in documented and not name.endswith(UNCHECKED):
            raise ToolError(
                f"--port {name}={actual}: {name} is not a documented port of {kind.value}"
            )
    ports = {name: named[name] for name in documented if name in named and named[name] not in ties}
    _check_ties(design, ties, [named.get(n, "") for n, port in documented.items() if port.required])
    _check_ports(design, kind, documented, ports)
    inputs = (name for name, pin in pins.items() if pin.direction == "input")
    tied = {name: ties.get(name, 0) for name in inputs if name not in ports.values()}
    return Harness(design, documented, ports, tied)


def _check_ties(design: Design, ties: Mapping[str, int], required: list[str]) -> None:
    for name, value in ties.items():
        pin = design.pins.get(name)
        if not pin or pin.direction != "input":
            raise ToolError(f"--tie {name}: {design.top} has no input {name}")
        if name in required:
            raise ToolError(f"--tie {name}: the suite has to drive that port")
        if value >> pin.width:
            raise ToolError(f"--tie {name}: {value} does not fit its width of {pin.width}")


def _check_ports(design: Design, kind: Kind, documented: Ports, ports: Mapping[str, str]) -> None:
    top = design.top
    if missing := [
        name for name, port in documented.items() if port.required and name not in ports
    ]:
        more = len(missing) - MOST_LISTED
        raise ToolError(
            f"{top} lacks the port{'s' * (len(missing) > 1)} {', '.join(missing[:MOST_LISTED])}"
            f"{f' and {more} more' * (more > 0)}; it was taken for {kind.value}, and if a port has"
            f" another name, add --port {missing[0]}=NAME"
        )
    for name, actual in ports.items():
        wanted, pin = documented[name], design.pins[actual]
        if pin.direction != wanted.direction or not wanted.allows(pin.width):
            raise ToolError(
                f"{top}'s port {actual} is an {pin.direction} of width {pin.width}, but {name} must"
                f" be an {wanted.direction} of width {wanted.widths}"
            )
    widths = {name: design.pins[actual].width for name, actual in ports.items()}

    def mismatch(name: str, other: str) -> ToolError:
        return ToolError(
            f"{top}'s port {ports[name]} has {widths[name]} bits, which does not go with the"
            f" {widths[other]} of {ports[other]}"
        )

    for name in widths:
        other, factor = re.sub("phy_rx$", "phy_tx", name), 1
        if kind == Kind.FRAMES and name.endswith(("tdata", "tkeep")):
            other, factor = "s_axis_tdata", 8 if name.endswith("tkeep") else 1
        if widths[name] * factor != widths[other]:
            raise mismatch(name, other)
    on_clk = kind == Kind.FRAMES and "tx_clk" not in ports
    if on_clk and widths["phy_tx"] != max(widths["s_axis_tdata"], FLIT_BITS):
        raise mismatch("phy_tx", "s_axis_tdata")
