"""Two generated links in one top level, for benches that play the cable between them."""

from .ports import ports_of

PAIR_TOP = "nvbrick_pair"


def pair_verilog(link: str) -> str:
    """`link` unchanged, and a module whose ports are those of two links, prefixed `a_` and `b_`."""
    ports = ports_of(link, "nvbrick_link")
    declarations = [f"{way} {width}{end}_{name}" for end in "ab" for way, width, name in ports]
    instances = [
        f"  nvbrick_link {end}({', '.join(f'.{name}({end}_{name})' for _, _, name in ports)});"
        for end in "ab"
    ]
    header = f"module {PAIR_TOP}(\n  " + ",\n  ".join(declarations) + "\n);"
    return "\n".join([link, header, *instances, "endmodule", ""])
