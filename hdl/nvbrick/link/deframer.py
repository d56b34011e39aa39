"""Finding and checking the headers among received flits (F8, F9, I3, I5)."""

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ..dimensions import FLIT_BITS, STANDARD, Dimensions
from ..lib.shaping import are_equal
from .crc import CrcDivider
from .flit import HEADER, INCOMING, LENGTH_BITS
from .mark import MARK_LIKENESS, MarkMatcher
from .partner import SHORT_TAG_BITS, TAG_IDLE, TAG_IDLE_FIXED


def _has_fixed_bits(flit: Value) -> Value:
    """Those of a tag idle (I2)."""
    fixed = TAG_IDLE(flit[: TAG_IDLE.size]).fixed
    return Cat(fixed, HEADER(flit).link.length) == TAG_IDLE_FIXED


class Deframer(wiring.Component):
    """Labels each flit while framed, and nothing while lost. Latency: 3 cycles, no back-pressure.

    A header comes out only after its CRC has passed. Payload comes out unchecked: the next `header`
    vouches for it, and an `error` condemns it.

    When `tagged`, it first becomes framed at a tag idle with `echoes`, and from then only that
    sender's headers are good. Whether the sender is the partner is for `PartnerCheck` to say.
    """

    flit: In(FLIT_BITS)  # one in every cycle
    enable: In(1)  # without it the deframer is lost, and forgets the sender
    tagged: In(1)  # the far end sends epoch tags (I1)
    incoming: Out(INCOMING)  # the flit and its labels
    upcoming: Out(FLIT_BITS)  # the flit of the next `incoming`, not yet checked

    def __init__(self, dimensions: Dimensions = STANDARD) -> None:
        self._dimensions = dimensions
        super().__init__()

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.divider = divider = CrcDivider()
        m.submodules.matcher = matcher = MarkMatcher(MARK_LIKENESS)

        # A suffix is the number of cycles since the flit came in.
        flit_1 = Signal(HEADER, reset_less=True)
        flit_2 = Signal(HEADER, reset_less=True)
        m.d.comb += [divider.flit.eq(self.flit), matcher.flit.eq(self.flit)]
        m.d.sync += [flit_1.eq(self.flit), flit_2.eq(flit_1)]

        run_marks = self._dimensions.run_marks
        marks = Signal(range(run_marks))
        one_mark_short = Signal()
        with m.If(~matcher.alike | ~self.enable):
            m.d.sync += [marks.eq(0), one_mark_short.eq(0)]
        with m.Elif(~one_mark_short):
            m.d.sync += [marks.eq(marks + 1), one_mark_short.eq(marks == run_marks - 2)]
        follows_run_1 = matcher.alike & one_mark_short

        # A length is followed before its CRC is known. If that then fails, framing is lost before
        # any flit after it is labelled. While lost, each flit counts as a codeword of its own, so
        # that the one after a run can be checked.
        framed, stays_lost = Signal(), Signal()
        follows_run_2 = Signal()
        is_header_1 = Signal(init=1)
        flits_left = Signal(LENGTH_BITS)
        length = flit_1.link.length
        is_last_1 = Mux(is_header_1, length[1:] == 0, flits_left == 2)
        m.d.comb += divider.ends_codeword.eq(is_header_1 | follows_run_1)
        m.d.sync += [
            flits_left.eq(Mux(is_header_1, length, flits_left - 1)),
            is_header_1.eq(is_last_1 | follows_run_1 | stays_lost),
            stays_lost.eq(~(framed | follows_run_2 | follows_run_1)),
        ]

        # The sender's tag is taken before its idle is checked, in time for the next header. It
        # counts only once that check has passed, and framing has begun.
        has_fixed_bits_1 = Signal()
        was_framed = Signal()
        salt = Signal(SHORT_TAG_BITS)
        idle_1 = TAG_IDLE(flit_1.transaction[: TAG_IDLE.size])
        is_tag_idle_1 = follows_run_1 & has_fixed_bits_1
        m.d.sync += [
            has_fixed_bits_1.eq(self.tagged & _has_fixed_bits(self.flit)),
            was_framed.eq(self.enable & (was_framed | framed)),
        ]
        with m.If(~self.enable):
            m.d.sync += salt.eq(0)
        with m.Elif(is_tag_idle_1 & ~was_framed):
            m.d.sync += salt.eq(idle_1.tag)

        ends_codeword_2 = Signal()
        is_legal_header_2 = Signal()
        is_last_2 = Signal()
        is_tag_idle_2 = Signal()
        must_be_a_mark_2 = Signal()
        frames_if_good_2 = Signal()
        frames_2 = Signal()
        salt_2 = Signal(SHORT_TAG_BITS, reset_less=True)
        m.d.sync += [
            ends_codeword_2.eq(divider.ends_codeword),
            is_legal_header_2.eq(is_header_1 & (length <= self._dimensions.longest_packet)),
            is_last_2.eq(is_last_1),
            follows_run_2.eq(follows_run_1),
            is_tag_idle_2.eq(is_tag_idle_1),
            must_be_a_mark_2.eq(follows_run_1 & self.tagged & ~has_fixed_bits_1),
            frames_if_good_2.eq(is_tag_idle_1 & idle_1.echoes),
            frames_2.eq(follows_run_1 & (was_framed | ~self.tagged)),
            salt_2.eq(Mux(is_tag_idle_1, 0, salt)),
        ]

        remainder = divider.remainder
        misplaced = must_be_a_mark_2 & ~matcher.alike
        faults = Cat(remainder[SHORT_TAG_BITS:], ~is_legal_header_2, misplaced)
        good = are_equal(m, "remainder", remainder[:SHORT_TAG_BITS], salt_2, unless=faults)
        failed = ends_codeword_2 & ~good

        # The verdict is the slowest logic here, so `framed` is put together after its registers.
        kept_framing, frames_3, introduced = Signal(), Signal(), Signal()
        m.d.sync += [
            kept_framing.eq(self.enable & framed),
            frames_3.eq(self.enable & frames_2),
            introduced.eq(self.enable & frames_if_good_2 & good),
        ]
        m.d.comb += framed.eq(frames_3 | introduced | (kept_framing & ~self.incoming.error))

        data_3 = Signal(FLIT_BITS, reset_less=True)
        link_3 = Signal.like(flit_2.link, reset_less=True)
        m.d.sync += [
            data_3.eq(Mux(ends_codeword_2, flit_2.transaction, flit_2)),
            link_3.eq(flit_2.link),
        ]
        for label, value in (
            (self.incoming.header, framed & good & ~is_tag_idle_2),
            (self.incoming.tag_idle, good & is_tag_idle_2),
            (self.incoming.payload, framed & ~ends_codeword_2),
            (self.incoming.error, framed & failed),
            (self.incoming.empty, flit_2.link.length == 0),
            (self.incoming.last, is_last_2),
        ):
            label_3 = Signal()
            m.d.sync += label_3.eq(value)
            m.d.comb += label.eq(label_3)
        m.d.comb += [
            self.incoming.data.eq(data_3),
            self.incoming.link.eq(link_3),
            self.upcoming.eq(flit_2),
        ]
        return m
