"""The interfaces on which requests go one way, and their responses the other."""

from amaranth import Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ..lib.streams import at_header
from .format import PACKETS

# As its requester sees it.
EXCHANGE = wiring.Signature({"requests": Out(PACKETS), "responses": In(PACKETS)})

# As a port offers it to a completer.
INBOUND = wiring.Signature(
    {
        **EXCHANGE.members,
        "paused": Out(1),  # the link is down, so no request may begin (X8)
        "void": Out(1),  # the epoch has ended, so requests that have not begun are refused (X8)
        "holding": In(1),  # a POSTED is unfinished (X9)
        "progress": In(1),  # pulse: the completer's work has advanced (X11)
    }
)

# What a port would do with a request, for whoever chooses among links.
AVAILABILITY = wiring.Signature(
    {
        "usable": Out(1),  # it would be sent
        "dead": Out(1),  # it would fail at once; with neither, it would wait
        "wanted": In(1),  # runs the time-out of a link that has never been up
    }
)


def routed_exchange(targets: int) -> wiring.Signature:
    """`route` names the target, and is steady once a request's header has been taken."""
    return wiring.Signature({**EXCHANGE.members, "route": Out(range(max(targets, 2)))})


def hold_route(m: Module, routed: wiring.PureInterface, choice: Value) -> Signal:
    """Follows `choice` until a header is taken. Returns whether the next flit is a header."""
    first = at_header(m, routed.requests)
    held = Signal.like(routed.route)
    m.d.comb += routed.route.eq(Mux(first, choice, held))
    m.d.sync += held.eq(routed.route)
    return first
