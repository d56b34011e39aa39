"""The documented ports of each kind of module, and which kind a design is."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from enum import Enum
from itertools import count, takewhile

from ..driver import COUNTERS as LINK_COUNTERS
from ..endpoint.driver import COUNTERS as PORT_COUNTERS


class Kind(Enum):
    LINK = "a link"
    FRAMES = "a link with frames"
    ENDPOINT = "an endpoint"
    NATIVE = "a native endpoint"
    SWITCH = "a switch"
    NODE = "a node"


@dataclass(frozen=True)
class Port:
    direction: str
    width: int = 1
    required: bool = True
    or_wider: bool = False
    others: tuple[int, ...] = ()
    """Further widths that it may have."""

    def allows(self, width: int) -> bool:
        return width in (self.width, *self.others) or (self.or_wider and width > self.width)

    @property
    def widths(self) -> str:
        return (
            " or ".join(map(str, sorted((*self.others, self.width)))) + " or more" * self.or_wider
        )


Ports = dict[str, Port]
_WIDE = (256, 512)  # L8
_OPPOSITE = {"input": "output", "output": "input"}
_ID, _BEAT = Port("input", 4, or_wider=True), Port("input", 128)
_COMMAND = {
    "id": _ID,
    "addr": Port("input", 48, or_wider=True),
    "len": Port("input", 8),
    "size": Port("input", 3),
    "burst": Port("input", 2),
    "lock": Port("input", 1, required=False),
    "cache": Port("input", 4, required=False),
    "prot": Port("input", 3, required=False),
}
# As their receiver has them.
_AXI = {
    "aw": _COMMAND,
    "w": {"data": _BEAT, "strb": Port("input", 16), "last": Port("input")},
    "b": {"id": _ID, "resp": Port("input", 2)},
    "ar": _COMMAND,
    "r": {"id": _ID, "data": _BEAT, "resp": Port("input", 2), "last": Port("input")},
}


def _optional(direction: str, *names: str, width: int = 1, or_wider: bool = False) -> Ports:
    return dict.fromkeys(names, Port(direction, width, False, or_wider))


def _handshake(stem: str, direction: str) -> Ports:
    return {f"{stem}valid": Port(direction), f"{stem}ready": Port(_OPPOSITE[direction])}


def _streams(number: str) -> Ports:
    ports: Ports = {}
    for stem, direction in ((f"s{number}_axis_t", "input"), (f"m{number}_axis_t", "output")):
        ports |= {f"{stem}data": Port(direction, 128), f"{stem}last": Port(direction)}
        ports |= _handshake(stem, direction)
    return ports


def _axi(bus: str, commands: str) -> Ports:
    """`commands` is the direction of AW, W and AR."""
    ports: Ports = {}
    for channel, fields in _AXI.items():
        direction = _OPPOSITE[commands] if channel in ("b", "r") else commands
        for name, field in fields.items():
            ports[f"{bus}_{channel}{name}"] = replace(field, direction=direction)
        ports |= _handshake(f"{bus}_{channel}", direction)
    return ports


def _link(prefix: str, counters: Collection[str], names: Collection[str]) -> Ports:
    geared = f"{prefix}tx_clk" in names
    ports = {
        "phy_tx": Port("output", 8 if geared else 128, or_wider=geared),
        "phy_rx": Port("input", 8 if geared else 128, or_wider=geared),
        "rx_clk": Port("input", required=geared),
        "link_up": Port("output"),
        **_optional("input", "abandon", "phy_restart", "tx_clk"),
        **_optional("output", "lane_reversed", "version_mismatch", "lanes_mismatch"),
        **_optional("output", "phy_reset_request", "cable_too_long"),
        **_optional("output", *["clk_too_slow"] * geared),
        **_optional("output", *counters, width=8, or_wider=True),
        **_optional("output", "lane_polarity", or_wider=True),
    }
    return {prefix + name: port for name, port in ports.items()}


def link_numbers(names: Collection[str]) -> list[str]:
    """Such as "0" and "1" for a gang. A module with one link may leave it without a number."""
    numbers = takewhile(lambda number: f"link{number}_phy_tx" in names, map(str, count()))
    return list(numbers) or [""]


def recognise(names: Collection[str]) -> Kind:
    """By a few telling ports, so that a design that lacks others can be told which."""

    def has(*any_of: str) -> bool:
        return any(name in names for name in any_of)

    if has("node_id") and has("link0_phy_tx"):
        return Kind.NODE
    if has("m_axi_awvalid", "m0_axi_awvalid"):
        return Kind.NATIVE if has("s_axis_tvalid", "s0_axis_tvalid") else Kind.ENDPOINT
    if has("link0_phy_tx"):
        return Kind.SWITCH
    return Kind.FRAMES if has("s_axis_tkeep", "m_axis_tkeep") else Kind.LINK


def documented_ports(kind: Kind, names: Collection[str]) -> Ports:
    """Those that the suite drives or reads. `names` tells how many links there are."""
    numbers = link_numbers(names)
    ports = {"clk": Port("input"), "rst": Port("input")}
    ports |= _optional("input", "identity", width=32)
    if kind in (Kind.LINK, Kind.FRAMES):
        ports |= _streams("") | _link("", LINK_COUNTERS, names)
        ports |= _optional("output", "epoch_ended")
        if kind == Kind.LINK:
            return ports | _optional("output", "m_axis_tuser")
        for stem, direction in (("s_axis_t", "input"), ("m_axis_t", "output")):
            ports[f"{stem}data"] = Port(direction, 128, others=(32, 64, *_WIDE))
            ports[f"{stem}keep"] = Port(
                direction, 16, others=(4, 8, *(bits // 8 for bits in _WIDE))
            )
        if "tx_clk" not in names:
            ports |= {name: replace(ports[name], others=_WIDE) for name in ("phy_tx", "phy_rx")}
        return ports | _optional("output", "m_axis_tuser", width=2)
    for number in numbers:
        ports |= _link(number and f"link{number}_", PORT_COUNTERS, names)
        if kind in (Kind.ENDPOINT, Kind.NATIVE):
            ports |= _axi(f"m{number}_axi", "output")
        if kind == Kind.ENDPOINT:
            ports |= _axi(f"s{number}_axi", "input")
            ports |= _optional("input", f"s{number}_axi_awatop", width=6)
        elif kind == Kind.NATIVE:
            ports |= _streams(number)
    if kind == Kind.NODE:
        ports |= {"node_id": Port("input", 7)}
    if kind == Kind.SWITCH:
        ports |= _optional("input", "route_valid", "route_mapped")
        ports |= _optional("input", "route_destination", "route_port", width=7)
        ports |= _optional("input", "route_ingress", width=len(numbers))
        ports |= _optional("output", "route_ready")
    return ports
