"""A bit error counter for one lane that carries PRBS31."""

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ..lib.gates import wire
from ..phy.keystream import FAR_TAP, continued

COUNT_BITS = 16
# Words in a row that must be right to gain the lock, or wrong to lose it.
GAIN_WORDS = 8
LOSE_WORDS = 32


def _ones(bits: Value) -> Value:
    half = len(bits) // 2
    return _ones(bits[:half]) + _ones(bits[half:]) if half else bits


class PrbsChecker(wiring.Component):
    """Needs no training, alignment or polarity, so it works on a link that will not come up.

    It seeds itself from the lane and then runs free, so that a wrong bit counts once.
    """

    def __init__(self, width: int) -> None:
        super().__init__(
            {
                "word": In(width),  # a raw word of the lane
                "clear": In(1),  # sets `errors` to 0
                "locked": Out(1),  # the lane carries PRBS31; a stuck one never does
                "errors": Out(COUNT_BITS),  # wrong bits while `locked`; it saturates
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        width = len(self.word)

        inverted = Signal()
        word = Signal(width, reset_less=True)
        history = Signal(FAR_TAP)
        wrong = Signal(width)
        expected = wire(m, "expected", continued(m, history, FAR_TAP + width)[FAR_TAP:])
        m.d.sync += [
            word.eq(self.word ^ inverted.replicate(width)),
            history.eq(Cat(history, Mux(self.locked, expected, word))[-FAR_TAP:]),
            wrong.eq(word ^ expected),
        ]

        good = Signal()
        streak = Signal(range(LOSE_WORDS))
        attempt = Signal(range(2 * LOSE_WORDS))
        m.d.sync += [good.eq(~wrong.any() & history.any()), attempt.eq(attempt + 1)]
        m.d.sync += streak.eq(Mux(good == self.locked, 0, streak + 1))
        limit = Mux(self.locked, LOSE_WORDS, GAIN_WORDS) - 1
        # The words still in the pipeline must be right too, or a wrong bit would seed the free run.
        seed_is_good = good & ~wrong.any() & (word == expected) & attempt[2:].any()
        with m.If((streak >= limit) & Mux(self.locked, ~good, seed_is_good)):
            m.d.sync += [self.locked.eq(~self.locked), streak.eq(0)]
        with m.Elif(~self.locked & attempt.all()):
            m.d.sync += inverted.eq(~inverted)

        new_errors = Signal(range(width + 1))
        total = wire(m, "total", self.errors + new_errors)
        m.d.sync += [
            new_errors.eq(Mux(self.locked, _ones(wrong), 0)),
            self.errors.eq(Mux(self.clear, 0, Mux(total[-1], -1, total))),
        ]
        return m
