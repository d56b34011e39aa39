"""Two generated modules in one top level, for benches that play the cable between them."""

from .ports import ports_of

PAIR_TOP = "nvbrick_pair"


def pair_verilog(link: str, module: str = "nvbrick_link") -> str:
    """`link` unchanged, and a top whose ports are those of two copies, prefixed `a_` and `b_`."""
    ports = ports_of(link, module)
    declarations = [f"{way} {width}{end}_{name}" for end in "ab" for way, width, name in ports]
    instances = [
        f"  {module} {end}({', '.join(f'.{name}({end}_{name})' for _, _, name in ports)});"
        for end in "ab"
    ]
    header = f"module {PAIR_TOP}(\n  " + ",\n  ".join(declarations) + "\n);"
    return "\n".join([link, header, *instances, "endmodule", ""])
