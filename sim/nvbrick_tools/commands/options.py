"""Options and results that several commands share."""

import random
from argparse import ArgumentParser, ArgumentTypeError, Namespace, _ActionsContainer
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, fields
from pathlib import Path
from tempfile import TemporaryDirectory

from nvbrick import LinkConfig
from nvbrick.link.ram import MAX_DEPTH, MIN_DEPTH
from nvbrick.phy.lanes import LANE_COUNTS

from ..eda.simulation import WAVE_FORMATS
from ..errors import ToolError
from ..userio.files import publish, refuse_overwriting, require_writable
from ..userio.resets import ACTIVE_LOW_NAMES, LEVELS
from ..userio.sizes import parse_size


@dataclass(frozen=True)
class Result:
    """What a command found, for a person and for `--json`."""

    text: str
    fields: dict[str, object]
    failure: str | None = None
    """Why the command failed, if it has findings to show all the same."""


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


def error_rate(text: str) -> float:
    try:
        value = float(text)
    except ValueError:
        raise ArgumentTypeError(f"{text!r} is not a number such as 1e-5") from None
    if not 0 <= value <= 0.5:
        raise ArgumentTypeError(f"{text} is not between 0 and 0.5")
    return value


def add_seed_option(parser: ArgumentParser, default: int | None = None) -> None:
    parser.add_argument(
        "--seed",
        type=whole_number(0, 2**63 - 1),
        default=random.randrange(1 << 32) if default is None else default,
        metavar="N",
        help=f"default: {'a new one' if default is None else default}",
    )


def add_reset_option(parser: _ActionsContainer) -> None:
    parser.add_argument(
        "--reset-active",
        choices=LEVELS,
        help=f"default: low for a reset named {', '.join(ACTIVE_LOW_NAMES)}, and otherwise high",
    )


def check_waves(waves: Path | None, others: Iterable[Path]) -> None:
    """`others` are the command's own files, which the waves must not replace."""
    if not waves:
        return
    if waves.suffix not in WAVE_FORMATS:
        raise ToolError(f"--waves needs a name that ends in .vcd or .fst, not {waves}")
    refuse_overwriting("--waves", waves, others)
    require_writable(waves)


def add_link_options(parser: ArgumentParser) -> None:
    default = LinkConfig()
    add = parser.add_argument_group("the link").add_argument
    add(
        "--lanes", type=int, choices=LANE_COUNTS, default=default.lanes, help="default: %(default)s"
    )
    add(
        "--buffer-depth",
        type=int,
        default=default.buffer_depth,
        metavar="FLITS",
        help=f"of each buffer: a power of two, {MIN_DEPTH} to {MAX_DEPTH} (default: %(default)s)",
    )
    add(
        "--max-skew",
        type=int,
        default=default.max_skew,
        metavar="BITS",
        help="skew between lanes that the receiver tolerates (default: %(default)s)",
    )


def link_config(arguments: Namespace) -> LinkConfig:
    given = {f.name: getattr(arguments, f.name) for f in fields(LinkConfig) if f.name in arguments}
    with refusing():
        return LinkConfig(**given)


@contextmanager
def refusing() -> Iterator[None]:
    """The hardware refuses what it cannot build with `ValueError`."""
    try:
        yield
    except ValueError as error:
        raise ToolError(str(error)) from None


def add_output_option(parser: ArgumentParser) -> None:
    parser.add_argument(
        "-o", "--output", type=Path, metavar="FILE", help="default: standard output"
    )


def deliver_text(arguments: Namespace, key: str, text: str, found: dict[str, object]) -> Result:
    """To the file named by `-o`, or else as the command's output."""
    if not arguments.output:
        return Result(text, {**found, key: text})
    require_writable(arguments.output)
    with TemporaryDirectory() as scratch:
        finished = Path(scratch, key)
        finished.write_text(text, encoding="utf-8")
        publish(finished, arguments.output)
    return Result("", {**found, "file": str(arguments.output)})
