"""The commands that write or measure the hardware."""

from argparse import ArgumentParser, BooleanOptionalAction
from pathlib import Path

from . import choices
from .shared import add_link_options, add_output_option
from .values import address_range, whole_number


def verilog(parser: ArgumentParser) -> None:
    """Write a link, an endpoint, a switch or a node as one Verilog-2005 file."""
    add_output_option(parser)
    parser.add_argument(
        "--constraints",
        type=Path,
        metavar="FILE",
        help="also write the timing constraints of its clock crossings, as .xdc or .sdc",
    )
    _add_module_options(parser)


def registers(parser: ArgumentParser) -> None:
    """Write the register map of a link that was built with --registers."""
    add_output_option(parser)
    parser.add_argument(
        "--format", choices=choices.REGISTER_FORMATS, default="c", help="default: a C header"
    )


def synth(parser: ArgumentParser) -> None:
    """Measure a module's area and clock rate on an ECP5, with Yosys and nextpnr."""
    add = parser.add_argument
    add("--device", choices=choices.DEVICES, default="um5g-85k", help="default: %(default)s")
    add(
        "--seeds",
        type=whole_number(0, 100),
        default=3,
        metavar="N",
        help="place and route with seeds 1 to N; 0 gives only the area (default: %(default)s)",
    )
    add("--xilinx", action="store_true", help="also count the cells of synth_xilinx")
    _add_module_options(parser)


def _add_module_options(parser: ArgumentParser) -> None:
    parser.add_argument("--top", choices=choices.TOPS, default="link", help="default: %(default)s")
    parser.add_argument(
        "--name", help="of the module, and the prefix of its submodules (default: nvbrick_TOP)"
    )
    add_link_options(parser)
    add = parser.add_argument_group("further ports").add_argument
    add("--rx-clock", action="store_true", help="phy_rx belongs to a recovered clock, rx_clk")
    add("--registers", action="store_true", help="bring-up tools on AXI4-Lite")
    add("--frames", action="store_true", help="the streams carry frames of any length, with tkeep")
    add(
        "--watchdog",
        type=int,
        metavar="CYCLES",
        help="with the link down, before phy_reset_request"
        f" (default: {choices.DEFAULT_WATCHDOG:,})",
    )

    add = parser.add_argument_group("the endpoint, the switch and the node").add_argument
    add(
        "--links",
        type=int,
        metavar="N",
        help=f"1 to {choices.MAX_LINKS} (default: 1 for an endpoint, 4 for a node)",
    )
    add(
        "--ports",
        type=int,
        metavar="N",
        help=f"of a switch: 2 to {choices.MAX_SWITCH_PORTS} (default: 4)",
    )
    add(
        "--clients",
        type=int,
        metavar="N",
        help=f"of a node: 1 to {choices.MAX_CLIENTS} (default: 1)",
    )
    add(
        "--timeout",
        type=int,
        metavar="CYCLES",
        help="of an outage or a stall, before its requests fail"
        f" (default: {choices.DEFAULT_TIMEOUT:,}, or {choices.SWITCH_TIMEOUT:,} for a switch)",
    )
    add(
        "--window",
        type=address_range,
        metavar="BASE:SIZE|all",
        help="what the far end may touch on m_axi; an endpoint and a node need it",
    )
    add(
        "--atomics",
        action=BooleanOptionalAction,
        help="run the far end's atomics, or refuse them as a CPU does (default: run them)",
    )
    add(
        "--sole-writer",
        action="store_true",
        default=None,
        help="nothing else writes the memory, so atomics need no AXI exclusives",
    )
    add("--native", action="store_true", default=None, help="native streams in place of s_axi")
