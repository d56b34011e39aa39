"""From Verilog to a program or a library, with far less work than Verilator's own makefile does.

That makefile compiles Verilator's runtime and two precompiled headers for every design, which takes
longer than compiling the link itself. Here the runtime is compiled once for all designs, and a
design's files are joined into a few units, so that the headers are read only a few times.
"""

import os
import re
import shutil
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from .cache import cached_folder
from .toolchain import VERILATOR, compiler_version, find, require_compiler

# The C++ compiler's time grows faster than the length of a function, and short ones run as fast.
_FLAGS = ("--cc", "--exe", "-O3", "--output-split-cfuncs", "500")
# A unit spends a second on headers, which only pays if it has this much code of its own.
UNIT_BYTES = 2 << 20

# Verilator's makefile still supplies the flags. Slow units run once, when a simulation starts.
_MAKEFILE = """\
include {prefix}.mk
slow_%.o: OPT_FAST = -O0
product: $(OBJECTS)
\t$(LINK) $(LDFLAGS) $^ $(LDLIBS) -o $@
"""
# The runtime does not depend on these, so designs with and without waves can share it.
_NO_WAVES = ("VM_TRACE=0", "VM_TRACE_VCD=0", "VM_TRACE_FST=0")
# For the keys of cached builds.
RECIPE = " ".join([*_FLAGS, _MAKEFILE])


class Model:
    """`sources`, which are texts by file name, as the C++ class `prefix` in the folder `work`."""

    def __init__(
        self, work: Path, sources: Mapping[str, str], top: str, prefix: str, flags: Sequence[str]
    ) -> None:
        require_compiler()
        self.work, self._prefix, self._verilator = work, prefix, find(VERILATOR)
        work.mkdir(exist_ok=True)
        for name, text in {**sources, "units.mk": _MAKEFILE.format(prefix=prefix)}.items():
            (work / name).write_text(text)
        # With a dependency file, make would look for the files that `line directives name.
        names = ["--top-module", top, "--prefix", prefix, "-Mdir", ".", "--no-MMD"]
        self._verilator.run(["verilator", *_FLAGS, *names, *flags, *sources], work)

    def link(self, main: str, optimisation: str, product: Path) -> None:
        """Compiles the model with the C++ text `main`, and keeps nothing but the product."""
        (self.work / "main.cpp").write_text(main)
        objects = [
            *self._units("fast", [*self._listed("(?:CLASSES|SUPPORT)_FAST"), "main"]),
            *self._units("slow", self._listed("(?:CLASSES|SUPPORT)_SLOW")),
        ]
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            objects += pool.map(self._runtime_object, self._listed("GLOBAL_(?:FAST|SLOW)"))
        jobs = f"-j{os.cpu_count() or 1}"
        self._make(jobs, f"OBJECTS={' '.join(objects)}", f"OPT_FAST={optimisation}", "product")
        (self.work / "product").rename(product)
        shutil.rmtree(self.work)

    def _make(self, *arguments: str) -> str:
        command = ["make", "--no-print-directory", "-f", "units.mk", *arguments]
        return self._verilator.run(command, self.work)

    def _listed(self, kind: str) -> list[str]:
        """The C++ files, without their suffix, that Verilator lists in the variables VM_<kind>."""
        text = (self.work / f"{self._prefix}_classes.mk").read_text().replace("\\\n", " ")
        return " ".join(re.findall(rf"^VM_{kind} \+=(.*)", text, flags=re.MULTILINE)).split()

    def _units(self, kind: str, names: Sequence[str]) -> list[str]:
        """Shares the files evenly among units, at most one for each core. Names their objects."""
        sizes = {name: (self.work / f"{name}.cpp").stat().st_size for name in names}
        count = min(sum(sizes.values()) // UNIT_BYTES, os.cpu_count() or 1, len(names))
        units: list[list[str]] = [[] for _ in range(max(count, 1))]
        for name in sorted(names, key=sizes.__getitem__, reverse=True):
            min(units, key=lambda unit: sum(sizes[member] for member in unit)).append(name)
        for number, unit in enumerate(units):
            includes = (f'#include "{name}.cpp"\n' for name in names if name in unit)
            (self.work / f"{kind}_{number}.cpp").write_text("".join(includes))
        return [f"{kind}_{number}.o" for number in range(len(units))]

    def _runtime_object(self, name: str) -> str:
        """The path of one compiled file of Verilator's runtime."""
        target = f"{name}.o"

        def build(folder: Path) -> None:
            self._make(*_NO_WAVES, target)
            (self.work / target).rename(folder / target)

        command = self._make(*_NO_WAVES, "--dry-run", target)
        inputs = [command, self._verilator.version, compiler_version()]
        return str(cached_folder("runtime", inputs, build, user=self) / target)
