import subprocess
from pathlib import Path

from nvbrick.bringup import REGISTERS
from nvbrick_tools.eda.toolchain import cxx

ROOT = Path(__file__).parents[3]


def test_the_page_is_current(nvbrick):
    page = (ROOT / "docs/reference/registers.md").read_text()
    assert nvbrick("registers", "--format", "markdown").stdout == page


def test_the_header_compiles_as_c(nvbrick, tmp_path):
    assert nvbrick("registers", "-o", "nvbrick.h").returncode == 0
    (tmp_path / "driver.c").write_text(
        '#include "nvbrick.h"\n'
        '_Static_assert(NVBRICK_PRBS_ERRORS(1 + 2) == 0x8C && NVBRICK_STATUS == 4, "");\n'
        '_Static_assert(NVBRICK_PRBS_BAD_MASK >> NVBRICK_PRBS_BAD_SHIFT == 0xFF, "");\n'
    )
    flags = ["-x", "c", "-std=c11", "-Wall", "-Werror", "-pedantic", "-fsyntax-only"]
    subprocess.run([cxx(), *flags, "driver.c"], cwd=tmp_path, check=True)


def test_no_two_fields_overlap():
    bits = [
        (register.address + 4 * copy, field.offset + bit)
        for register in REGISTERS
        for copy in range(register.count)
        for field in register.fields
        for bit in range(field.width)
    ]
    assert len(set(bits)) == len(bits)
    assert all(address < 256 and bit < 32 for address, bit in bits)
