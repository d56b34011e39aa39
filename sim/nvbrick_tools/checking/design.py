"""A user's Verilog as one text, with the ports that the simulator finds in it."""

import json
import os
import re
import subprocess
from codecs import BOM_UTF8
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from nvbrick_cocotb.options import Options

from ..eda.cache import cached_folder
from ..eda.simulation import SIMULATORS
from ..eda.toolchain import find
from ..errors import ToolError
from ..userio.files import real_path, snapshot
from .sources import Sources

MAX_SOURCE_BYTES = 256 << 20
# Lint is the user's business, and delays have no meaning to a check of cycles.
LENIENT = {"icarus": [], "verilator": ["-Wno-fatal", "-Wno-lint", "-Wno-style", "--no-timing"]}
FLAT, MACROS, PINS = "nvbrick_flat.sv", "nvbrick_macros.sv", "pins.json"


class Pin(NamedTuple):
    direction: str
    width: int


@dataclass(frozen=True)
class Design:
    top: str
    verilog: str
    """Preprocessed, so that it changes, and with it the cached build, when an include does."""
    pins: dict[str, Pin]
    parameters: dict[str, str]
    options: Options
    """As stated at the heads of any files from `nvbrick verilog`."""


def read_design(sources: Sources, top: str, simulator: str, flags: Sequence[str] = ()) -> Design:
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_$]*", top):
        raise ToolError(f"--top needs the name of a module, not {top!r}")
    with TemporaryDirectory(prefix="nvbrick-") as scratch:
        compiler = _Compiler(Path(scratch), sources, top, simulator, flags)
        verilog = compiler.preprocess()
        texts = ((Path(scratch) / name).read_text("latin-1") for name in compiler.files)
        options = Options.from_banners("".join(texts))

        def fill(folder: Path) -> None:
            (folder / PINS).write_text(json.dumps(compiler.pins()))

        inputs = [verilog, top, repr(sources.parameters), *flags, simulator, compiler.version]
        found = json.loads((cached_folder("ports", inputs, fill, user=fill) / PINS).read_text())
    pins = {name: Pin(*pin) for name, pin in found.items()}
    return Design(top, verilog, pins, sources.parameters, options)


class _Compiler:
    """Sees the user's files under plain names, because both simulators interpret odd ones."""

    def __init__(
        self, folder: Path, sources: Sources, top: str, simulator: str, flags: Sequence[str]
    ) -> None:
        self._sources, self._flags = sources, flags
        self._folder, self._top, self._simulator = folder, top, simulator
        self._real_names: dict[str, str] = {}
        # In a file, a macro's text is safe from the shell that Icarus runs its preprocessor in.
        macros = (f"`define {name} {value}\n" for name, value in sources.defines.items())
        (folder / MACROS).write_bytes(os.fsencode("".join(macros)))
        self.files = [MACROS]
        self._includes: list[str] = []
        for index, source in enumerate({real_path(path): path for path in sources.files}.values()):
            copy = folder / f"nvbrick_source_{index}.sv"
            snapshot(source, copy, MAX_SOURCE_BYTES)
            copy.write_bytes(copy.read_bytes().removeprefix(BOM_UTF8) + b"\n")
            self.files.append(copy.name)
            self._real_names[copy.name] = str(source)
        beside = (source.parent for source in sources.files)
        for index, parent in enumerate(dict.fromkeys([*sources.includes, *beside, Path()])):
            link = folder / f"nvbrick_folder_{index}"
            link.symlink_to(parent.absolute())
            self._includes.append(f"-I{link.name}")
            self._real_names[f"{link.name}/"] = f"{parent}/"
        self._tool = find(SIMULATORS[simulator])
        self.version = self._tool.version

    def preprocess(self) -> str:
        flat = self._folder / FLAT
        if self._simulator == "icarus":
            self._run(["-E", "-o", FLAT, *self.files])
            text = flat.read_bytes()
        else:
            text = self._run(["-E", *self.files])
        # Only comments and strings can hold other bytes, and any locale can write these.
        verilog = text.replace(BOM_UTF8, b"").decode("ascii", "replace").replace("\ufffd", "?")
        flat.write_text(verilog := verilog.replace("\r\n", "\n"))
        return verilog

    def pins(self) -> dict[str, Pin]:
        settings = [f"{name}={value}" for name, value in self._sources.parameters.items()]
        if self._simulator == "verilator":
            names = ["--top-module", self._top, "--prefix", "Vtop", "-Mdir", "."]
            self._run(["--cc", *names, *(f"-G{setting}" for setting in settings), FLAT])
            return _verilator_pins((self._folder / "Vtop.h").read_text())
        command = ["-s", self._top, "-o", "top.vvp", *(f"-P{self._top}.{it}" for it in settings)]
        try:
            self._run([*command, FLAT])
        except ToolError:
            # Icarus keeps no line numbers in preprocessed text, so the files tell the error better.
            self._run([*command, *self.files])
            raise
        return _icarus_pins((self._folder / "top.vvp").read_text(errors="replace"), self._top)

    def _run(self, arguments: Sequence[str]) -> bytes:
        if self._simulator == "icarus":
            command = ["iverilog", "-g2012", "-grelative-include"]
        else:
            command = ["verilator", "--relative-includes", *LENIENT["verilator"]]
        result = subprocess.run(
            [*command, *self._flags, *self._includes, *arguments],
            cwd=self._folder,
            env=self._tool.environment(),
            capture_output=True,
            check=False,
        )
        log = result.stderr.decode(errors="replace")
        # Icarus can miss an include or a parameter, and still succeed.
        if result.returncode or re.search(r"(Include file|parameter) .* not found", log):
            raise ToolError(self._explain(log))
        return result.stdout

    def _explain(self, log: str) -> str:
        if re.search(r"Unable to find the root module|--top-module .* was not found", log):
            return f"the sources have no module named {self._top}"
        unknown = r"parameter `?(\w+)`? not found|not found in the design: (\w+)"
        found = re.search(unknown, log)
        if found and (name := found[1] or found[2]) in self._sources.parameters:
            return f"-G {name}: {self._top} has no such parameter"
        lines = log.strip().splitlines() or ["no output"]
        cause = next((n for n in lines if re.search(r"(?i)\berror\b|sorry|not found", n)), lines[0])
        cause = re.sub(
            r"nvbrick_source_\d+\.sv|nvbrick_folder_\d+/",
            lambda name: self._real_names.get(name[0], name[0]),
            cause.replace("./nvbrick_", "nvbrick_"),
        )
        return f"the sources do not compile on {self._simulator}: {cause.strip()}"


def _icarus_pins(program: str, top: str) -> dict[str, Pin]:
    # Only a root's scope ends with no parent.
    name = re.escape(top)
    scope = re.search(rf'\.scope module, "{name}" "{name}" \d+ \d+;\n((?: .*\n)*)', program)
    found = re.findall(r'\.port_info \d+ /(\w+) (\d+) "(.*)";', scope[1] if scope else "")
    return {name: Pin(direction.lower(), int(width)) for direction, width, name in found}


def _verilator_pins(header: str) -> dict[str, Pin]:
    directions = {"IN": "input", "OUT": "output", "INOUT": "inout"}
    pins = {}
    pattern = r"VL_(INOUT|IN|OUT)\w*\(&(?:__SYM__)?(\w+),(-?\d+),(-?\d+)"
    for direction, mangled, high, low in re.findall(pattern, header):
        name = re.sub(r"__0([0-9a-fA-F]{2})", lambda code: chr(int(code[1], 16)), mangled)
        pins[name] = Pin(directions[direction], abs(int(high) - int(low)) + 1)
    return pins
