"""Users' modules with a link's ports, for `nvbrick check`."""

from nvbrick_cocotb.conformance.ports import Kind, documented_ports

REQUIRED = {name: port for name, port in documented_ports(Kind.LINK, ()).items() if port.required}


def wrapper(link, faults=None, body="", names=None, more_ports=""):
    """Module `mine`: the link with only the required ports, each as `real_<port>` inside.

    `faults` gives what drives a port in place of its other side, and `names` renames ports.
    """
    faults, names = faults or {}, names or {}
    ports, lines, pins = [], [], []
    for port in link.ports:
        name, direction, bits = port.name, port.direction, port.bits
        if name not in REQUIRED and not name.endswith("tkeep"):
            pins.append(f".{name}({'unused' if direction == 'input' else ''})")
            continue
        outer, inner = names.get(name, name), f"real_{name}"
        ports.append(f"{direction} {bits}{outer}")
        target, source = (inner, outer) if direction == "input" else (outer, inner)
        lines.append(f"assign {target} = {faults.get(name, source)};")
        lines.insert(0, f"wire {bits}{inner};")
        pins.append(f".{name}({inner})")
    return "\n".join(
        [
            f"module mine({', '.join(ports)}, input unused{more_ports});",
            *lines[: len(ports)],
            body,
            *lines[len(ports) :],
            f"nvbrick_link link({', '.join(pins)});",
            "endmodule\n",
        ]
    )


def stub(body="", more_ports="", parameters=""):
    """Module `mine`, which fails in its first cycle."""
    ports = ", ".join(f"{p.direction} [{p.width - 1}:0] {name}" for name, p in REQUIRED.items())
    return f"module mine {parameters}({ports}{more_ports}); {body} endmodule"
