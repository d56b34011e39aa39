"""The files, include folders, macros and parameters of a design, from options and file lists."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from ..errors import ToolError
from ..userio.files import real_path

MAX_LIST_BYTES = 16 << 20
_IDENTIFIER = r"[A-Za-z_][A-Za-z0-9_$]*"
_COMMENT = r"//[^\r\n]*|#[^\r\n]*|/\*.*?\*/"
# A comment begins only where a word could, since a path may have a # or a // in it.
_WORD = re.compile(
    rf'{_COMMENT}|\\(?=[\r\n])|(?P<word>(?:"[^"\r\n]*"|[^\s"])+)|(?P<stray>")', flags=re.DOTALL
)
_VARIABLE = re.compile(r"\$(?:\{(\w+)\}|\((\w+)\)|(\w+))")
# Every source is compiled as SystemVerilog anyway.
_NEEDLESS = ("-sv", "--sv", "-sverilog", "-g2012")


@dataclass
class Sources:
    files: list[Path] = field(default_factory=list)
    includes: list[Path] = field(default_factory=list)
    defines: dict[str, str] = field(default_factory=dict)
    parameters: dict[str, str] = field(default_factory=dict)
    """As Verilog literals."""
    lists: list[Path] = field(default_factory=list)

    def include(self, folder: Path) -> None:
        if not folder.is_dir():
            raise ToolError(f"the include folder {folder} does not exist")
        self.includes.append(folder)

    def define(self, text: str) -> None:
        name, equals, value = text.partition("=")
        if not re.fullmatch(_IDENTIFIER, name) or re.search(r"[\r\n\0]", value):
            raise ToolError(f"{text!r} is not a macro of the form NAME or NAME=VALUE")
        self.defines[name] = value if equals else "1"

    def set_parameter(self, text: str) -> None:
        name, equals, value = text.partition("=")
        if not re.fullmatch(_IDENTIFIER, name) or not equals:
            raise ToolError(f"{text!r} is not a parameter of the form NAME=VALUE")
        self.parameters[name] = _literal(value)

    def read_list(self, path: Path, beside: bool = False) -> None:
        """With `beside`, its paths are from its own folder. Otherwise they may be."""
        _ListReader(self).read(path, beside, ())


def _literal(value: str) -> str:
    """A number as it stands, and anything else as a string."""
    if re.fullmatch(r"0[xX][0-9a-fA-F]+", value):
        return f"{max(32, int(value, 16).bit_length())}'h{value[2:]}"
    if re.fullmatch(r"-?\d[\d_]*(\.\d+)?([eE][-+]?\d+)?|\d*'[sS]?[bodhBODH][0-9a-fA-F_]+", value):
        return value
    text = value[1:-1] if re.fullmatch(r'".*"', value) else value
    if not re.fullmatch(r"[ -~]*", text) or re.search(r'["\\]', text):
        raise ToolError(f"the parameter value {value!r} is neither a number nor a plain string")
    return f'"{text}"'


class _ListReader:
    def __init__(self, sources: Sources) -> None:
        self._sources = sources
        self._done: set[Path] = set()

    def read(self, path: Path, beside: bool, within: tuple[Path, ...]) -> None:
        real = real_path(path)
        if real in within:
            raise ToolError(f"the file list {path} includes itself")
        if real in self._done:
            return
        self._done.add(real)
        self._sources.lists.append(path)
        with path.open("rb") as file:
            content = file.read(MAX_LIST_BYTES + 1)
        if len(content) > MAX_LIST_BYTES:
            raise ToolError(f"the file list {path} is over the limit of {MAX_LIST_BYTES >> 20} MiB")
        text = content.decode("utf-8-sig", "surrogateescape")
        if "\0" in text:
            raise ToolError(f"the file list {path} is not UTF-8 text")
        words = (found for found in _WORD.finditer(text) if found.lastgroup)
        for found in words:
            try:
                self._take(_expand(found), map(_expand, words), path, beside, (*within, real))
            except _Fault as fault:
                line = len(text[: found.end()].splitlines())
                raise ToolError(f"{path}, line {line}: {fault}") from None

    def _take(
        self, word: str, rest: Iterator[str], path: Path, beside: bool, within: tuple[Path, ...]
    ) -> None:
        sources = self._sources

        def find(name: str) -> Path:
            places = [path.parent / name] if beside else [Path(name), path.parent / name]
            if found := next((place for place in places if os.path.lexists(place)), None):
                return found
            raise _Fault(f"{name} does not exist")

        def argument() -> str:
            if (value := word[2:] or next(rest, None)) is None:
                raise _Fault(f"{word} needs a value")
            return value

        if word.startswith("+incdir+"):
            for folder in filter(None, word.split("+")[2:]):
                sources.include(find(folder))
        elif word.startswith("+define+"):
            for macro in re.findall(r'(?:"[^"]*"|[^+])+', word)[1:]:
                sources.define(macro)
        elif word in ("-f", "-F"):
            self.read(find(argument()), word == "-F", within)
        elif word == "-v":
            sources.files.append(find(argument()))
        elif word.startswith("-I"):
            sources.include(find(argument()))
        elif word.startswith("-D"):
            sources.define(argument())
        elif word.startswith("-G"):
            sources.set_parameter(argument())
        elif word == "-y":
            raise _Fault("-y is not supported; list the library's files instead")
        elif word.startswith(("-", "+")):
            if word not in _NEEDLESS and not word.startswith("+libext+"):
                raise _Fault(f"{word} is no file, folder or macro; pass it with --build-arg={word}")
        else:
            sources.files.append(find(word))


class _Fault(Exception):
    """One that lacks only the place in the list."""


def _expand(found: re.Match[str]) -> str:
    if found["stray"]:
        raise _Fault("a quote is not closed")

    def value(variable: re.Match[str]) -> str:
        if (name := variable[variable.lastindex or 0]) not in os.environ:
            raise _Fault(f"the variable {name} is not set")
        return os.environ[name]

    word = found["word"]
    # The quotes in a macro's value are those of a string.
    if not word.startswith(("+define+", "-D", "-G")):
        word = word.replace('"', "")
    return _VARIABLE.sub(value, word)
