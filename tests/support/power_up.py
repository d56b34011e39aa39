"""Verilog that powers up unknown, as an ASIC does."""

import re


def without_ram_contents(verilog):
    contents = r"^ *initial begin\n(?: *\S+ ?\[\d+\] = .*;\n)+ *end\n"
    stripped = re.sub(contents, "", verilog, flags=re.MULTILINE)
    assert not re.search(r"^ *initial\b", stripped, flags=re.MULTILINE)
    return stripped


def without_initial_values(verilog):
    """Of registers and of RAMs."""
    stripped, registers = re.subn(r"^( *reg .*?) += \S+;", r"\1;", verilog, flags=re.MULTILINE)
    assert registers
    return without_ram_contents(stripped)
