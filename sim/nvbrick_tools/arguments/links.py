"""The commands that simulate, check and decode links."""

from argparse import ArgumentParser, BooleanOptionalAction
from functools import partial
from pathlib import Path

from . import choices
from .shared import add_link_options, add_output_option, add_reset_option, add_seed_option
from .values import (
    address_range,
    clock_ratio,
    cycle_count,
    error_rate,
    list_of,
    packet_size,
    renaming,
    tie,
    whole_number,
)

MAX_FILE_BYTES = 256 << 20
TIMEOUT_SECONDS = 20
_CABLE = whole_number(0, choices.MAX_CABLE)


def send(parser: ArgumentParser) -> None:
    """Send a file between two generated links, over a simulated cable."""
    add = parser.add_argument
    add("file", type=Path, metavar="FILE", help=f"any file of up to {MAX_FILE_BYTES >> 20} MiB")
    add("-o", "--output", type=Path, required=True, metavar="OUT", help="written only on success")
    add_seed_option(parser)
    add("--simulator", choices=choices.SIMULATORS, default="verilator", help="default: %(default)s")
    add("--waves", type=Path, metavar="FILE", help="a .vcd or .fst file, written on failure too")

    add = parser.add_argument_group("the cable, in both directions").add_argument
    add("--ber", type=error_rate, default=0.0, metavar="RATE", help="bit error rate, such as 1e-5")
    add("--reverse", action="store_true", help="reverse the order of the lanes")
    add("--invert", type=whole_number(0, 0xFF), default=0, metavar="MASK", help="lanes to invert")
    add("--skew", type=whole_number(0, 240), default=0, metavar="BITS", help="between the lanes")
    add("--delay", type=_CABLE, default=8, metavar="CYCLES", help="default: 8")
    _add_simulated_link_options(parser)


def check(parser: ArgumentParser) -> None:
    """Run the conformance suite on any Verilog with the ports of a link, endpoint or switch."""
    add = parser.add_argument
    add("sources", type=Path, nargs="*", metavar="SOURCE", help="Verilog or SystemVerilog files")
    add("--top", required=True, metavar="NAME", help="the module to check")
    add("--junit", type=Path, metavar="FILE", help="results as JUnit XML, written on failure too")
    add_seed_option(parser)
    add(
        "--simulator",
        choices=choices.SIMULATORS,
        default="icarus",
        help="default: icarus, which sees X",
    )
    add(
        "--test",
        action="append",
        metavar="PATTERN",
        help="a case's name, part of one or a glob; may be repeated",
    )
    add("--fail-fast", action="store_true", help="skip the cases after the first that fails")
    add("--jobs", type=whole_number(1, 1024), metavar="N", help="at once (default: one a core)")
    add(
        "--waves",
        type=Path,
        metavar="FILE",
        help="the ports as a .vcd or .fst file, in the first failed case or else the last",
    )
    add("--all-signals", action="store_true", help="the waves show the design's insides too")
    add(
        "--timeout",
        type=whole_number(1, 86_400),
        default=TIMEOUT_SECONDS,
        metavar="SECONDS",
        help="for one cycle, after which the simulator counts as hung (default: %(default)s)",
    )
    _add_project_options(parser)
    _add_design_options(parser)


def _add_project_options(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("the project; each of these may be repeated")
    add = partial(group.add_argument, action="append", default=[])
    add("-f", type=Path, metavar="LIST", help="a file list, with any +incdir+, +define+ and -f")
    add("-F", type=Path, metavar="LIST", help="the same, with paths from the list's own folder")
    add("-I", type=Path, metavar="FOLDER", help="where to look for includes")
    add("-D", metavar="NAME[=VALUE]", help="a macro")
    add("-G", metavar="NAME=VALUE", help="a parameter of the top module")
    add("--tie", type=tie, metavar="PORT=VALUE", help="for an input that would be tied to 0")
    add("--build-arg", metavar="ARG", help="for the compiler, as in --build-arg=-Wall")
    add("--run-arg", metavar="ARG", help="for the simulation, as in --run-arg=+verbose")


def _add_design_options(parser: ArgumentParser) -> None:
    design = parser.add_argument_group("the design; a generated source states its own options")
    add = design.add_argument
    add("--kind", choices=choices.KINDS, help="default: by its ports")
    add(
        "--port",
        type=renaming,
        action="append",
        default=[],
        metavar="DOCUMENTED=ACTUAL",
        help="a port with another name; may be repeated",
    )
    add_reset_option(design)
    add(
        "--lanes",
        type=int,
        choices=choices.LANE_COUNTS,
        help="default: the width of lane_polarity, or 8",
    )
    add(
        "--max-skew",
        type=whole_number(0, 240),
        metavar="BITS",
        help="the skew that it tolerates (default: 64)",
    )
    add(
        "--max-cable",
        type=whole_number(1, choices.MAX_CABLE),
        metavar="FLIT_TIMES",
        help=f"the longest cable that it takes (default: {choices.DEFAULT_CABLE})",
    )
    add(
        "--watchdog-cycles",
        type=whole_number(1 << 16, 1 << 48),
        metavar="CYCLES",
        help="how long it stays down before phy_reset_request; two cases need to know",
    )
    add(
        "--window", type=address_range, metavar="BASE:SIZE|all", help="an endpoint's (default: all)"
    )
    add("--atomics", action=BooleanOptionalAction, help="whether an endpoint does them (default)")
    add("--sole-writer", action="store_true", default=None, help="it does so without exclusives")
    add(
        "--timeout-cycles",
        type=whole_number(4096, 1 << 48),
        metavar="CYCLES",
        help="an endpoint's or a switch's time-out; the cases that wait for it need a short one",
    )


def decode(parser: ArgumentParser) -> None:
    """List the training, packets, errors and replays in a waveform file, and any broken rule."""
    add = parser.add_argument
    add("waves", type=Path, metavar="WAVES", help="a VCD or FST file that includes the reset")
    add("--scope", action="append", default=[], help="of a link; may be repeated (default: all)")
    add(
        "--lanes",
        type=int,
        choices=choices.LANE_COUNTS,
        help="default: lane_polarity's width, or else 8",
    )
    add("--transactions", action="store_true", help="list and check packets as transactions")
    add_reset_option(parser)
    add = parser.add_argument_group("signals that have other names").add_argument
    for port in choices.WAVE_PORTS:
        add(f"--{port.replace('_', '-')}", metavar="SIGNAL")


def vectors(parser: ArgumentParser) -> None:
    """Write known-answer vectors for the wire format, as JSON."""
    add_output_option(parser)


def soak(parser: ArgumentParser) -> None:
    """Run two links for a long time on the batch engine, over a sweep of cables and packet
    sizes.
    """
    add = parser.add_argument_group("the sweep: every combination of these lists").add_argument
    rates, delays = list_of(error_rate), list_of(_CABLE)
    default = "(default: %(default)s)"
    add("--ber", type=rates, default="0,1e-6,1e-5,1e-4,3e-4", help=f"bit error rates {default}")
    add(
        "--size",
        type=list_of(packet_size),
        default="17",
        help=f"flits a packet, or mixed {default}",
    )
    add("--delay", type=delays, default="8", help=f"cable lengths in flit times {default}")

    add = parser.add_argument
    add("--cycles", type=cycle_count, default="1e6", help=f"flit times for each one {default}")
    add("--faults", action="store_true", help="add cuts, dead lanes, stalls and resets")
    add_seed_option(parser)
    add("-o", "--output", type=Path, metavar="FILE", help="the results, as .json or .csv")
    add("--plot", type=Path, metavar="FILE", help="goodput, as .png, .svg or .pdf")
    add = parser.add_mutually_exclusive_group().add_argument
    add("--jobs", type=whole_number(1, 1024), metavar="N", help="processes (default: one a core)")
    add("--scheduler", metavar="ADDRESS", help="use this Dask cluster instead")
    _add_simulated_link_options(parser)


def _add_simulated_link_options(parser: ArgumentParser) -> None:
    add_link_options(parser).add_argument(
        "--clk-ratio",
        type=clock_ratio,
        metavar="RATIO",
        help="with --tx-clock, the cycles of clk in a flit time, or in 2 or 4 of them"
        " at a data width of 256 or 512"
        f" (default: {choices.DEFAULT_CLK_RATIO} for each beat of a flit)",
    )
