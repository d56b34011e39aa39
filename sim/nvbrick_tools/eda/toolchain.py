"""Finding the open tools: on PATH when recent enough, and otherwise from conda-forge."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from ..errors import ToolError
from .cache import cached_folder, is_plain


@dataclass(frozen=True)
class Tool:
    title: str
    programs: tuple[str, ...]
    version_option: str
    oldest: str
    packages: tuple[str, ...]


ICARUS = Tool("Icarus Verilog", ("iverilog", "vvp"), "-V", "11.0", ("iverilog=13_0",))
# cocotb sets the oldest version. Verilator's FST writer needs the two compression libraries.
VERILATOR = Tool(
    "Verilator", ("verilator",), "--version", "5.036", ("verilator=5.052", "lz4-c", "zlib")
)
# Proofs need ABC as a program of its own, which the Yosys on PyPI lacks.
YOSYS = Tool("Yosys", ("yosys", "yosys-abc"), "-V", "0.50", ("yosys=0.69",))


@dataclass(frozen=True)
class Installation:
    folder: Path
    """Holds the programs."""
    version: str
    prefix: Path | None = None
    """The conda environment, if we made one."""

    def environment(self) -> dict[str, str]:
        """The variables under which to run the tool."""
        variables = dict(os.environ)
        path = variables.get("PATH", os.defpath)
        if self.prefix:
            # These would lead back to the Verilator that was too old.
            for name in ("VERILATOR_ROOT", "VERILATOR_BIN"):
                variables.pop(name, None)
            # Verilator's scripts need a Perl and a Python. Ours must not hide the user's.
            fallbacks = [str(self.prefix / "bin"), str(Path(sys.executable).parent)]
            path = os.pathsep.join([str(self.folder), path, *fallbacks])
        for name in ("TMPDIR", "TMP", "TEMP"):
            if not is_plain(variables.get(name, "")):
                variables[name] = "."
        compiler = cxx()
        return {**variables, "PATH": path, "MAKEFLAGS": f"CXX={compiler} LINK={compiler} AR=ar"}

    def run(self, command: Sequence[str | Path], folder: Path) -> str:
        """The output of a command that has to succeed."""
        result = subprocess.run(
            command,
            cwd=folder,
            env=self.environment(),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            errors="replace",
            check=False,
        )
        if result.returncode:
            log = folder / "failure.log"
            log.write_text(result.stdout)
            raise ToolError(f"{command[0]} failed: {first_error(result.stdout)} (see {log})")
        return result.stdout


def first_error(log: str) -> str:
    lines = log.strip().splitlines() or ["no output"]
    # make marks its errors with stars.
    return next(
        (line for line in lines if re.search(r"(?i)error|\*\*\* ", line)), lines[-1]
    ).strip()


def cxx() -> str:
    return next((name for name in ("c++", "g++", "clang++") if shutil.which(name)), "c++")


@cache
def compiler_version() -> str:
    return subprocess.run([cxx(), "--version"], capture_output=True, text=True, check=False).stdout


def require_compiler() -> None:
    for program in ("make", cxx()):
        if not shutil.which(program):
            raise ToolError(
                f"Verilator needs {program}, which is not on PATH;"
                " on Debian or Ubuntu run: sudo apt-get install make g++"
            )


@cache
def find(tool: Tool) -> Installation:
    paths = [shutil.which(program) for program in tool.programs]
    if paths[0] and all(paths):
        version = _version(Path(paths[0]), tool)
        if _numbers(version) >= _numbers(tool.oldest):
            return Installation(Path(paths[0]).parent, version)

    root = cached_folder(tool.programs[0], tool.packages, lambda root: _install(tool, root))
    return Installation(root / "bin", tool.packages[0].partition("=")[2], root / "env")


def _version(program: Path, tool: Tool) -> str:
    result = subprocess.run(
        [program, tool.version_option], capture_output=True, text=True, check=False
    )
    found = re.search(r"\d+\.\d+", result.stdout)
    return found[0] if found else "0.0"


def _numbers(version: str) -> list[int]:
    return [int(part) for part in version.split(".")]


def _install(tool: Tool, root: Path) -> None:
    from .conda import install  # slow to import, and needed once

    print(f"Getting {tool.title} from conda-forge into {root}", file=sys.stderr)
    try:
        install(tool.packages, root / "env", root / "downloads")
    except Exception as error:  # rattler's errors share no other base class
        cause = str(error).strip().partition("\n")[0]
        raise ToolError(
            f"{tool.title} {tool.oldest} or later is not on PATH, and conda-forge failed ({cause});"
            f" run: conda create -y -n {tool.programs[0]} -c conda-forge {' '.join(tool.packages)}"
            f" && conda activate {tool.programs[0]}"
        ) from error

    (root / "bin").mkdir()
    for program in tool.programs:
        (root / "bin" / program).symlink_to(root / "env" / "bin" / program)
