"""Which received packets carry the number that is expected next (R2)."""

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from ..dimensions import Dimensions
from ..lib.gates import wire
from ..lib.pipeline import any_of, delayed, pick_last, through_slots
from ..lib.shaping import are_equal, kept
from .digest import VETTING_CYCLES
from .flit import INCOMING, of_slots


def _is_successor(number: Value, before: Value) -> Value:
    """Needs no adder: a bit differs if and only if the one below it has gone from 1 to 0."""
    return number ^ before == Cat(1, before[:-1] & ~number[:-1])


class Sequencer(wiring.Component):
    """Marks the headers of packets that are in order. Latency: none, or 3 cycles in a wide word.

    For each slot where a word's first such header might lie, the others are worked out ahead.
    """

    def __init__(self, dimensions: Dimensions) -> None:
        self._pace = pace = dimensions.pace
        word, bits = data.ArrayLayout(INCOMING, pace), dimensions.number_bits
        super().__init__(
            {
                "i": In(word),  # from the deframer
                "o": Out(word),  # the same, with the other outputs
                "begins": Out(pace),  # its slots where a packet with the expected number begins
                "current": Out(1),  # it has an idle or a mark with that number (R10)
                "spoilt": Out(1),  # it has an error, which may condemn a packet
                "expected": Out(bits),  # the number after the packets of the words before `o`
                "rewind": In(1),  # ignores `o`, and sets `expected` to `to`
                "to": In(bits),  # a number
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        if self._pace == 1:
            following = self._match_flit(m)
        else:
            following = self._match_word(m, self._drop_after_spoiling(m))
        with m.If(self.rewind):
            m.d.sync += self.expected.eq(self.to)
        with m.Elif(self.begins.any()):
            m.d.sync += self.expected.eq(following)
        return m

    def _number(self, flit: data.View) -> Value:
        return flit.link.number[: len(self.expected)]

    def _match_flit(self, m: Module) -> Value:
        flit = self.i[0]
        in_order = kept(m, "in_order", are_equal(m, "number", self._number(flit), self.expected))
        m.d.comb += [
            self.o.eq(self.i),
            self.begins.eq(flit.header & ~flit.empty & in_order),
            self.current.eq(flit.header & flit.empty & in_order),
            self.spoilt.eq(flit.error),
        ]
        return self.expected + 1

    def _drop_after_spoiling(self, m: Module) -> data.View:
        """Returns the word a cycle later, with no header after an error that condemns a packet.

        Framing can return within a word, but only in a run, where an error condemns nothing.
        """
        headers, errors = of_slots(self.i, "header"), of_slots(self.i, "error")
        was_in_packet = Signal()
        opens = headers & ~of_slots(self.i, "empty")
        in_packet = through_slots(m, "in_packet", was_in_packet, opens, ~headers & ~errors)
        m.d.sync += was_in_packet.eq(in_packet[-1])
        spoils = delayed(m, "spoils", errors & Cat(in_packet[:-1]))
        arrived = delayed(m, "arrived", self.i)
        word = Signal.like(arrived)
        m.d.comb += word.eq(arrived)
        for slot, flit in enumerate(word):
            m.d.comb += flit.header.eq(arrived[slot].header & ~spoils[: slot + 1].any())
        m.d.comb += self.spoilt.eq(delayed(m, "spoilt", spoils.any(), VETTING_CYCLES - 1))
        return word

    def _match_word(self, m: Module, arrived: data.View) -> Value:
        slots, bits = range(self._pace), len(self.expected)
        numbers = [self._number(flit) for flit in self.i]
        is_packet = of_slots(arrived, "header") & ~of_slots(arrived, "empty")
        word, is_packet_now = delayed(m, "word", arrived), delayed(m, "is_packet", is_packet)

        # If the packet in a slot is in order: those that are too, and the number after them.
        chains: dict[int, Value] = {}
        for slot in reversed(slots):
            chain: Value = Const(0, self._pace)
            for later in reversed(slots[slot + 1 :]):
                succeeds = delayed(m, "succeeds", _is_successor(numbers[later], numbers[slot]))
                chain = Mux(succeeds & is_packet[later], chains[later], chain)
            chains[slot] = wire(m, f"chain_{slot}", chain | 1 << slot)
        chains = {slot: delayed(m, f"chained_{slot}", chain) for slot, chain in chains.items()}
        afters = [delayed(m, "after", (self._number(flit) + 1)[:bits]) for flit in arrived]
        ends = [kept(m, "end", pick_last(chains[at][at:], afters[at:])) for at in slots]

        # This runs a word ahead of `expected`.
        awaited = Signal(bits)
        backwards = list(reversed(slots))
        in_order = (
            are_equal(m, "number", Cat(self._number(word[at]), is_packet_now[at]), Cat(awaited, 1))
            for at in backwards
        )
        first = kept(m, "in_order", Cat(in_order))
        current = (it.header & it.empty & (self._number(it) == awaited) for it in word)
        m.d.sync += [self.begins.eq(0), self.current.eq(any_of(current))]
        with m.If(self.rewind):
            m.d.sync += awaited.eq(self.to)
        with m.Elif(any_of(first)):
            m.d.sync += [
                awaited.eq(pick_last(first, [ends[slot] for slot in backwards])),
                self.begins.eq(pick_last(first, [chains[slot] for slot in backwards])),
            ]
        m.d.comb += self.o.eq(delayed(m, "matched", word))
        return awaited
