"""The two halves of one virtual channel's flow control (V1 to V3)."""

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from ...dimensions import STANDARD, Dimensions
from ...lib.gates import at_least
from ...lib.timer import Timer
from ..format import CREDIT_BITS

CHANNELS = ("request", "response")
EACH_CHANNEL = data.StructLayout(dict.fromkeys(CHANNELS, 1))
CREDITS = data.StructLayout(dict.fromkeys(CHANNELS, CREDIT_BITS))

MAX_ALLOWANCE = 4096
# Credits for the longest packet, and for the flits that are spent before `enough` has fallen.
THRESHOLD = 32
# This many credits get a CREDIT of their own at once. Fewer wait a while for another header.
BATCH = 32


class CreditBalance(wiring.Component):
    """The credits that a sender holds. Reset it to end an epoch."""

    given: In(CREDIT_BITS)  # is added in every cycle
    spend: In(1)  # takes one
    enough: Out(1)  # any packet may begin, now or in the next cycle

    def __init__(self) -> None:
        super().__init__()
        self.credits = Signal(range(MAX_ALLOWANCE + 1))
        self.spent = Signal()

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.d.sync += [
            self.spent.eq(self.spend),
            self.credits.eq(self.credits + self.given - self.spent),
            self.enough.eq(at_least(self.credits, THRESHOLD)),
        ]
        return m


class CreditReturn(wiring.Component):
    """The credits that a receiver has yet to give, which after a reset are all `room` of them.

    They `move` from `reserve` to `offer` at one a cycle, which is as fast as a link spends them.
    """

    read: In(1)  # pulse: a flit has left the buffer
    dropped: In(1)  # pulse: a flit that cost a credit was never buffered
    sent: In(1)  # pulse: a header takes the whole `offer`
    offer: Out(CREDIT_BITS)  # for the next header
    due: Out(1)  # asks for a header

    def __init__(self, room: int, dimensions: Dimensions = STANDARD) -> None:
        super().__init__()
        self._delay = dimensions.credit_delay
        self.reserve = Signal(range(room + 1), init=room)
        self.freed = Signal(2)
        self.move = Signal()

    def elaborate(self, platform: object) -> Module:
        m = Module()
        offer, reserve, move = self.offer, self.reserve, self.move
        overdue = Timer(m, "waited", self._delay, restart=self.sent, run=offer.any()).expired
        nearly_full = offer[2:].all()
        m.d.sync += [
            self.freed.eq(Cat(self.read, self.dropped)),
            move.eq(~nearly_full & (reserve[1:].any() | (reserve[0] & ~move))),
            reserve.eq(reserve + (self.freed[0] + self.freed[1] - move)),
            offer.eq(Mux(self.sent, move, offer + move)),
            self.due.eq(~self.sent & ((offer >= BATCH) | overdue)),
        ]
        return m
