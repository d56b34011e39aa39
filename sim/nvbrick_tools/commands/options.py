"""Options and results that several commands share."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable
from dataclasses import dataclass

from nvbrick import LinkConfig
from nvbrick.link.depth import MAX_DEPTH, MIN_DEPTH

from ..errors import ToolError


@dataclass(frozen=True)
class Result:
    """What a command found, for a person and for `--json`."""

    text: str
    fields: dict[str, object]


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


def error_rate(text: str) -> float:
    try:
        value = float(text)
    except ValueError:
        raise ArgumentTypeError(f"{text!r} is not a number such as 1e-5") from None
    if not 0 <= value <= 0.5:
        raise ArgumentTypeError(f"{text} is not between 0 and 0.5")
    return value


def add_link_options(parser: ArgumentParser) -> None:
    default = LinkConfig()
    group = parser.add_argument_group("the link")
    group.add_argument(
        "--buffer-depth",
        type=int,
        default=default.buffer_depth,
        metavar="FLITS",
        help=f"of each buffer: a power of two, {MIN_DEPTH} to {MAX_DEPTH} (default: %(default)s)",
    )
    group.add_argument(
        "--max-skew",
        type=int,
        default=default.max_skew,
        metavar="BITS",
        help="skew between lanes that the receiver tolerates (default: %(default)s)",
    )


def link_config(arguments: Namespace) -> LinkConfig:
    try:
        return LinkConfig(buffer_depth=arguments.buffer_depth, max_skew=arguments.max_skew)
    except ValueError as error:
        raise ToolError(str(error)) from None
