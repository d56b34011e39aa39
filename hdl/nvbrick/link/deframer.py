"""Finding and checking the headers among received flits (F8, F9, I3, I5)."""

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from ..dimensions import FLIT_BITS, STANDARD, Dimensions
from ..lib.gates import at_least, wire
from ..lib.pipeline import delayed, pick_last, through_slots
from ..lib.shaping import are_equal
from .crc import CrcDivider
from .flit import HEADER, INCOMING, of_slots
from .headers import MATCH_CYCLES, HeaderChain, RunCounter
from .partner import SHORT_TAG_BITS, TAG_IDLE, TAG_IDLE_FIXED

# What is known of a flit before its CRC is.
_NOTES = data.StructLayout(
    {
        "ends_codeword": 1,  # it is in a header's place
        "follows_run": 1,  # so the next flit is a header too
        "illegal": 1,  # it is no header, or no header that may be here
        "is_tag_idle": 1,  # it follows a run, and has the fixed bits of one
        "intrudes": 1,  # it follows a run, inside a packet or before a payload was checked
        "is_last": 1,  # it ends its packet; of payload, only at a flit a clock
    }
)

# What a flit means to a receiver that is framed, and to one that is lost.
_VERDICT = data.StructLayout(
    {
        "header": 1,  # a good one
        "tag_idle": 1,  # a sound one
        "payload": 1,  # it is in no header's place
        "fails": 1,  # it is in a header's place, and neither of the first two
        "frames": 1,  # the next flit is framed in any case
        "is_last": 1,  # as in the notes
    }
)


def _as_tag_idle(flit: data.View) -> data.View:
    return TAG_IDLE(flit.transaction[: TAG_IDLE.size])


def _has_fixed_bits(flit: data.View) -> Value:
    """Those of a tag idle (I2)."""
    return Cat(_as_tag_idle(flit).fixed, flit.link.length) == TAG_IDLE_FIXED


class Deframer(wiring.Component):
    """Labels each flit while framed, and nothing while lost. It has no back-pressure.

    A header comes out only after its CRC has passed. Payload comes out unchecked: the next `header`
    vouches for it, and an `error` condemns it. Latency: 3 cycles, or 9 with several flits a clock.

    When `tagged`, it first becomes framed at a tag idle with `echoes`, and from then only that
    sender's headers are good. Whether the sender is the partner is for `PartnerCheck` to say.
    """

    def __init__(self, dimensions: Dimensions = STANDARD) -> None:
        self._dimensions, pace = dimensions, dimensions.pace
        self._runs, self._divider = RunCounter(dimensions), CrcDivider(pace)
        # The cycles after which a word's headers are known, then their remainders, and its labels.
        self._wait = int(pace > 1)
        self._found_at = self._runs.latency + self._wait
        self._divided_at = self._found_at - self._divider.begins_after + self._divider.latency
        self._judged_at = self._divided_at + self._wait
        super().__init__(
            {
                "flits": In(FLIT_BITS * pace),  # a word in every cycle
                "enable": In(1),  # without it the deframer is lost, and forgets the sender
                "tagged": In(1),  # the far end sends epoch tags (I1)
                "incoming": Out(data.ArrayLayout(INCOMING, pace)),  # the flits and their labels
                "upcoming": Out(FLIT_BITS),  # the first flit of the next `incoming`, unchecked
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.divider = divider = self._divider
        # The word, by the cycles since it came in.
        words = [data.ArrayLayout(HEADER, self._dimensions.pace)(self.flits)]
        for age in range(self._judged_at):
            words.append(delayed(m, f"flits_after_{age}", words[-1]))
        m.d.comb += divider.flits.eq(words[self._found_at - divider.begins_after])

        was_framed = Signal()
        notes = self._find_headers(m, words)
        salt = self._take_salt(m, notes, words[self._found_at], was_framed)
        notes = delayed(m, "noted", notes, self._divided_at - self._found_at - 1, reset=True)
        verdicts = self._judge(m, words[self._divided_at], notes, salt, was_framed)
        verdicts = delayed(m, "verdicts", verdicts, self._wait, reset=True)
        framed = self._label(m, words[-1], verdicts)
        m.d.sync += was_framed.eq(self.enable & (was_framed | framed))
        m.d.comb += self.upcoming.eq(words[-1][0])
        return m

    def _find_headers(self, m: Module, words: list[data.View]) -> data.View:
        """A length is followed before its CRC is known.

        If that then fails, framing is lost before any flit after it is labelled.
        """
        pace, wait = self._dimensions.pace, self._wait
        m.submodules.runs = runs = self._runs
        m.submodules.chain = chain = HeaderChain(pace, runs.latency)
        m.d.comb += [
            runs.flits.eq(self.flits),
            runs.enable.eq(self.enable),
            chain.flits.eq(self.flits),
            chain.follows_run.eq(runs.follows_run),
        ]
        headers = delayed(m, "headers", chain.headers, wait, reset=True)
        follows_run = delayed(m, "follows_run", runs.follows_run, wait, reset=True)

        notes = Signal(data.ArrayLayout(_NOTES, pace))
        was_header, was_alone = Signal(), Signal()
        after_header: Value = was_header
        after_lone: Value = was_alone
        for slot, note in enumerate(notes):
            length = words[self._found_at][slot].link.length
            fixed = self.tagged & _has_fixed_bits(words[self._found_at - 1][slot])
            header, after_run = headers[slot], follows_run[slot]
            too_long = Mux(
                after_run, length.any(), at_least(length, self._dimensions.longest_packet + 1)
            )
            alone = wire(m, f"alone_{slot}", after_run | (header & (length[1:] == 0)))
            m.d.comb += [
                self._divider.begins[slot].eq(after_header | after_run),
                note.ends_codeword.eq(header),
                note.follows_run.eq(after_run),
                note.illegal.eq(~header | too_long),
                note.is_tag_idle.eq(after_run & delayed(m, f"has_fixed_bits_{slot}", fixed)),
                note.intrudes.eq(after_run & ~after_lone),
                note.is_last.eq(chain.next_is_header if pace == 1 else alone),
            ]
            after_header, after_lone = header, alone
        m.d.sync += [was_header.eq(after_header), was_alone.eq(after_lone)]
        return notes

    def _take_salt(self, m: Module, notes: data.View, word: data.View, fixed: Signal) -> Signal:
        """The sender's tag is taken before its idle is checked, in time for the next header.

        It counts only once that check has passed, and framing has begun.
        """
        salt, is_tag_idle = Signal(SHORT_TAG_BITS), of_slots(notes, "is_tag_idle")
        tags = [_as_tag_idle(flit).tag[:SHORT_TAG_BITS] for flit in word]
        with m.If(~self.enable):
            m.d.sync += salt.eq(0)
        with m.Elif(is_tag_idle.any() & ~fixed):
            m.d.sync += salt.eq(pick_last(is_tag_idle, tags))
        return salt

    def _judge(
        self, m: Module, word: data.View, early: data.View, salt: Signal, was_framed: Signal
    ) -> data.View:
        """Takes the notes a cycle before the remainders."""
        notes = delayed(m, "notes", early, reset=True)
        alike = delayed(m, "alike", self._runs.alike, self._divided_at - MATCH_CYCLES)
        verdicts = Signal(data.ArrayLayout(_VERDICT, len(word)))
        for slot, (soon, note, verdict) in enumerate(zip(early, notes, verdicts, strict=True)):
            expected = delayed(m, f"salt_{slot}", Mux(soon.is_tag_idle, 0, salt))
            must_be_a_mark = soon.follows_run & self.tagged & ~soon.is_tag_idle
            misplaced = delayed(m, f"must_be_a_mark_{slot}", must_be_a_mark) & ~alike[slot]
            remainder = self._divider.remainders[slot]
            faults = Cat(remainder[SHORT_TAG_BITS:], note.illegal, misplaced)
            good = are_equal(m, "remainder", remainder[:SHORT_TAG_BITS], expected, unless=faults)
            introduces = note.is_tag_idle & _as_tag_idle(word[slot]).echoes
            reframes = note.follows_run & (was_framed | ~self.tagged)
            m.d.comb += [
                verdict.header.eq(good & ~note.is_tag_idle & ~note.intrudes),
                verdict.tag_idle.eq(good & note.is_tag_idle),
                verdict.payload.eq(~note.ends_codeword),
                verdict.fails.eq(note.ends_codeword & (~good | note.intrudes)),
                verdict.frames.eq(reframes | (good & introduces)),
                verdict.is_last.eq(note.is_last),
            ]
        return verdicts

    def _label(self, m: Module, word: data.View, verdicts: data.View) -> Value:
        """Returns whether the word's first flit is framed."""
        # The verdict is the slowest logic here, so `framed` is put together after its registers.
        kept_framing, reframed = Signal(), Signal()
        first = wire(m, "framed", reframed | (kept_framing & ~self.incoming[-1].error))
        frames, fails = of_slots(verdicts, "frames"), of_slots(verdicts, "fails")
        framing = through_slots(m, "framed", first, frames[:-1], ~fails)
        m.d.sync += [
            kept_framing.eq(self.enable & framing[-1]),
            reframed.eq(self.enable & frames[-1]),
        ]
        for slot, (flit, verdict, out) in enumerate(
            zip(word, verdicts, self.incoming, strict=True)
        ):
            for name, value in {
                "header": framing[slot] & verdict.header,
                "tag_idle": verdict.tag_idle,
                "payload": framing[slot] & verdict.payload,
                "error": framing[slot] & verdict.fails,
                "empty": flit.link.length == 0,
                "last": verdict.is_last,
            }.items():
                m.d.comb += out[name].eq(delayed(m, f"{name}_{slot}", value, reset=True))
            contents = Mux(verdict.payload, flit, flit.transaction)
            m.d.comb += [
                out.data.eq(delayed(m, f"data_{slot}", contents)),
                out.link.eq(delayed(m, f"link_{slot}", flit.link)),
            ]
        return first
