"""The one arbiter: round-robin."""

from amaranth import Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from .gates import lowest, wire


def next_in_turn(m: Module, wants: Value, previous: Value) -> Value:
    """The `Arbiter`'s choice, for a user that has to know `previous` a cycle sooner than it."""
    return _first_due(m, wants, (-2 << previous)[: len(wants)])


def _first_due(m: Module, wants: Value, unserved: Value) -> Value:
    due = wire(m, "due", wants & unserved)
    return lowest(m, Mux(due.any(), due, wants))


class Arbiter(wiring.Component):
    """Gives the turn to the first place after its holder that wants it, going round.

    That is unfair if separate groups of places want it at different times, since each group moves
    the others' starting point. With `groups`, each place keeps its own note of having been served.
    """

    def __init__(self, count: int, *, groups: bool = False) -> None:
        self._groups = groups
        place = range(max(count, 2))
        super().__init__(
            {
                "wants": In(count),  # a bit for each place
                "winner": Out(place),  # whose turn would be next; 0 if nobody wants it
                "advance": In(1),  # gives the turn to `winner`
                "holder": Out(place),  # who was last given the turn
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        wants = self.wants
        if self._groups:
            served = Signal.like(wants)
            m.d.comb += self.winner.eq(_first_due(m, wants, ~served))
            # Once a whole group has been served, its next round begins.
            still_served = Mux((wants & ~served).any(), served, served & ~wants)
            with m.If(self.advance):
                m.d.sync += served.eq(still_served | 1 << self.winner)
        else:
            m.d.comb += self.winner.eq(next_in_turn(m, wants, self.holder))
        with m.If(self.advance):
            m.d.sync += self.holder.eq(self.winner)
        return m
