"""Readers of one argument's text, which say what is wrong with it."""

import re
from argparse import ArgumentTypeError
from collections.abc import Callable
from typing import Literal, TypeVar

from ..userio.sizes import parse_size
from . import choices

MAX_CYCLES = 10**13
T = TypeVar("T")


def whole_number(low: int, high: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        try:
            value = int(text, 10 if text.isdecimal() else 0)
        except ValueError:
            raise ArgumentTypeError(f"{text!r} is not a whole number") from None
        if not low <= value <= high:
            raise ArgumentTypeError(f"{text} is not between {low} and {high}")
        return value

    return parse


def byte_count(text: str) -> int:
    try:
        return parse_size(text)
    except ValueError as error:
        raise ArgumentTypeError(str(error)) from None


def _number(text: str, low: float, high: float, example: str) -> float:
    try:
        value = float(text)
    except ValueError:
        raise ArgumentTypeError(f"{text!r} is not a number such as {example}") from None
    if not low <= value <= high:
        raise ArgumentTypeError(f"{text} is not between {low:g} and {high:g}")
    return value


def error_rate(text: str) -> float:
    return _number(text, 0, 0.5, "1e-5")


def clock_ratio(text: str) -> float:
    return _number(text, 1.001, 32, "1.13")


def address_range(text: str) -> range | Literal["all"]:
    if text == "all":
        return "all"
    base, colon, size = text.partition(":")
    if not colon:
        raise ArgumentTypeError(f"{text!r} is neither all nor BASE:SIZE, such as 0x80000000:1GiB")
    start = byte_count(base)
    return range(start, start + byte_count(size))


def renaming(text: str) -> tuple[str, str]:
    documented, _, actual = text.partition("=")
    if not documented or not actual:
        raise ArgumentTypeError(f"{text!r} is not of the form DOCUMENTED=ACTUAL, such as clk=clock")
    return documented, actual


def tie(text: str) -> tuple[str, int]:
    """The value is as in Python, or as in Verilog."""
    port, _, value = text.rpartition("=")
    if not port:
        raise ArgumentTypeError(f"{text!r} is not of the form PORT=VALUE, such as enable=1")
    prefixes = {"b": "0b", "o": "0o", "d": "", "h": "0x"}
    value = re.sub(r"^\d*'([bodh])", lambda found: prefixes[found[1]], value.lower())
    if not re.fullmatch(r"[0-9]{1,1000}|0b[01_]+|0o[0-7_]+|0x[0-9a-f_]{1,1000}", value):
        raise ArgumentTypeError(f"{text!r} needs a value such as 1, 0xFF or 8'hFF")
    return port, whole_number(0, 1 << 4096)(value)


def list_of(parse: Callable[[str], T]) -> Callable[[str], list[T]]:
    return lambda text: list(dict.fromkeys(parse(item.strip()) for item in text.split(",")))


def packet_size(text: str) -> int:
    return choices.MIXED if text == "mixed" else whole_number(1, 18)(text)


def cycle_count(text: str) -> int:
    return int(_number(text, 1, MAX_CYCLES, "1e6"))
