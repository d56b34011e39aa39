"""Reading a VCD or FST file with pywellen, as a stream."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from decimal import Decimal
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import NamedTuple

import pywellen  # type: ignore[import-untyped]

from ..errors import ToolError
from .vcd_text import copy_with_newlines, has_bare_returns, is_cut_short

Value = int | str
"""A string of bits, if any is X or Z."""


class Signal(NamedTuple):
    name: str
    """With its scopes."""
    bits: int
    key: str
    """The same for all names that the simulator dumped as one net."""


@dataclass(slots=True)
class Moment:
    """A time at which some signal changes. Signals go by their `key`."""

    time: int
    before: dict[str, Value]
    changes: dict[str, Value] = field(default_factory=dict)
    unknown: set[str] = field(default_factory=set)
    """Those that become X or Z, if only until a later change at the same time."""

    def rises(self, signal: Signal) -> bool:
        return self.changes.get(signal.key) == 1 and self.before[signal.key] == 0


class Damaged(ToolError):
    """The file cannot be read to its end."""


class Dump:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._cut_short = False
        if path.exists() and not path.is_file():
            raise ToolError(f"{path} is not a regular file")
        if has_bare_returns(path):
            # The reader would take the whole body for the rest of the header's last line.
            self._folder = TemporaryDirectory()
            path = copy_with_newlines(path, Path(self._folder.name) / "waves.vcd")
        with self._reading():
            self._waves = pywellen.Waveform(str(path), multi_threaded=False, stream_only=True)
            self._variables = {v.full_name: v for v in self._waves.all_vars() if v.bitwidth}
        self.signals = {
            name: Signal(name, variable.bitwidth, str(variable.signal_ref))
            for name, variable in self._variables.items()
        }
        self._cut_short = self._waves.file_format == "VCD" and is_cut_short(path)
        scale = self._waves.timescale
        exponent = scale.unit.to_exponent() if scale else None
        self._tick_ns = None if exponent is None else Decimal(scale.factor).scaleb(exponent + 9)

    def time(self, ticks: int) -> str:
        if self._tick_ns is None:
            return f"{ticks} ticks"
        return f"{(ticks * self._tick_ns).normalize():f} ns"

    def play(self, signals: Iterable[Signal], step: Callable[[Moment], None]) -> None:
        """Calls `step` with each moment in turn. The reader can do this only once."""
        wanted = {signal.key: self._variables[signal.name] for signal in signals}
        now = Moment(0, dict.fromkeys(wanted, "x"))

        def on_change(time: int, signal: object, value: Value) -> None:
            nonlocal now
            if time != now.time:
                step(now)
                now = Moment(time, now.before | now.changes)
            now.changes[str(signal)] = value
            if isinstance(value, str):
                now.unknown.add(str(signal))

        with self._reading():
            self._waves.stream_changes(on_change, list(wanted.values()))
        if self._cut_short:
            raise Damaged(f"{self.path} is truncated: it ends inside a line")
        step(now)

    @contextmanager
    def _reading(self) -> Iterator[None]:
        """Turns the reader's errors, panics and warnings into one line."""
        try:
            with _captured_output() as output:
                yield
        except BaseException as error:
            # A Rust panic is no `Exception`, and its class cannot be imported.
            if type(error).__name__ not in ("RuntimeError", "PanicException"):
                raise
            if "unknown file format" in str(error):
                raise ToolError(f"{self.path} is not a VCD or FST file") from None
            cause = " ".join(str(error).split())[:200]
            raise Damaged(f"{self.path} is truncated or damaged ({cause})") from None
        if b"time decreased" in output and not self._cut_short:
            raise ToolError(f"{self.path} is truncated or damaged (its time goes backwards)")


@contextmanager
def _captured_output() -> Iterator[bytearray]:
    """The reader prints straight to the process's streams, where it would spoil `--json`."""
    output = bytearray()
    sys.stdout.flush()
    saved = {stream: os.dup(stream) for stream in (1, 2)}
    with TemporaryFile() as file:
        try:
            for stream in saved:
                os.dup2(file.fileno(), stream)
            yield output
        finally:
            for stream, original in saved.items():
                os.dup2(original, stream)
                os.close(original)
        file.seek(0)
        output += file.read(4096)
