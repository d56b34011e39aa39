"""Two generated modules in one top level, for benches that play the cable between them."""

from nvbrick.verilog import Verilog

PAIR_TOP = "nvbrick_pair"


def pair_verilog(end: Verilog) -> Verilog:
    """`end` unchanged, and a top whose ports are those of two copies, prefixed `a_` and `b_`."""
    ports = tuple(port._replace(name=f"{side}_{port.name}") for side in "ab" for port in end.ports)
    declarations = [f"{port.direction} {port.bits}{port.name}" for port in ports]
    instances = [
        f"  {end.top} {side}({', '.join(f'.{p.name}({side}_{p.name})' for p in end.ports)});"
        for side in "ab"
    ]
    header = f"module {PAIR_TOP}(\n  " + ",\n  ".join(declarations) + "\n);"
    text = "\n".join([end, header, *instances, "endmodule", ""])
    return Verilog(text, PAIR_TOP, ports, {**end.shared, end.top: end.ports})
