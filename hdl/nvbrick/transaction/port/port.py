"""One link, made to carry transactions."""

from amaranth import Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ...link import Link, LinkConfig, SaturatingCounter
from ...link.counter import COUNTER_BITS
from ...link.link import service_members
from ...link.partner import TAG_BITS
from ..config import DEFAULT_TIMEOUT, check_port
from ..streams import moves
from .channels import EXCHANGE, INBOUND, STANDING, Channels

# The smallest that leaves the 64 credits of V3.
MIN_BUFFER_DEPTH = 128
METER_BITS = 48


def service_signature(config: LinkConfig, *, metered: bool = False) -> wiring.Signature:
    """The link's SerDes, status and registers, with this layer's counters."""
    counters = dict.fromkeys(("malformed_packets", "timeouts"), Out(COUNTER_BITS))
    if metered:
        counters["sent_flits"] = Out(METER_BITS)
    return wiring.Signature(service_members(config) | counters)


class Port(wiring.Component):
    """Sends the requests of `outbound` to the far port's `inbound`, and brings back the responses.

    A port adds 6 cycles to a request's crossing, and 5 to a response's. A source should not pause
    inside a packet, since that holds up the other channel. `Channels` says what happens in a fault.
    `metered` adds a count of the flits that are given to the link.
    """

    outbound: wiring.PureInterface
    inbound: wiring.PureInterface
    standing: wiring.PureInterface
    link: wiring.PureInterface
    identity: Signal

    def __init__(
        self,
        config: LinkConfig | None = None,
        timeout: int = DEFAULT_TIMEOUT,
        *,
        metered: bool = False,
    ) -> None:
        self._config = config = config or LinkConfig()
        self._timeout = timeout
        check_port(config, timeout)
        super().__init__(
            {
                "outbound": In(EXCHANGE),
                "inbound": Out(INBOUND),
                "standing": Out(STANDING),
                "link": Out(service_signature(config, metered=metered)),
                "identity": In(TAG_BITS),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        depth = max(self._config.buffer_depth, MIN_BUFFER_DEPTH)
        m.submodules.link = link = Link(self._config, sideband=True)
        m.submodules.channels = channels = Channels(depth, self._timeout)

        for name in ("outbound", "inbound", "standing"):
            wiring.connect(m, wiring.flipped(getattr(self, name)), getattr(channels, name))
        wiring.connect(m, channels.to_link, link.s_axis)
        m.d.comb += [
            # Credits have made room for whatever arrives.
            link.m_axis.ready.eq(1),
            channels.arrived.eq(link.m_axis.valid),
            channels.arrived_flit.data.eq(link.m_axis.payload.data),
            channels.arrived_flit.last.eq(link.m_axis.payload.last),
            channels.arrived_length.eq(link.m_axis_length),
            channels.link_up.eq(link.link_up),
            channels.in_epoch.eq(link.in_epoch),
            channels.hearing.eq(link.hearing),
            channels.tagged.eq(link.tagged),
            link.identity.eq(self.identity),
            link.abandon.eq(self.link.abandon | channels.abandon),
        ]

        # So that a request made after `link_up` never meets the last time-out.
        link_up = Signal()
        m.d.sync += link_up.eq(link.link_up & ~channels.standing.dead)
        m.d.comb += self.link.link_up.eq(link_up)
        for name, member in service_members(self._config).items():
            inner, outer = getattr(link, name), getattr(self.link, name)
            if member.is_signature:
                wiring.connect(m, wiring.flipped(outer), inner)
            elif name not in ("link_up", "abandon"):
                m.d.comb += inner.eq(outer) if member.flow == In else outer.eq(inner)
        events = {"malformed_packets": channels.malformed, "timeouts": channels.timed_out}
        for name, event in events.items():
            m.submodules[f"{name}_counter"] = counter = SaturatingCounter()
            m.d.comb += [counter.event.eq(event), getattr(self.link, name).eq(counter.count)]
        if "sent_flits" in self.link.signature.members:
            m.d.sync += self.link.sent_flits.eq(self.link.sent_flits + moves(link.s_axis))
        return m
