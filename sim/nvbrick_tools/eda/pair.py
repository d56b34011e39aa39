"""Two generated modules in one top level, for benches that play the cable between them."""

from nvbrick.verilog import Verilog

PAIR_TOP = "nvbrick_pair"


def pair_verilog(end: Verilog, far: Verilog | None = None) -> Verilog:
    """`end` unchanged, and a top whose ports are those of two copies, prefixed `a_` and `b_`.

    `far`, whose modules have other names, takes the place of the second copy.
    """
    sides = {"a": end, "b": far or end}
    ports, instances = [], []
    for side, module in sides.items():
        ports += [port._replace(name=f"{side}_{port.name}") for port in module.ports]
        connections = ", ".join(f".{port.name}({side}_{port.name})" for port in module.ports)
        instances.append(f"  {module.top} {side}({connections});")
    declarations = [f"{port.direction} {port.bits}{port.name}" for port in ports]
    header = f"module {PAIR_TOP}(\n  " + ",\n  ".join(declarations) + "\n);"
    text = "\n".join([*dict.fromkeys(sides.values()), header, *instances, "endmodule", ""])
    shared = {**end.shared, **(far.shared if far else {end.top: end.ports})}
    return Verilog(text, PAIR_TOP, tuple(ports), shared)
