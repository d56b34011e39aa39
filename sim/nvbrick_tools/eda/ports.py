"""The ports of a generated module, read from its Verilog."""

import re
from typing import NamedTuple


class Port(NamedTuple):
    direction: str
    bits: str
    """Such as "[7:0] ", or empty."""
    name: str


def ports_of(verilog: str, module: str) -> list[Port]:
    body = verilog.partition(f"module {module}(")[2].partition("endmodule")[0]
    declarations = re.findall(r"^ *(input|output) (\[\d+:0\] )?(\w+);", body, flags=re.MULTILINE)
    return [Port(*declaration) for declaration in declarations]
