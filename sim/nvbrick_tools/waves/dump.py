"""Reading a VCD or FST file with pywellen, as a stream."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from decimal import Decimal
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from ..errors import ToolError
from .reader import TimeGoesBackwards, UnknownFormat, Unreadable, read
from .vcd_text import is_cut_short, is_vcd, rewrite, survey

GHW_MAGIC = b"GHDLwave"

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
        self.path = self._readable = path
        if path.exists() and not path.is_file():
            raise ToolError(f"{path} is not a regular file")
        with path.open("rb") as file:
            if file.read(len(GHW_MAGIC)) == GHW_MAGIC:
                raise ToolError(
                    f"{path} is a GHW file, which cannot be read as a stream;"
                    " run GHDL with --fst=FILE or --vcd=FILE in place of --wave"
                )
        self._cut_short = False
        self._decimals = 0
        if is_vcd(path):
            self._prepare_vcd()
        with self._reading():
            ((signals, scale),) = read(self._readable)
        self.signals = {name: Signal(name, bits, key) for name, bits, key in signals}
        factor, exponent = scale or (1, None)
        self._tick_ns = None if exponent is None else Decimal(factor).scaleb(exponent + 9)

    def _prepare_vcd(self) -> None:
        self._cut_short = is_cut_short(self.path)
        found = survey(self.path)
        if found.needs_rewriting:
            self._decimals = found.decimals
            self._folder = TemporaryDirectory(prefix="nvbrick-")
            self._readable = Path(self._folder.name, "waves.vcd")
            rewrite(self.path, self._readable, found.decimals)

    def time(self, ticks: int) -> str:
        written = Decimal(ticks).scaleb(-self._decimals)
        if self._tick_ns is None:
            return f"{written.normalize():f} ticks"
        return f"{(written * self._tick_ns).normalize():f} ns"

    def play(self, signals: Iterable[Signal], step: Callable[[Moment], None]) -> None:
        """Calls `step` with each moment in turn."""
        wanted = {signal.key: signal for signal in signals}
        now = Moment(0, dict.fromkeys(wanted, "x"))
        names = [signal.name for signal in wanted.values()]
        with self._reading(), closing(read(self._readable, names)) as batches:
            for batch in batches:
                for time, key, value in batch:
                    if time != now.time:
                        if time < now.time:
                            raise TimeGoesBackwards("its time goes backwards")
                        step(now)
                        now = Moment(time, now.before | now.changes)
                    signal = wanted[key]
                    if isinstance(value, str):
                        now.unknown.add(key)
                        fits = 0 < len(value) <= signal.bits
                    else:
                        fits = not value >> signal.bits
                    if not fits:
                        raise Unreadable(f"a value does not fit {signal.name}")
                    now.changes[key] = value
        if self._cut_short:
            raise self._truncated()
        step(now)

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except UnknownFormat:
            raise ToolError(f"{self.path} is not a VCD or FST file") from None
        except Unreadable as error:
            backwards = isinstance(error, TimeGoesBackwards)
            if backwards and self._cut_short:
                raise self._truncated() from None
            message = f"{self.path} is truncated or damaged" + f" ({error})" * bool(error.args)
            # pywellen drops changes that are out of order, so no finding could be trusted.
            raise (ToolError if backwards else Damaged)(message) from None

    def _truncated(self) -> Damaged:
        return Damaged(f"{self.path} is truncated: it ends inside a line")
