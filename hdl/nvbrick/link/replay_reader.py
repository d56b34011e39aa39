"""The replay buffer's reader: which flits go next, and under which numbers (R1, R5, R6)."""

from amaranth import Cat, Const, Module, Mux, ResetInserter, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from ..dimensions import Dimensions
from ..lib.gates import at_least, select, wire
from ..lib.pipeline import any_of, count_ones
from ..lib.shaping import are_equal, kept
from .flit import BEAT, ENDING, LENGTH_BITS, OUTGOING

# The limit on packets acts this many cycles late.
LATE_CYCLES = 4


def header_banks(pace: int) -> int:
    """The most headers in a word. A frame's packet has payload, so two slots share a bank."""
    return -(-pace // 2)


def stored_header(frames: bool) -> data.StructLayout:
    return data.StructLayout({"length": LENGTH_BITS, **({"ending": ENDING} if frames else {})})


class _Parts(wiring.Component):
    """Sorts a word's slots into the packet that is under way, and those that begin in it."""

    def __init__(self, pace: int) -> None:
        super().__init__(
            {
                "loaded": In(pace),  # the slots that hold a flit
                "last": In(pace),  # those whose flit ends a packet; of a header, anything
                "fetch": In(1),  # takes them
                "tick": In(1),  # without `fetch`: only `continuing` has gone
                "continuing": Out(pace),  # a cycle later: the rest of the packet under way
                "beginning": Out(pace),  # the slots of other packets
                "payload": Out(pace),  # those of them that hold no header
                "begun": Out(pace),  # a header is in this slot, or in one before it
                # How many headers lie before each slot, and at the end in the whole word.
                "earlier": Out(data.ArrayLayout(range(header_banks(pace) + 1), pace + 1)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        was_between = Signal(init=1)
        between: Value = was_between
        headers: list[Value] = []
        with m.If(self.tick):
            m.d.sync += self.continuing.eq(0)
        for slot, loaded in enumerate(self.loaded):
            headers.append(wire(m, f"header_{slot}", loaded & between))
            begun = any_of(headers)
            with m.If(self.fetch):
                m.d.sync += [
                    self.continuing[slot].eq(loaded & ~begun),
                    self.beginning[slot].eq(loaded & begun),
                    self.payload[slot].eq(loaded & begun & ~between),
                    self.begun[slot].eq(begun),
                    self.earlier[slot + 1].eq(count_ones(Cat(headers))),
                ]
            between = kept(m, f"between_{slot}", ~loaded | (self.last[slot] & ~between))
        with m.If(self.fetch):
            m.d.sync += was_between.eq(between)
        return m


class ReplayReader(wiring.Component):
    """Reads a word in each tick, and stops only between packets.

    A flit keeps its slot. So a word may be given in two parts, with idles in the other slots.
    """

    def __init__(self, pointer_bits: int, dimensions: Dimensions, *, frames: bool) -> None:
        self._pace = pace = dimensions.pace
        self._frames, self._numbers = frames, 1 << dimensions.number_bits
        count_bits = dimensions.number_bits + 1
        super().__init__(
            {
                "fetched": Out(pointer_bits),  # the next flit to read
                "fetch": Out(1),  # the RAMs are to read its word
                "flits": In(data.ArrayLayout(BEAT, pace)),  # what they have read
                "headers": In(data.ArrayLayout(stored_header(frames), header_banks(pace))),  # too
                "committed": In(pointer_bits),  # the end of the last whole packet
                "opened": In(1),  # from the `AckTracker`, as are the next two
                "oldest": In(count_bits),  # the first packet that is not acknowledged
                "oldest_address": In(pointer_bits),  # where it begins
                "unsent": Out(count_bits),  # the first packet that has never been sent
                "overtaken": Out(1),  # the next packet to give has been acknowledged already
                "outgoing": Out(data.ArrayLayout(OUTGOING, pace)),  # to the framer
                "tick": In(1),  # it takes them
                "may_begin": In(1),  # packets may begin in them
                "rewind": In(1),  # goes back to `oldest`
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        held_back = Signal(init=1)
        seek = Signal()
        may_begin = self.may_begin & ~held_back
        loaded = self._fetch(m, seek)
        if self._pace == 1:
            first = self._give_flit(m, loaded, may_begin, seek)
            begun, earlier = loaded & first, [Const(0), Const(1)]
        else:
            parts = self._give_word(m, loaded, may_begin, seek)
            begun, earlier = parts.begun, list(parts.earlier)
        number = self._number(m, Mux(may_begin, begun, 0), earlier, seek)

        # It is negative when the next packet to offer has been acknowledged already.
        in_flight = Signal.like(number)
        most_in_flight = self._numbers - LATE_CYCLES * header_banks(self._pace)
        m.d.comb += self.overtaken.eq(in_flight[-1])
        m.d.sync += [
            in_flight.eq(number - self.oldest),
            held_back.eq(self.overtaken | at_least(in_flight[:-1], most_in_flight) | ~self.opened),
            seek.eq(self.rewind | (self.overtaken & held_back & self.outgoing[0].first)),
        ]
        return m

    def _fetch(self, m: Module, seek: Signal) -> Signal:
        """Returns the slots of `flits` that are new, and belong to whole packets."""
        slot_bits = exact_log2(self._pace)
        slot, row = self.fetched[:slot_bits], self.fetched[slot_bits:]
        end_slot, end_row = self.committed[:slot_bits], self.committed[slot_bits:]
        in_last_row = are_equal(m, "end", row, end_row)
        loaded = Signal(self._pace)
        with m.If(seek):
            m.d.sync += [self.fetched.eq(self.oldest_address), loaded.eq(0)]
        with m.Elif(self.fetch):
            for at, is_loaded in enumerate(loaded):
                is_whole = ~in_last_row | at_least(end_slot, at + 1)
                m.d.sync += is_loaded.eq(~at_least(slot, at + 1) & is_whole)
            m.d.sync += slot.eq(Mux(in_last_row, end_slot, 0))
            with m.If(~in_last_row):
                m.d.sync += row.eq(row + 1)
        return loaded

    def _give_flit(self, m: Module, loaded: Signal, may_begin: Value, seek: Signal) -> Signal:
        """The flit before says whether this is a header, so it can go straight from the RAM."""
        first = Signal(init=1)
        out = self.outgoing[0]
        goes = ~first | may_begin
        m.d.comb += [
            self.fetch.eq(kept(m, "fetch", ~loaded | (self.tick & goes))),
            out.valid.eq(loaded & goes),
            out.first.eq(first),
        ]
        self._give(m, self.flits, self.headers)
        with m.If(seek):
            m.d.sync += first.eq(1)
        with m.Elif(self.tick & loaded & goes):
            m.d.sync += first.eq(self.flits[0].last & ~(first & self._frames))
        return first

    def _give_word(self, m: Module, loaded: Signal, may_begin: Value, seek: Signal) -> _Parts:
        parts = _Parts(self._pace)
        m.submodules.parts = ResetInserter(seek)(parts)
        flits = Signal.like(self.flits, reset_less=True)
        headers = Signal.like(self.headers, reset_less=True)
        with m.If(self.fetch):
            m.d.sync += [flits.eq(self.flits), headers.eq(self.headers)]
        self._give(m, flits, headers)

        valid = kept(m, "valid", parts.continuing | Mux(may_begin, parts.beginning, 0))
        first = kept(m, "first", ~(parts.continuing | Mux(may_begin, parts.payload, 0)))
        fetch = kept(m, "fetch", self.tick & (may_begin | ~parts.begun[-1]))
        m.d.comb += [
            parts.loaded.eq(loaded),
            parts.last.eq(Cat(flit.last for flit in self.flits)),
            parts.tick.eq(self.tick),
            parts.fetch.eq(fetch),
            self.fetch.eq(fetch),
        ]
        for slot, out in enumerate(self.outgoing):
            m.d.comb += [out.valid.eq(valid[slot]), out.first.eq(first[slot])]
        return parts

    def _give(self, m: Module, flits: data.View, headers: data.View) -> None:
        for slot, out in enumerate(self.outgoing):
            header = headers[slot // 2]
            m.d.comb += [out.data.eq(flits[slot].data), out.length.eq(header.length)]
            if self._frames:
                m.d.comb += out.ending.eq(header.ending)

    def _number(self, m: Module, begun: Value, earlier: list[Value], seek: Signal) -> Signal:
        """Returns the next header's number.

        An idle follows a header in one word only when no packet is left. It can then carry the
        number that the next would have.
        """
        most = header_banks(self._pace)
        numbers = [Signal.like(self.oldest, name=f"number_{n}", init=n) for n in range(most)]
        for slot, out in enumerate(self.outgoing):
            own = select(numbers[: slot // 2 + 1], earlier[slot][: exact_log2(most)])
            m.d.comb += out.number.eq(Mux(begun[slot], own, self.unsent))

        count = earlier[-1] if most > 1 else Const(1)
        is_new = any_of(
            at_least(count, n + 1) & are_equal(m, f"unsent_{n}", number, self.unsent)
            for n, number in enumerate(numbers)
        )
        begins = wire(m, "begins", self.tick & begun[-1])
        with m.If(begins & is_new):
            m.d.sync += self.unsent.eq(numbers[0] + count)
        for n, number in enumerate(numbers):
            with m.If(seek):
                m.d.sync += number.eq(self.oldest + n)
            with m.Elif(begins):
                m.d.sync += number.eq(number + count)
        return numbers[0]
