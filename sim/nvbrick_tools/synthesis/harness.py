"""A register on every port, because place and route times only paths between registers."""

from nvbrick.verilog import Verilog

HARNESS = "nvbrick_harness"
INSTANCE = "link"
CLOCKS = ("clk", "rx_clk")


def harness_verilog(verilog: Verilog) -> str:
    two_clocks = any(port.name == "rx_clk" for port in verilog.ports)
    declarations, registers, connections = [], [], []
    for port in verilog.ports:
        name, bits = port.name, port.bits
        clock = "rx_clk" if name == "phy_rx" and two_clocks else "clk"
        inner = name if name in CLOCKS else f"inner_{name}"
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
