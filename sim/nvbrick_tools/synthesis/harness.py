"""A register on every port, because place and route times only paths between registers."""

import re

from nvbrick.verilog import Verilog

HARNESS = "nvbrick_harness"
INSTANCE = "link"


def harness_verilog(verilog: Verilog) -> str:
    clocks = {port.name for port in verilog.ports if port.name.endswith("clk")}
    declarations, registers, connections = [], [], []
    for port in verilog.ports:
        name, bits = port.name, port.bits
        serdes_clock = re.sub(r"phy_([rt]x)$", r"\1_clk", name)
        clock = serdes_clock if serdes_clock in clocks else "clk"
        inner = name if name in clocks else f"inner_{name}"
        connections.append(f".{name}({inner})")
        if port.direction == "output":
            declarations.append(f"output reg {bits}{name}")
            registers.append(f"wire {bits}{inner}; always @(posedge {clock}) {name} <= {inner};")
        else:
            declarations.append(f"input {bits}{name}")
            if inner != name:
                registers.append(f"reg {bits}{inner}; always @(posedge {clock}) {inner} <= {name};")
    instance = f"{verilog.top} {INSTANCE}({', '.join(connections)});"
    header = f"module {HARNESS}({', '.join(declarations)});"
    return "\n".join([header, *registers, instance, "endmodule", ""])
