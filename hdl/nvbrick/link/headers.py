"""Where the headers lie among received flits, by their lengths and by runs of marks (F1, F9)."""

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from ..dimensions import FLIT_BITS, STANDARD, Dimensions
from ..lib.gates import at_least, select, wire
from ..lib.pipeline import delayed, pick, pick_last, staged
from ..lib.shaping import kept
from .flit import HEADER, LENGTH_BITS
from .mark import MARK_LIKENESS, MarkMatcher

# From a flit until `MarkMatcher` has judged it.
MATCH_CYCLES = 2


class RunCounter(wiring.Component):
    """Finds the flits that follow 22 in a row that are like marks."""

    def __init__(self, dimensions: Dimensions = STANDARD) -> None:
        self._dimensions, pace = dimensions, dimensions.pace
        # A flit that has a word to itself depends only on earlier words.
        self.latency = MATCH_CYCLES - 1 if pace == 1 else MATCH_CYCLES + 1
        super().__init__(
            {
                "flits": In(FLIT_BITS * pace),  # a word in every cycle
                "enable": In(1),  # without it, no flit counts
                "alike": Out(pace),  # its slots that are like marks, 2 cycles later
                "follows_run": Out(pace),  # after `latency` cycles
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        pace, run_marks, alike = self._dimensions.pace, self._dimensions.run_marks, self.alike
        for slot in range(pace):
            m.submodules[f"matcher_{slot}"] = matcher = MarkMatcher(MARK_LIKENESS)
            m.d.comb += [
                matcher.flit.eq(self.flits.word_select(slot, FLIT_BITS)),
                alike[slot].eq(matcher.alike),
            ]

        # Bit n of `enough` says that marks up to slot n will make a run.
        marks, enough = Signal(range(run_marks + pace - 1)), Signal(pace)
        with m.If(~alike.all() | ~self.enable):
            trailing = pick_last(~alike, [Const(pace - 1 - slot) for slot in range(pace)])
            m.d.sync += [marks.eq(Mux(self.enable, trailing, 0)), enough.eq(0)]
        with m.Elif(~enough[0]):
            m.d.sync += [
                marks.eq(marks + pace),
                enough.eq(Cat(at_least(marks, run_marks - 1 - pace - n) for n in range(pace))),
            ]
        ends_run = Cat(enough[slot] & alike[: slot + 1].all() for slot in range(pace))
        if pace == 1:
            m.d.comb += self.follows_run.eq(ends_run)
        else:
            ended_run = delayed(m, "ended_run", ends_run[-1], reset=True)
            m.d.sync += self.follows_run.eq(Cat(ended_run, ends_run[:-1]))
        return m


class HeaderChain(wiring.Component):
    """Follows each header's length to the next header, before any CRC is known.

    A flit that follows a run is a header of one flit, whatever went before. For each slot where a
    word's first header might lie, the others are worked out ahead, so the loop only has to choose.
    """

    def __init__(self, pace: int, latency: int) -> None:
        self._pace, self._latency = pace, latency
        super().__init__(
            {
                "flits": In(data.ArrayLayout(HEADER, pace)),  # a word in every cycle
                "follows_run": In(pace),  # its slots that do, `latency` cycles later
                "headers": Out(pace),  # its slots that are headers, at the same time
                "next_is_header": Out(1),  # the next word has one, at the same time
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        pace, forced = self._pace, self.follows_run
        slot_bits = exact_log2(pace)
        headers, exits, are_soon = self._look_ahead(m)

        # The next header's place, counted from the beginning of the word before.
        place = Signal(len(exits[0]), init=pace)
        slot, word = place[:slot_bits], place[slot_bits:]
        in_this_word = Signal(init=1)
        exit_ = wire(m, "exit", select(exits, slot))
        with m.If(in_this_word):
            m.d.sync += place.eq(exit_)
        with m.Else():
            m.d.sync += word.eq(word - 1)
        soon = kept(m, "soon", Mux(in_this_word, select(are_soon, slot), word == 2))
        chained = Mux(in_this_word, select(headers, slot), 0)

        # The flits that follow a run are side by side, and the chain goes on after the last.
        resumed = Const(0, pace)
        if pace > 1:
            with m.If(forced.any()):
                m.d.sync += place.eq(pick_last(forced, [*exits[1:], Const(pace)]))
            resumed = pick(forced & ~(forced >> 1), [*headers[1:], Const(0, pace)])
        soon_after_run = [*are_soon[1:], Const(1)]
        in_next_word = wire(m, "next", pick_last(Cat(0, forced), [soon, *soon_after_run]))
        before_run = Cat(~forced[: n + 1].any() for n in range(pace))
        m.d.sync += in_this_word.eq(in_next_word)
        m.d.comb += [
            self.headers.eq((chained & before_run) | forced | resumed),
            self.next_is_header.eq(in_next_word),
        ]
        return m

    def _look_ahead(self, m: Module) -> tuple[list[Value], list[Value], list[Value]]:
        """For a first header in each slot: the word's headers, and the place of the one after.

        The third list says whether that place is in the next word.
        """
        pace = self._pace
        flits = delayed(m, "flits", self.flits)
        if pace == 1:
            return [Const(1)], [flits[0].link.length], [~at_least(flits[0].link.length, 2)]

        headers: dict[int, Value] = {}
        exits: dict[int, Value] = {}
        for slot in reversed(range(pace)):
            length = flits[slot].link.length
            size = wire(m, f"size_{slot}", Cat(length[0] | (length[1:] == 0), length[1:]))
            later = range(slot + 1, pace)
            lands = delayed(m, f"lands_{slot}", Cat(size == at - slot for at in later))
            # A length that overflows is reserved, so framing is lost anyway.
            own_exit = delayed(m, f"own_exit_{slot}", (size + slot)[:LENGTH_BITS])
            header = Const(1 << slot, pace)
            for lands_here, at in zip(lands, later, strict=True):
                header |= Mux(lands_here, headers[at], 0)
                own_exit = Mux(lands_here, exits[at], own_exit)
            headers[slot] = wire(m, f"headers_from_{slot}", header)
            exits[slot] = wire(m, f"exit_from_{slot}", own_exit)
        left = self._latency - 2
        return (
            [staged(m, f"headers_{slot}", headers[slot], left) for slot in range(pace)],
            [staged(m, f"exit_{slot}", exits[slot], left) for slot in range(pace)],
            [staged(m, "is_soon", ~at_least(exits[slot], 2 * pace), left) for slot in range(pace)],
        )
