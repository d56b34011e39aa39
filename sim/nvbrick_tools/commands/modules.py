"""The options that choose a generated module, for `verilog` and `synth`."""

from argparse import ArgumentParser, ArgumentTypeError, BooleanOptionalAction, Namespace
from collections.abc import Callable
from dataclasses import asdict, dataclass
from operator import call
from typing import Any

from nvbrick import EndpointConfig, NodeConfig, SwitchConfig
from nvbrick.fabric.config import MAX_CLIENTS, MAX_SWITCH_PORTS, SWITCH_TIMEOUT
from nvbrick.transaction.config import DEFAULT_TIMEOUT, MAX_LINKS, Window
from nvbrick.verilog import Verilog, endpoint_verilog, link_verilog, node_verilog, switch_verilog

from ..errors import ToolError
from .options import add_link_options, byte_count, link_config, refusing


@dataclass(frozen=True)
class Top:
    options: tuple[str, ...]
    """Those that it has beyond the link's."""
    configure: Callable[..., Any]
    verilog: Callable[[Any, str], Verilog]


MEMORY_OPTIONS = ("window", "atomics", "sole_writer")
TOPS = {
    "link": Top((), lambda link: link, link_verilog),
    "endpoint": Top(
        ("links", "timeout", *MEMORY_OPTIONS, "native"), EndpointConfig, endpoint_verilog
    ),
    "switch": Top(("ports", "timeout"), SwitchConfig, switch_verilog),
    "node": Top(("links", "timeout", "clients", *MEMORY_OPTIONS), NodeConfig, node_verilog),
}


def address_range(text: str) -> Window:
    if text == "all":
        return "all"
    base, colon, size = text.partition(":")
    if not colon:
        raise ArgumentTypeError(f"{text!r} is neither all nor BASE:SIZE, such as 0x80000000:1GiB")
    start = byte_count(base)
    return range(start, start + byte_count(size))


def add_module_options(parser: ArgumentParser) -> None:
    """All that `generate` needs."""
    parser.add_argument("--top", choices=TOPS, default="link", help="default: %(default)s")
    parser.add_argument(
        "--name", help="of the module, and the prefix of its submodules (default: nvbrick_TOP)"
    )
    add_link_options(parser)
    add = parser.add_argument_group("further ports").add_argument
    add("--rx-clock", action="store_true", help="phy_rx belongs to a recovered clock, rx_clk")
    add("--registers", action="store_true", help="bring-up tools on AXI4-Lite")
    add("--frames", action="store_true", help="the streams carry frames of any length, with tkeep")

    add = parser.add_argument_group("the endpoint, the switch and the node").add_argument
    add(
        "--links",
        type=int,
        metavar="N",
        help=f"1 to {MAX_LINKS} (default: 1 for an endpoint, 4 for a node)",
    )
    add("--ports", type=int, metavar="N", help=f"of a switch: 2 to {MAX_SWITCH_PORTS} (default: 4)")
    add("--clients", type=int, metavar="N", help=f"of a node: 1 to {MAX_CLIENTS} (default: 1)")
    add(
        "--timeout",
        type=int,
        metavar="CYCLES",
        help=f"of an outage or a stall, before its requests fail (default: {DEFAULT_TIMEOUT:,},"
        f" or {SWITCH_TIMEOUT:,} for a switch)",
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


def generate(
    arguments: Namespace, export: Callable[..., Verilog] = call
) -> tuple[Verilog, dict[str, Any]]:
    """The Verilog, and how `--json` describes it."""
    top = TOPS[arguments.top]
    given = {}
    for owner, other in TOPS.items():
        for option in other.options:
            if (value := getattr(arguments, option)) is not None:
                if option not in top.options:
                    raise ToolError(f"--{option.replace('_', '-')} needs --top {owner}")
                given[option] = value
    if "window" in top.options and "window" not in given:
        raise ToolError(
            "say what the far end may touch on m_axi: --window BASE:SIZE, such as"
            " 0x80000000:1GiB, or --window all"
        )
    name = f"nvbrick_{arguments.top}" if arguments.name is None else arguments.name
    with refusing():
        config = top.configure(link=link_config(arguments), **given)
        verilog = export(top.verilog, config, name)
    return verilog, {"module": name, "options": asdict(config, dict_factory=_plain)}


def _plain(fields: list[tuple[str, Any]]) -> dict[str, Any]:
    return {
        name: {"base": value.start, "size": len(value)} if isinstance(value, range) else value
        for name, value in fields
    }
