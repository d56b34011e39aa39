"""Building and loading the C++ engine, which is the same for every design."""

import ctypes
from functools import cache
from importlib.resources import files
from pathlib import Path

from ..eda.cache import cached_folder
from ..eda.toolchain import VERILATOR, cxx, find, require_compiler
from .shared import c_header

UNITS = ("engine.cpp", "machine.cpp")
CONSTRUCTORS = (
    "bench_create",
    "machine_create",
    "machine_link",
    "machine_add_store",
    "machine_add_subordinate",
    "machine_add_manager",
    "machine_add_copier",
)
FLAGS = ("-std=c++17", "-O2", "-Wall", "-fPIC", "-shared")


@cache
def load_engine() -> ctypes.CDLL:
    sources = {
        file.name: file.read_text()
        for file in sorted((files(__package__) / "cpp").iterdir(), key=lambda file: file.name)
        if file.name in UNITS or file.name.endswith(".hpp")
    }
    sources["shared.hpp"] = c_header()

    def build(folder: Path) -> None:
        require_compiler()
        for name, text in sources.items():
            (folder / name).write_text(text)
        find(VERILATOR).run([cxx(), *FLAGS, *UNITS, "-o", "engine.so"], folder)

    folder = cached_folder("engine", [*sources.values(), *FLAGS], build)
    engine = ctypes.CDLL(str(folder / "engine.so"))
    for name in CONSTRUCTORS:
        getattr(engine, name).restype = ctypes.c_void_p
    engine.machine_run.restype = ctypes.c_bool
    engine.bench_failure.restype = engine.machine_failure.restype = ctypes.c_char_p
    engine.bench_outstanding.restype = ctypes.c_int64
    engine.bench_add_end.restype = engine.bench_run.restype = ctypes.c_bool
    return engine
