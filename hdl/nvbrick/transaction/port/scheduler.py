"""Which packet a port sends next (V4)."""

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from ...lib.arbiter import next_in_turn
from .credits import EACH_CHANNEL

CHOICE = data.StructLayout(EACH_CHANNEL.members | {"credit": 1})


class Scheduler(wiring.Component):
    """Chooses requests and responses in turn, and a CREDIT if there is neither.

    It chooses a cycle ahead, so that there is no gap between packets, and chooses anew in every
    cycle until a header is taken.
    """

    soon: In(EACH_CHANNEL)  # it will have a packet to begin once the present flit has gone
    credits_due: In(1)  # a header is wanted, for the credits that it would carry
    discard: In(EACH_CHANNEL)  # its packets are to go nowhere
    offered: In(1)  # the chosen packet has a flit
    last: In(1)  # that flit ends the packet
    ready: In(1)  # a flit that is offered is taken
    chosen: Out(CHOICE)  # at most one is set
    discarding: Out(1)  # the chosen packet goes nowhere
    between: Out(1, init=1)  # the next flit is a header

    def elaborate(self, platform: object) -> Module:
        m = Module()
        soon, chosen = self.soon, self.chosen
        taken = self.ready & self.offered
        request_went_last = Signal(init=1)
        with m.If(taken):
            m.d.sync += [self.between.eq(self.last), request_went_last.eq(chosen.request)]

        goes_now = self.ready & (chosen.request | chosen.response)
        previous = Mux(goes_now, ~chosen.response, request_went_last)
        request_next = next_in_turn(m, Cat(soon.response, soon.request), previous)
        with m.If(Mux(taken, self.last, self.between)):
            m.d.sync += [
                chosen.request.eq(request_next),
                chosen.response.eq(soon.response & ~request_next),
                chosen.credit.eq(self.credits_due & ~soon.request & ~soon.response),
                self.discarding.eq(
                    Mux(request_next, self.discard.request, soon.response & self.discard.response)
                ),
            ]
        return m
