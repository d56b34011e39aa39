"""The ports of a generated module, and those that several modules have."""

from collections.abc import Mapping
from dataclasses import dataclass

from amaranth import ClockSignal, ResetSignal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In

from .exported import Declaration, Direction

SERVICE_MEANINGS = {
    "phy_tx": "{width} bits a lane, lane 0 and first bit lowest",
    "phy_rx": "the same, at any bit offset",
    "phy_restart": "the SerDes has no lock; tie to 0 if unused",
    "phy_reset_request": "asks for a SerDes reset",
    "rx_clk": "the recovered clock of phy_rx",
    "tx_clk": "the SerDes's clock of phy_tx",
    "clk_too_slow": "clk has lately failed to keep up with the wire",
    "phy_loopback": "asks the SerDes to loop back",
    "abandon": "ends the epoch; tie to 0 if unused",
    "link_up": "both ends are trained",
    "epoch_ended": "pulse: nothing taken earlier will be sent",
    "lane_reversed": "the lanes arrive in reverse order",
    "lane_polarity": "lanes of phy_rx that are inverted",
    "version_mismatch": "the far end has another protocol version",
    "lanes_mismatch": "the far end has another lane count",
    "crc_errors": "losses of framing",
    "replays": "rewinds of this transmitter",
    "recoveries": "retrainings after the link was up",
    "peer_resets": "resets of the far end, and strangers",
    "oversize_packets": "packets of over 18 beats, dropped",
    "malformed_packets": "transactions that were dropped",
    "timeouts": "outages and stalls that ended the epoch",
    "sent_flits": "flits of packets, replays left out; it wraps",
}


@dataclass(frozen=True, eq=False)
class ModulePort:
    """A port of a generated module, and the value inside the design that it carries."""

    name: str
    direction: Direction
    value: Value
    meaning: str
    may_float: bool = False
    """An input that simulators read as 0 when it is left unconnected."""

    @property
    def declaration(self) -> Declaration:
        return Declaration(self.name, self.direction, len(self.value))

    @property
    def label(self) -> str:
        return self.name + self.declaration.bits.rstrip()


def _direction(is_input: bool) -> Direction:
    return "input" if is_input else "output"


def clock_ports() -> list[ModulePort]:
    return [
        ModulePort("clk", "input", ClockSignal(), "of every port that names no other"),
        ModulePort(
            "rst", "input", ResetSignal(), "synchronous reset, active high; one cycle is enough"
        ),
    ]


def final_ports(identity: Value, links: Mapping[str, wiring.PureInterface]) -> list[ModulePort]:
    """They follow all others, so that those can be connected by position. `links` go by prefix."""
    twins = "tells this chip from its twins, as a serial number does; may be 0"
    too_long = "training found a cable longer than --max-cable"
    return [
        ModulePort("identity", "input", identity, twins, may_float=True),
        *(
            ModulePort(f"{prefix}cable_too_long", "output", link.cable_too_long, too_long)
            for prefix, link in links.items()
        ),
    ]


def member_ports(
    interface: wiring.PureInterface, prefix: str = "", meaning: str = ""
) -> list[ModulePort]:
    """A port for each signal, named by its path."""
    return [
        ModulePort(
            prefix + "_".join(map(str, path)),
            _direction(member.flow == In),
            Value.cast(value),
            meaning,
        )
        for path, member, value in interface.signature.flatten(interface)
    ]


def service_ports(link: wiring.PureInterface, prefix: str = "") -> list[ModulePort]:
    """A link's SerDes, status and registers."""
    members = link.signature.members
    width = len(link.phy_tx) // len(link.lane_polarity)
    ports = [
        ModulePort(
            prefix + name,
            _direction(members[name].flow == In),
            getattr(link, name),
            meaning.format(width=width),
        )
        for name, meaning in SERVICE_MEANINGS.items()
        if name in members
    ]
    if "s_axil" in members:
        ports += member_ports(link.s_axil, f"{prefix}s_axil_", "AXI4-Lite")
    return ports


def stream_ports(channel: stream.Interface, prefix: str, meaning: str) -> list[ModulePort]:
    """A port for each field of the payload, and then the handshake."""
    arrives = channel.signature.members["valid"].flow == In
    fields = {name: channel.payload[name] for name, _ in channel.payload.shape()}
    return [
        *(
            ModulePort(prefix + name, _direction(arrives), value, meaning)
            for name, value in (fields | {"valid": channel.valid}).items()
        ),
        ModulePort(f"{prefix}ready", _direction(not arrives), channel.ready, meaning),
    ]


def axi_ports(axi: wiring.PureInterface, prefix: str, meaning: str) -> list[ModulePort]:
    channels = axi.signature.members
    return [
        p for name in channels for p in stream_ports(getattr(axi, name), prefix + name, meaning)
    ]
