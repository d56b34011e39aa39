"""From the arguments to the hardware's configuration and its Verilog."""

from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, fields
from operator import call
from typing import Any

from nvbrick import EndpointConfig, LinkConfig, NodeConfig, SwitchConfig
from nvbrick.dimensions import FLIT_BITS
from nvbrick.transaction.config import Window, check_window
from nvbrick.verilog import Verilog, endpoint_verilog, link_verilog, node_verilog, switch_verilog

from ..arguments.choices import DEFAULT_CLK_RATIO
from ..errors import ToolError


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


def link_config(arguments: Namespace) -> LinkConfig:
    given = {field.name: getattr(arguments, field.name, None) for field in fields(LinkConfig)}
    with _refusing():
        return LinkConfig(**{name: value for name, value in given.items() if value is not None})


def check_cable(delay: int, config: LinkConfig) -> None:
    if delay > config.max_cable:
        raise ToolError(f"--delay {delay} is too long for the link; add --max-cable {delay}")


def clk_ratio(arguments: Namespace, config: LinkConfig) -> float:
    """Cycles of `clk` in `pace` flit times: as given, or enough to fill the wire."""
    if not config.tx_clock:
        if arguments.clk_ratio:
            raise ToolError("--clk-ratio needs --tx-clock")
        return 1
    beats_a_flit = max(FLIT_BITS // config.data_width, 1)
    return float(arguments.clk_ratio or DEFAULT_CLK_RATIO * beats_a_flit)


def checked_window(window: Window) -> range:
    with _refusing():
        return check_window(window)


@contextmanager
def _refusing() -> Iterator[None]:
    """The hardware refuses what it cannot build with `ValueError`."""
    try:
        yield
    except ValueError as error:
        raise ToolError(str(error)) from None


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
    with _refusing():
        config = top.configure(link=link_config(arguments), **given)
        verilog = export(top.verilog, config, name)
    return verilog, {"module": name, "options": asdict(config, dict_factory=_plain)}


def _plain(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    return {
        name: {"base": value.start, "size": len(value)} if isinstance(value, range) else value
        for name, value in pairs
    }
