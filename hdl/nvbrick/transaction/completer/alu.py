"""The arithmetic of an atomic (X6)."""

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ...dimensions import FLIT_BITS
from ...lib.gates import wire
from ...lib.shaping import are_equal
from ..format import Operation

ALU_CYCLES = 5


class AtomicAlu(wiring.Component):
    """Has its outputs `ALU_CYCLES` after `start`. The first four inputs stay steady until then.

    It works on 64 bits. A 32-bit value fills the upper half, so carries and signs need no care.
    """

    operation: In(4)  # an `Operation`
    wide: In(1)  # the values have 64 bits, not 32
    word: In(2)  # the 32-bit word of a flit at which they begin
    operands: In(FLIT_BITS)  # the request's data flit
    memory: In(FLIT_BITS)  # the beat that was read
    load: In(1)  # pulse: takes the old value from `memory`
    start: In(1)  # pulse, after that
    result: Out(FLIT_BITS)  # the new value, in every place
    writes: Out(1)  # it is to be written, as it is unless a comparison failed

    def _pick(self, m: Module, flit: Signal, word: Value) -> Value:
        half = wire(m, "half", flit.word_select(word[1], 64))
        return Cat(Mux(self.wide, half[:32], 0), half.word_select(self.wide | word[0], 32))

    def elaborate(self, platform: object) -> Module:
        m = Module()
        operation = self.operation
        old, operand, total, result = (Signal(64, name=n) for n in ("old", "new", "sum", "value"))
        less, differs = Signal(), Signal(2)

        with m.If(self.load):
            m.d.sync += old.eq(self._pick(m, self.memory, self.word))
        # A comparison reads its first value in the cycle after `start`, and then turns to its
        # second.
        step = Signal(2)
        word = Signal(2)
        m.d.sync += [
            step.eq(Cat(self.start, step[0])),
            operand.eq(self._pick(m, self.operands, word)),
        ]
        swaps = operation == Operation.COMPARE_SWAP
        m.d.sync += word.eq(self.word ^ Mux(swaps & ~self.start, Mux(self.wide, 2, 1), 0))
        halves = zip((old[:32], old[32:]), (operand[:32], operand[32:]), strict=True)
        with m.If(step[1]):
            m.d.sync += differs.eq(Cat(~are_equal(m, "half", *pair) for pair in halves))

        signed = operation.matches(Operation.SMAX, Operation.SMIN)
        flip, takes_operand = Signal(), Signal()
        m.d.sync += [
            flip.eq(signed & (old[-1] != operand[-1])),
            less.eq(old < operand),
            takes_operand.eq((less ^ flip) != operation[0]),
            total.eq(old + operand),
            self.writes.eq(~swaps | ~differs.any()),
        ]
        with m.Switch(operation):
            with m.Case(Operation.ADD):
                m.d.sync += result.eq(total)
            with m.Case(Operation.CLEAR):
                m.d.sync += result.eq(old & ~operand)
            with m.Case(Operation.XOR):
                m.d.sync += result.eq(old ^ operand)
            with m.Case(Operation.OR):
                m.d.sync += result.eq(old | operand)
            with m.Case(Operation.AND):
                m.d.sync += result.eq(old & operand)
            with m.Case(Operation.SMAX, Operation.SMIN, Operation.UMAX, Operation.UMIN):
                m.d.sync += result.eq(Mux(takes_operand, operand, old))
            with m.Default():
                m.d.sync += result.eq(operand)
        m.d.comb += self.result.eq(
            Cat(Mux(self.wide, result[:32], result[32:]), result[32:]).replicate(2)
        )
        return m
