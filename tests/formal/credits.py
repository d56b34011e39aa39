"""That credits are conserved (V1 to V3): around the loop, and at each end of the wire."""

from amaranth import Cat, Const, Mux, Signal, Value

from nvbrick.transaction.port.credits import THRESHOLD, CreditBalance, CreditReturn
from nvbrick.transaction.port.packet_filter import PacketFilter
from nvbrick.transaction.port.sender import Sender

from .harness import Harness

# From P1 to V3, and on purpose not from the hardware.
LONGEST_COST = 18
SMALLEST_ROOM = 64
KIND, CREDIT_FIELDS, AE = slice(0, 3), slice(3, 15), 25


def credit_loop() -> Harness:
    """Every credit is in exactly one place, whatever delays the wire and the reader add."""
    h = Harness()
    m = h.m
    m.submodules.balance = balance = CreditBalance()
    m.submodules.returns = returns = CreditReturn(SMALLEST_ROOM)

    # A port takes 2 cycles from `enough` to a header. Its packets may pause, and have any length.
    flits_left, length = Signal(5), h.free(5)
    enough = [balance.enough]
    for _ in range(2):
        enough.append(h.past(enough[-1]))
    begins = h.free() & enough[-1] & (flits_left == 0)
    h.assume((length > 0) & (length <= LONGEST_COST))
    spends = begins | (h.free() & (flits_left != 0))

    # Three nested accounts, each with one transfer, since solvers are poor at long sums. Credits
    # are `lent` from their sending until they are freed, `received` from their arrival, and `used`
    # from their spending.
    lent, received, used = (Signal(7, name=name) for name in ("lent", "received", "used"))
    given, dropped, read = h.free(6), h.free(), h.free()
    freed = dropped + read
    h.assume((received + given <= lent) & (freed <= used))
    m.d.comb += [
        balance.spend.eq(spends),
        balance.given.eq(given),
        returns.read.eq(read),
        returns.dropped.eq(dropped),
        returns.sent.eq(h.free()),
    ]
    m.d.sync += [
        flits_left.eq(Mux(begins, length, flits_left) - spends),
        lent.eq(lent + Mux(returns.sent, returns.offer, 0) - freed),
        received.eq(received + given - freed),
        used.eq(used + spends - freed),
    ]

    held = balance.credits - balance.spent
    h.claim(Const(1), lent + returns.offer + returns.reserve + sum(returns.freed) == SMALLEST_ROOM)
    h.claim(Const(1), (held + used == received) & (received <= lent))
    h.claim(Const(1), held >= flits_left)
    # With these, the claims of one cycle imply those of the next, and the solver has no search.
    for age, was_enough in enumerate(enough):
        h.claim(was_enough, held >= THRESHOLD - 2 - age)
    h.claim(Const(1), (returns.reserve >= returns.move) & (returns.offer + returns.move < 62))
    h.covers["credits_arrive"] = held > 2
    return h


def _by_channel(header: Value) -> dict[str, Value]:
    return {"request": header[KIND] >= 2, "response": header[KIND] == 1}


def _costs(h: Harness, moves: Value, flit: Value, last: Value) -> tuple[Value, dict[str, Value]]:
    """Reads a stream of packets: whether this flit is a header, and whose credit it costs (V1)."""
    in_packet, is_ae, header = Signal(), Signal(), Signal(KIND.stop)
    with h.m.If(moves):
        h.m.d.sync += [
            in_packet.eq(~last),
            is_ae.eq(~in_packet & ~last & _by_channel(flit)["request"] & flit[AE]),
            header.eq(Mux(in_packet, header, flit)),
        ]
    channels = _by_channel(Mux(in_packet, header, flit[KIND]))
    return moves & ~in_packet, {name: moves & ~is_ae & its for name, its in channels.items()}


def credits_spent() -> Harness:
    """The sender spends what its flits cost, begins only if allowed, and sends each offer once."""
    h = Harness()
    h.m.submodules.sender = sender = Sender()
    link = sender.link
    for source in (sender.requests, sender.responses):
        h.m.d.comb += [source.valid.eq(h.free()), source.payload.eq(h.free(129))]
    inputs = link.ready, sender.tags.available, sender.credits_due, sender.credits, sender.allowed
    h.m.d.comb += [port.eq(h.free(len(Value.cast(port)))) for port in inputs]
    requests = sender.requests
    in_request = Signal()
    with h.m.If(requests.valid & requests.ready):
        h.m.d.sync += in_request.eq(~requests.payload.last)
    h.assume(in_request | _by_channel(requests.payload.data)["request"])

    is_header, costs = _costs(h, link.valid & link.ready, link.payload.data, link.payload.last)
    h.claim(Const(1), sender.header_sent == is_header)
    h.claim(is_header, link.payload.data[CREDIT_FIELDS] == sender.credits.as_value())
    for channel, cost in costs.items():
        h.claim(Const(1), sender.spend[channel] == cost)
        h.claim(is_header & cost, h.past(sender.allowed[channel]))
    h.covers["an_ae_flit"] = link.valid & link.ready & ~is_header & ~Cat(costs.values()).any()
    return h


def credits_freed() -> Harness:
    """Whatever arrives, each flit that cost a credit is buffered or dropped, and no other."""
    h = Harness()
    h.m.submodules.arrivals = arrivals = PacketFilter()
    flit = arrivals.flit
    inputs = arrivals.valid, flit, arrivals.length, arrivals.crowded, arrivals.tags.outstanding
    h.m.d.comb += [port.eq(h.free(len(Value.cast(port)))) for port in inputs]
    h.m.d.comb += arrivals.accepting.eq(-1)
    h.assume(arrivals.valid | ~h.past(arrivals.valid & ~flit.last))

    is_header, costs = _costs(h, arrivals.valid, flit.data, flit.last)
    offered = h.past(h.past(Mux(is_header, flit.data[CREDIT_FIELDS], 0)))
    h.claim(Const(1), arrivals.credits.as_value() == offered)
    for channel, cost in costs.items():
        fates = h.past(arrivals.push[channel]) + arrivals.dropped[channel]
        h.claim(Const(1), fates == h.past(h.past(h.past(cost))))
        h.covers[f"a_{channel}_buffered"] = arrivals.push[channel]
        h.covers[f"a_{channel}_dropped"] = arrivals.dropped[channel]
    return h
