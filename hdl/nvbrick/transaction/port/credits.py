"""The two halves of one virtual channel's flow control (V1 to V3)."""

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from ..format import CREDIT_BITS

MAX_ALLOWANCE = 4096
# Covers the longest packet, and the flits that `enough` has yet to hear of.
THRESHOLD = 32
# A smaller batch waits for a header that is sent anyway, or for this many cycles.
BATCH = 32
PATIENCE = 64


class Balance(wiring.Component):
    """The sender's credits. While `enough`, and a cycle after, any packet may begin.

    `given` is added in every cycle. Reset it to end an epoch.
    """

    given: Signal
    spend: Signal
    enough: Signal

    def __init__(self) -> None:
        super().__init__({"given": In(CREDIT_BITS), "spend": In(1), "enough": Out(1)})
        self.credits = Signal(range(MAX_ALLOWANCE + 1))
        self.spent = Signal()

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.d.sync += [
            self.spent.eq(self.spend),
            self.credits.eq(self.credits + self.given - self.spent),
            self.enough.eq(self.credits[exact_log2(THRESHOLD) :].any()),
        ]
        return m


class Refund(wiring.Component):
    """The credits that the receiver has yet to give, which after a reset are all `room` of them.

    A header takes the whole `offer`, with `sent`. It grows by one a cycle, which is as fast as a
    link can spend it. `due` asks for a header.
    """

    read: Signal
    dropped: Signal
    sent: Signal
    offer: Signal
    due: Signal

    def __init__(self, room: int) -> None:
        super().__init__(
            {
                "read": In(1),
                "dropped": In(1),
                "sent": In(1),
                "offer": Out(CREDIT_BITS),
                "due": Out(1),
            }
        )
        self.reserve = Signal(range(room + 1), init=room)
        self.freed = Signal(2)
        self.move = Signal()

    def elaborate(self, platform: object) -> Module:
        m = Module()
        offer, reserve, move = self.offer, self.reserve, self.move
        waited = Signal(range(PATIENCE + 1))
        overdue = waited[-1]
        nearly_full = offer[2:].all()
        m.d.sync += [
            self.freed.eq(Cat(self.read, self.dropped)),
            move.eq(~nearly_full & (reserve[1:].any() | (reserve[0] & ~move))),
            reserve.eq(reserve + (self.freed[0] + self.freed[1] - move)),
            offer.eq(Mux(self.sent, move, offer + move)),
            waited.eq(Mux(self.sent, 0, waited + (offer.any() & ~overdue))),
            self.due.eq(~self.sent & ((offer >= BATCH) | overdue)),
        ]
        return m
