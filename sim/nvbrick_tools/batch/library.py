"""Any Verilog module as a shared library, compiled once and instantiated many times."""

import ctypes
import os
import platform
import re
import sys
import weakref
from importlib.resources import files
from pathlib import Path

from ..eda.cache import cached_folder
from ..eda.toolchain import VERILATOR, find
from ..eda.verilator import RECIPE, Model

# Without initial values in the source, registers start from the instance's seed.
FLAGS = (
    # This pass would undo the form in which the CRC's rows are one masked parity each.
    "-fno-dfg",
    *(("-CFLAGS", "-mpopcnt") if platform.machine() == "x86_64" else ()),
    *("--x-initial", "unique", "--x-assign", "fast"),
    *("-CFLAGS", "-fPIC -fvisibility=hidden", "-LDFLAGS", "-shared"),
)


def _sharing_rules(verilog: str) -> str:
    """Lines for a configuration file, which go with the flag -fno-table.

    Verilator repeats a module's code for each instance, unless all copies come out the same. They
    do if the module is not inlined, its inputs are kept, and it has no look-up tables. Only an
    export says which modules are repeated; other text builds without rules, and more slowly.
    """
    rules = []
    for module, ports in getattr(verilog, "shared", {}).items():
        inputs = {port.name for port in ports if port.direction == "input"} - {"clk"}
        rules.append(f'no_inline -module "{module}"')
        rules += [f'public_flat_rd -module "{module}" -var "{name}"' for name in sorted(inputs)]
    return "".join(f"{rule}\n" for rule in rules)


class Library:
    def __init__(self, verilog: str, top: str, *, coverage: bool = False) -> None:
        flags, sources = [*FLAGS], {"module.v": verilog}
        if coverage:
            flags += ["--coverage-line", "--coverage-toggle", "--coverage-user"]
        if rules := _sharing_rules(verilog):
            flags.append("-fno-table")
            sources = {"sharing.vlt": f"`verilator_config\n{rules}", **sources}
        # With a counter on every bit, optimising would take longer than it saves. Code that runs
        # once a cycle is fastest when it is smallest, but code that instances share is not.
        optimisation = "-O0" if coverage else "-O2" if rules else "-Os"
        main = files(__package__).joinpath("cpp", "module.cpp").read_text()

        def build(folder: Path) -> None:
            print(f"Building {top} for the batch engine", file=sys.stderr)
            model = Model(folder / "work", sources, top, "Vmodule", flags)
            header = (model.work / "Vmodule.h").read_text()
            ports = re.findall(r"VL_(IN|OUT)\w*\(&(\w+),(-?\d+),(-?\d+)", header)
            listing = "".join(
                f"{way}PUT({name}, {abs(int(high) - int(low)) + 1})\n"
                for way, name, high, low in ports
            )
            (model.work / "ports.inc").write_text(listing)
            model.link(main, optimisation, folder / "module.so")

        inputs = [*sources.values(), top, main, *flags, optimisation, RECIPE]
        folder = cached_folder("batch", [*inputs, find(VERILATOR).version], build, user=self)
        self.code = ctypes.CDLL(str(folder / "module.so"))
        self.code.module_create.restype = ctypes.c_void_p
        self.code.module_port.restype = ctypes.c_void_p


class Instance:
    """One copy of a module. Between runs, its ports go by name: `instance["rst"] = 1`."""

    def __init__(self, library: Library, seed: int = 1) -> None:
        self.code = library.code
        self.handle = ctypes.c_void_p(self.code.module_create(seed % 0x7FFFFFFF + 1))
        weakref.finalize(self, self.code.module_destroy, self.handle)

    def write_coverage(self, file: Path) -> None:
        """In Verilator's format. The library must have been built for it."""
        self.code.module_write_coverage(self.handle, os.fsencode(file))

    def _port(self, name: str) -> tuple[int, int]:
        """Its address, and its size in bytes."""
        bits = ctypes.c_int()
        address = self.code.module_port(self.handle, name.encode(), ctypes.byref(bits))
        if not address:
            raise KeyError(f"the module has no port {name}")
        return address, (bits.value + 7) // 8

    def __getitem__(self, name: str) -> int:
        return int.from_bytes(ctypes.string_at(*self._port(name)), "little")

    def __setitem__(self, name: str, value: int) -> None:
        address, size = self._port(name)
        ctypes.memmove(address, value.to_bytes(size, "little"), size)
