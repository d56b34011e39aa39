"""From words of one width to words of another, lane by lane (L7)."""

from math import lcm
from typing import NamedTuple

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ..lib.gates import select, wire


class _Step(NamedTuple):
    takes: bool
    gives: bool
    backlog: int
    """The bits of a lane that have been taken before this step, and not given."""


def _schedule(in_bits: int, out_bits: int) -> list[_Step]:
    """One period, in which the side with the narrower words moves in every step."""
    steps, backlog = [], 0
    for _ in range(lcm(in_bits, out_bits) // min(in_bits, out_bits)):
        takes = backlog < out_bits
        gives = backlog + takes * in_bits >= out_bits
        steps.append(_Step(takes, gives, backlog))
        backlog += takes * in_bits - gives * out_bits
    return steps


class Gearbox(wiring.Component):
    """Keeps each lane's bits in order. Its handshakes run ahead of the words.

    So `i` can come straight from a RAM, or from logic that a register enables.
    """

    def __init__(self, lanes: int, in_bits: int, out_bits: int) -> None:
        self._lanes, self._in_bits, self._out_bits = lanes, in_bits, out_bits
        self._steps = _schedule(in_bits, out_bits)
        super().__init__(
            {
                "may_take": In(1, init=1),  # a word can be had
                "may_give": In(1, init=1),  # there is room for one
                "takes": Out(1, init=1),  # the next step waits for `may_take`, and uses it up
                "gives": Out(1, init=self._steps[0].gives),  # the same for `may_give`
                "i_taken": Out(1),  # a cycle after a step that takes: `i` is read
                "i": In(lanes * in_bits),  # lane 0 and the first bit lowest
                "o_valid": Out(1),  # 2 cycles after a step that gives: `o` is new
                "o": Out(lanes * out_bits),  # 0 until then
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        steps = self._steps
        step = Signal(range(len(steps)))

        def by_step(values: list[int]) -> Value:
            return select([Const(value, max(values).bit_length() or 1) for value in values], step)

        following = [*steps[1:], steps[0]]
        advance = (self.may_take | ~self.takes) & (self.may_give | ~self.gives)
        with m.If(advance):
            m.d.sync += [
                step.eq(Mux(step == len(steps) - 1, 0, step + 1)),
                self.takes.eq(by_step([it.takes for it in following])),
                self.gives.eq(by_step([it.gives for it in following])),
            ]

        backlogs = sorted({it.backlog for it in steps if it.gives})
        choice, giving = Signal(range(len(backlogs)), reset_less=True), Signal()
        m.d.sync += [
            choice.eq(by_step([backlogs.index(it.backlog) if it.gives else 0 for it in steps])),
            self.i_taken.eq(advance & self.takes),
            giving.eq(advance & self.gives),
            self.o_valid.eq(giving),
        ]

        kept = backlogs[-1]
        words = []
        for lane in range(self._lanes):
            history = Signal(kept, name=f"history_{lane}", reset_less=True)
            bits = wire(m, f"bits_{lane}", Cat(history, self.i.word_select(lane, self._in_bits)))
            with m.If(self.i_taken):
                m.d.sync += history.eq(bits[self._in_bits :])
            options = [bits[kept - backlog :][: self._out_bits] for backlog in backlogs]
            words.append(select(options, choice))
        with m.If(giving):
            m.d.sync += self.o.eq(Cat(words))
        return m
