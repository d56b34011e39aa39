"""Building and loading the C++ engine, which is the same for every design."""

import ctypes
from functools import cache
from importlib.resources import files
from pathlib import Path

from ..cache import cached_folder
from ..toolchain import VERILATOR, cxx, find, require_compiler
from .shared import c_header

SOURCES = ("engine.cpp", "cable.hpp", "end.hpp", "random.hpp", "scoreboard.hpp")
FLAGS = ("-std=c++17", "-O2", "-Wall", "-fPIC", "-shared")


@cache
def load_engine() -> ctypes.CDLL:
    sources = {name: files(__package__).joinpath(name).read_text() for name in SOURCES}
    sources["shared.hpp"] = c_header()

    def build(folder: Path) -> None:
        require_compiler()
        for name, text in sources.items():
            (folder / name).write_text(text)
        find(VERILATOR).run([cxx(), *FLAGS, "engine.cpp", "-o", "engine.so"], folder)

    folder = cached_folder("engine", [*sources.values(), *FLAGS], build)
    engine = ctypes.CDLL(str(folder / "engine.so"))
    engine.bench_create.restype = ctypes.c_void_p
    engine.bench_failure.restype = ctypes.c_char_p
    engine.bench_outstanding.restype = ctypes.c_int64
    engine.bench_add_end.restype = engine.bench_run.restype = ctypes.c_bool
    return engine
