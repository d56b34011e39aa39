"""One link, made to carry transactions."""

from amaranth import Module
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ...lib.counters import COUNTER_BITS, SaturatingCounter
from ...lib.interfaces import connect_common
from ...lib.streams import moves
from ...link import Link, LinkConfig
from ...link.link import service_members
from ...link.partner import TAG_BITS
from ..config import DEFAULT_TIMEOUT, check_port
from ..exchange import AVAILABILITY, EXCHANGE, INBOUND
from .channels import Channels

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
                "outbound": In(EXCHANGE),  # this end's requests
                "inbound": Out(INBOUND),  # the far end's requests
                "availability": Out(AVAILABILITY),  # of `outbound`
                "link": Out(service_signature(config, metered=metered)),  # SerDes and status
                "identity": In(TAG_BITS),  # tells this link from its twins
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        depth = max(self._config.buffer_depth, MIN_BUFFER_DEPTH)
        m.submodules.link = link = Link(self._config, sideband=True)
        m.submodules.channels = channels = Channels(depth, self._timeout, self._config.dimensions)

        connect_common(m, wiring.flipped(self), channels)
        connect_common(m, link, channels, but=["abandon"])
        connect_common(m, link, wiring.flipped(self.link), but=["abandon", "link_up"])
        wiring.connect(m, channels.to_link, link.s_axis)
        m.d.comb += [
            link.m_axis.ready.eq(1),
            channels.arrived.eq(link.m_axis.valid),
            channels.arrived_flit.data.eq(link.m_axis.payload.data),
            channels.arrived_flit.last.eq(link.m_axis.payload.last),
            link.identity.eq(self.identity),
            link.abandon.eq(self.link.abandon | channels.abandon),
        ]
        # It waits for `dead` to fall, so that a request made after `link_up` is not failed at once.
        m.d.sync += self.link.link_up.eq(link.link_up & ~channels.availability.dead)

        events = {"malformed_packets": channels.malformed, "timeouts": channels.timed_out}
        for name, event in events.items():
            m.submodules[f"{name}_counter"] = counter = SaturatingCounter()
            m.d.comb += [counter.event.eq(event), getattr(self.link, name).eq(counter.count)]
        if "sent_flits" in self.link.signature.members:
            m.d.sync += self.link.sent_flits.eq(self.link.sent_flits + moves(link.s_axis))
        return m
