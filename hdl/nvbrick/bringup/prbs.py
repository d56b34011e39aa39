"""A bit error counter for one lane that carries PRBS31."""

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ..lib.gates import select, wire
from ..phy.keystream import FAR_TAP, continued

COUNT_BITS = 16
# An attempt to lock seeds itself in its first quarter, and must have no wrong bit in its last half.
# The lock is lost after as many wrong words in a row.
ATTEMPT_WORDS = 32


def _ones(m: Module, bits: Value) -> Signal:
    """A tree with a register at each level. Its leaves are tables, which take a LUT a bit."""
    total = Signal(range(len(bits) + 1), name=f"ones_of_{len(bits)}", reset_less=True)
    if len(bits) <= 4:
        counts = [Const(value.bit_count(), len(total)) for value in range(1 << len(bits))]
        m.d.sync += total.eq(select(counts, bits))
    else:
        half = len(bits) // 2
        m.d.sync += total.eq(_ones(m, bits[:half]) + _ones(m, bits[half:]))
    return total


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

        inverted, seeding = Signal(), Signal(init=1)
        word = Signal(width, reset_less=True)
        history = Signal(FAR_TAP, reset_less=True)
        wrong = Signal(width, reset_less=True)
        expected = wire(m, "expected", continued(m, history, FAR_TAP + width)[FAR_TAP:])
        m.d.sync += [
            word.eq(self.word ^ inverted.replicate(width)),
            history.eq(Cat(history, Mux(seeding, word, expected))[-FAR_TAP:]),
            wrong.eq(word ^ expected),
        ]
        wrong_bits = _ones(m, wrong)

        good, alive, spoilt = Signal(), Signal(), Signal()
        age = Signal(range(ATTEMPT_WORDS))
        m.d.sync += [
            alive.eq(history.any()),
            good.eq((wrong_bits == 0) & alive),
            seeding.eq(~self.locked & (age < ATTEMPT_WORDS // 4)),
            spoilt.eq(age[-1] & (spoilt | ~good)),
            age.eq(Mux(self.locked & good, 0, age + 1)),
        ]
        with m.If(age.all()):
            m.d.sync += self.locked.eq(good & (self.locked | ~spoilt))
            with m.If(~self.locked & (spoilt | ~good)):
                m.d.sync += inverted.eq(~inverted)

        # A reset comes late, and so reaches the count through `wipe`.
        wipe = Signal(init=1)
        count = Signal(COUNT_BITS + 1, reset_less=True)
        overflowed = Signal(reset_less=True)
        m.d.sync += wipe.eq(self.clear)
        m.d.comb += self.errors.eq(Mux(count[-1] | overflowed, -1, count))
        with m.If(wipe):
            m.d.sync += [count.eq(0), overflowed.eq(0)]
        with m.Elif(self.locked):
            m.d.sync += [count.eq(count + wrong_bits), overflowed.eq(overflowed | count[-1])]
        return m
