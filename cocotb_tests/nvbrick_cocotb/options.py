"""What a design was built with that its ports do not show, and the variables that tell a bench."""

import os
import re
from dataclasses import dataclass, fields, replace
from typing import Any, Self

from nvbrick_model.reach import least_reach

WHOLE_MEMORY = range(1 << 48)


@dataclass(frozen=True)
class Options:
    """Each is read from a variable such as NVBRICK_MAX_SKEW."""

    lanes: int = 0
    """0 goes by the width of `lane_polarity`."""
    max_skew: int = 64
    window: range = WHOLE_MEMORY
    timeout_cycles: int = 0
    """0 if it is not known."""
    atomics: bool = True
    sole_writer: bool = False
    max_cable: int = 256
    watchdog_cycles: int = 0
    """0 if it is not known."""

    @property
    def reach(self) -> int:
        return least_reach(self.max_cable)

    @classmethod
    def from_environment(cls) -> Self:
        given = {field.name: os.environ.get(_variable(field.name)) for field in fields(cls)}
        return cls(**{name: _parse(name, text) for name, text in given.items() if text})

    @classmethod
    def from_banners(cls, verilog: str) -> Self:
        """From the heads of the files of `nvbrick verilog` that this text holds."""
        banners = " ".join(re.findall(r"Protocol version \d+\. Options: (.*)", verilog))
        options = cls(atomics="--no-atomics" not in banners, sole_writer="--sole-writer" in banners)
        if skews := re.findall(r"--max-skew (\d+)", banners):
            options = replace(options, max_skew=min(map(int, skews)))
        if cables := re.findall(r"--max-cable (\d+)", banners):
            options = replace(options, max_cable=min(map(int, cables)))
        if watchdog := re.search(r"--watchdog (\d+)", banners):
            options = replace(options, watchdog_cycles=int(watchdog[1]))
        if window := re.search(r"--window (0x[0-9a-f]+:0x[0-9a-f]+)", banners):
            options = replace(options, window=_parse("window", window[1]))
        if timeout := re.search(r"--timeout (\d+)", banners):
            options = replace(options, timeout_cycles=int(timeout[1]))
        return options

    def variables(self) -> dict[str, str]:
        def text(value: int | range) -> str:
            return f"{value.start:#x}:{len(value):#x}" if isinstance(value, range) else f"{value:d}"

        return {_variable(field.name): text(getattr(self, field.name)) for field in fields(self)}


def _variable(name: str) -> str:
    return f"NVBRICK_{name.upper()}"


def _parse(name: str, text: str) -> Any:
    try:
        if name != "window":
            return type(getattr(Options, name))(int(text, 0))
        if text == "all":
            return WHOLE_MEMORY
        base, size = (int(part, 0) for part in text.split(":"))
    except ValueError:
        form = "all or BASE:SIZE, such as 0x80000000:0x100000" if name == "window" else "a number"
        raise ValueError(f"{_variable(name)} must be {form}, not {text!r}") from None
    return range(base, base + size)
