"""Options that commands of several kinds have."""

import random
from argparse import ArgumentParser, _ActionsContainer
from pathlib import Path

from ..userio.resets import ACTIVE_LOW_NAMES, LEVELS
from . import choices
from .values import whole_number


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


def add_link_options(parser: ArgumentParser) -> _ActionsContainer:
    group = parser.add_argument_group("the link")
    add = group.add_argument
    add(
        "--lanes",
        type=int,
        choices=choices.LANE_COUNTS,
        default=choices.DEFAULT_LANES,
        help="default: %(default)s",
    )
    add(
        "--buffer-depth",
        type=int,
        metavar="FLITS",
        help=f"of each buffer: a power of two, {choices.MIN_DEPTH} to {choices.MAX_DEPTH}"
        f" (default: {choices.DEFAULT_DEPTH}, or enough for --max-cable);"
        " all three double at a data width of 256, and again at 512",
    )
    add(
        "--max-skew",
        type=int,
        metavar="BITS",
        help="skew between lanes that the receiver tolerates"
        f" (default: {choices.DEFAULT_MAX_SKEW}, or the most that the lanes allow)",
    )
    add(
        "--max-cable",
        type=int,
        metavar="FLIT_TIMES",
        help=f"the longest cable, one way: up to {choices.MAX_CABLE}"
        f" (default: {choices.DEFAULT_CABLE})",
    )
    add(
        "--lane-bits",
        type=int,
        choices=choices.LANE_BITS,
        help="a lane's bits in one SerDes word; without --tx-clock, the lanes must add up to 128,"
        " 256 or 512 (default: they add up to 128, or without --tx-clock to a wider data width)",
    )
    add(
        "--tx-clock",
        action="store_true",
        help="the SerDes has its own clocks, tx_clk and rx_clk, and clk is any that keeps up",
    )
    add(
        "--data-width",
        type=int,
        choices=choices.DATA_WIDTHS,
        help="of a link's streams; any but 128 carries frames, and 256 and 512 move 2 and 4 flits"
        " a clock (default: lanes x lane bits, or 128 with --tx-clock)",
    )
    return group


def add_output_option(parser: ArgumentParser) -> None:
    parser.add_argument(
        "-o", "--output", type=Path, metavar="FILE", help="default: standard output"
    )
