"""Finds the machine that a user names."""

import re
import sys
from dataclasses import replace
from difflib import get_close_matches
from os import PathLike
from pathlib import Path

from ..errors import ToolError
from .catalogue import BUILT_INS, built_in_name
from .generations import GENERATIONS, Generation
from .machine import Topology
from .toml_file import read_toml

MAX_FILE_BYTES = 2 << 20
_TOML_KEY = re.compile(r"^[ \t]*(format|generation|gpus|links)[ \t]*=", re.MULTILINE)


def load(
    name_or_file: str | PathLike[str],
    *,
    generation: int | None = None,
    switched: bool | None = None,
) -> Topology:
    """A built-in machine, or else a file in either format. `-` is standard input."""
    if generation is not None and generation not in GENERATIONS:
        raise ToolError(f"there is no generation {generation}, only 1 to {max(GENERATIONS)}")
    chosen = GENERATIONS[generation] if generation else None
    name = built_in_name(name_or_file) if isinstance(name_or_file, str) else None
    piped, file = name_or_file == "-", Path(name_or_file)
    if not (name or piped or (name_or_file and file.exists())):
        nearest = get_close_matches(str(name_or_file).lower(), BUILT_INS, n=3)
        hint = f"did you mean {' or '.join(nearest)}?" if nearest else "nvbrick topology lists them"
        raise ToolError(f"{str(name_or_file)!r} is neither a file nor a built-in machine; {hint}")

    source = name or ("standard input" if piped else _printable(str(file)))
    try:
        if name:
            topology = BUILT_INS[name].build(name, chosen)
            if file.is_file():
                note = f"This is the built-in machine, and not the file: write ./{file} for that."
                topology = replace(topology, notes=(note, *topology.notes))
        else:
            topology = _from_file(None if piped else file, chosen, switched)
        if switched not in (None, topology.switched):
            option, has = ("--switched", "no switch") if switched else ("--direct", "switches")
            raise ToolError(f"{option} is for nvidia-smi's output, and this machine has {has}")
    except ToolError as error:
        raise ToolError(f"{source}: {error}") from None
    except OSError as error:
        raise ToolError(f"cannot read {source}: {error.strerror}") from None
    return topology


def _from_file(file: Path | None, generation: Generation | None, switched: bool | None) -> Topology:
    if file:
        with file.open("rb") as reader:
            data = reader.read(MAX_FILE_BYTES + 1)
    else:
        data = sys.stdin.buffer.read(MAX_FILE_BYTES + 1) if sys.stdin else b""
    if len(data) > MAX_FILE_BYTES:
        raise ToolError(f"over the limit of {MAX_FILE_BYTES >> 20} MiB")
    text = data.decode("utf-8-sig", errors="replace")
    if "\0" in text:
        raise ToolError(
            "not UTF-8 text, since it has a NUL; if it is UTF-16, as PowerShell writes, save it as "
            "UTF-8"
        )
    if not text.strip():
        raise ToolError("it is empty")

    name = _printable(file.stem) if file else "stdin"
    if (file and file.suffix.lower() == ".toml") or _TOML_KEY.search(text):
        return read_toml(text, name, generation)
    from .smi import read_smi  # networkx is slow to import

    return read_smi(text, name, generation, switched)


def _printable(text: str) -> str:
    return "".join(letter if letter.isprintable() else "?" for letter in text)
