"""What to send in each slot: a packet's flit, an idle or a mark (F1 to F7, I2 to I4)."""

from amaranth import Const, Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from ..dimensions import FLIT_BITS, STANDARD, Dimensions
from ..lib.gates import select
from ..lib.pipeline import delayed
from ..lib.states import States
from ..lib.timer import Timer
from .crc import CrcGenerator
from .flit import HEADER, NUMBER_BITS, OUTGOING, of_slots
from .mark import MARK, SUSPECT_LIKENESS, MarkMatcher
from .partner import SHORT_TAG_BITS, TAG_BITS, TAG_IDLE, TAG_IDLE_FIXED

# `rewind` ends this many cycles before a run does, which the source takes to find its place.
SEEK_TIME = 3


class Framer(wiring.Component):
    """Turns packets into a word of flits in every cycle. Latency: 1 cycle, and the CRC's.

    While not `up`, the pipeline behind `flits` fills with marks, so that coming up begins with a
    run. A run fills whole words, so its idle is always in the last slot. Once `echoes` is set, a
    tag idle that carries `echo` is sent, after a run of its own if need be.
    """

    def __init__(self, dimensions: Dimensions = STANDARD, *, frames: bool = False) -> None:
        self._dimensions, self._frames = dimensions, frames
        super().__init__(
            {
                # From the replay buffer. A packet that has begun has no gap.
                "outgoing": In(data.ArrayLayout(OUTGOING, dimensions.pace)),
                "may_begin": Out(1),  # packets may begin in `outgoing`
                "ack": In(NUMBER_BITS),  # for every header to carry
                "ask_replay": In(1),  # pulse: inverts `nak` in the next header (R7)
                "up": In(1),  # without it, `flits` is 0
                "may_send": In(1),  # a good header has come lately (R9)
                "skip": In(1),  # the far end has asked for spare idles (F6)
                "far_pace": In(range(len(dimensions.far_paces))),  # coded as in T2
                "tagged": In(1),  # salts headers with `tag`, and closes each run with a tag idle
                "tag": In(TAG_BITS),  # this end's
                "echo": In(SHORT_TAG_BITS),  # the partner's tag
                "echoes": In(1),  # `echo` is valid
                "run_request": In(1),  # pulse: sends a run after the current packet
                "run_begins": Out(1),  # pulses for a run, unless it is only for the echo
                "rewind": Out(1),  # the source is to go back to its oldest packet (R6)
                "flits": Out(FLIT_BITS * dimensions.pace),  # with the CRC of each header
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        pace = self._dimensions.pace
        m.submodules.crc = crc = CrcGenerator(pace)
        between_packets = self.outgoing[-1].first

        state = States(m, "MARKING", "SENDING", "RUN_WANTED")
        marking, words_of_marks = state["MARKING"], self._dimensions.run_marks // pace
        marked = Signal(range(words_of_marks), reset_less=True)
        last_of_marks, closing = Signal(), Signal()
        m.d.sync += [
            last_of_marks.eq(self.up & marking & (marked == words_of_marks - 2)),
            closing.eq(last_of_marks),
        ]
        tag_idle = self._tag_idle(m, self.tagged & last_of_marks)
        salted = delayed(m, "salted", self.tagged & ~last_of_marks, reset=True)

        nak = self._nak(m)
        flits = Signal(data.ArrayLayout(HEADER, pace), reset_less=True)
        for slot in range(pace - 1):
            self._fill(m, slot, flits[slot], Mux(marking | closing, MARK, 0), nak, self.tagged)
        self._fill(m, -1, flits[-1], Mux(marking, MARK, 0) | tag_idle.as_value(), nak, salted)
        m.d.sync += crc.is_header.eq(of_slots(self.outgoing, "first"))
        m.d.comb += [crc.flits.eq(flits), crc.enable.eq(self.up), self.flits.eq(crc.sealed)]

        echoed = Signal()
        may_mark = state["RUN_WANTED"] & between_packets & ~self.may_begin
        m.d.sync += [
            echoed.eq(self.up & (echoed | tag_idle.echoes)),
            self.run_begins.eq(self.up & may_mark & (echoed | ~self.tagged)),
        ]
        echo_owed = self.echoes & ~echoed & ~tag_idle.echoes
        m.d.sync += self.rewind.eq(~self.up | (marking & (marked < words_of_marks - SEEK_TIME)))
        m.d.sync += marked.eq(Mux(self.up & marking, marked + 1, 0))
        with m.If(~self.up):
            state.go("MARKING")
        with m.Else():
            # A request that arrives during a run is for a loss that this run will mend.
            with state.during("MARKING"), m.If(last_of_marks):
                state.go("SENDING")
            with state.during("SENDING"), m.If(self.run_request | echo_owed):
                state.go("RUN_WANTED")
            with m.If(may_mark):
                state.go("MARKING")

        # A frame's header has zeros where a mark has none, so frames keep F5 by themselves.
        idles_due = self._skips_due(m)
        if not self._frames:
            idles_due |= self._looks_like_a_mark(m, flits.as_value(), marking)
        # One bit for each cycle that is to have no packet.
        idles_owed = Signal(len(idles_due))
        still_owed = idles_due | Mux(between_packets, idles_owed >> 1, idles_owed)
        may_send = self.may_send & state["SENDING"] & ~self.run_request
        m.d.sync += [
            idles_owed.eq(still_owed),
            self.may_begin.eq(may_send & ~still_owed[0]),
        ]
        return m

    def _fill(
        self, m: Module, slot: int, header: data.View, filler: Value, nak: Signal, salted: Value
    ) -> None:
        """`filler` is the transaction field if the slot has no packet's flit."""
        offered = self.outgoing[slot]
        m.d.sync += header.eq(offered.data)
        if self._frames:
            with m.If(offered.first):
                ending = Mux(offered.valid, offered.ending, 0)
                m.d.sync += header.transaction.eq(filler | ending)
        else:
            with m.If(~offered.valid):
                m.d.sync += header.transaction.eq(filler)
        with m.If(offered.first):
            m.d.sync += [
                header.link.length.eq(Mux(offered.valid, offered.length, 0)),
                header.link.number.eq(offered.number),
                header.link.ack.eq(self.ack),
                header.link.nak.eq(nak),
                header.crc.eq(Mux(salted, self.tag[:SHORT_TAG_BITS], 0)),
            ]

    def _tag_idle(self, m: Module, is_next: Value) -> data.View:
        """It is 0 outside its cycle, so that it joins the slow RAM's output in a single LUT."""
        contents = Signal(TAG_IDLE, init={"fixed": TAG_IDLE_FIXED})
        idle = Signal(TAG_IDLE, reset_less=True)
        m.d.comb += [
            contents.tag.eq(self.tag),
            contents.echo.eq(self.echo),
            contents.echoes.eq(self.echoes),
        ]
        m.d.sync += idle.eq(Mux(is_next, contents, 0))
        return idle

    def _nak(self, m: Module) -> Signal:
        """Changes at most once between two headers, so that two requests cannot cancel out."""
        nak = Signal(reset_less=True)
        last_sent = Signal()
        newest_sent = Mux(of_slots(self.outgoing, "first").any(), nak, last_sent)
        m.d.sync += last_sent.eq(newest_sent)
        with m.If(~self.up):
            m.d.sync += nak.eq(0)
        with m.Elif(self.ask_replay):
            m.d.sync += nak.eq(~newest_sent)
        return nak

    def _looks_like_a_mark(self, m: Module, flit: Value, marking: Signal) -> Signal:
        """Asks for an idle after a flit that resembles a mark, so that no run is forged (F5).

        Three more flits go before the answer is known, and the last may begin a packet of 18. That
        makes at most 21 suspect flits in a row, one short of a run.
        """
        m.submodules.matcher = matcher = MarkMatcher(SUSPECT_LIKENESS)
        was_mark = Signal(3)
        suspect = Signal()
        m.d.sync += was_mark.eq(was_mark << 1 | marking)
        m.d.comb += [matcher.flit.eq(flit), suspect.eq(matcher.alike & ~was_mark[-1])]
        return suspect

    def _skips_due(self, m: Module) -> Value:
        """Now and then, a bit for each cycle of idles that the far end needs (F6)."""
        limits = self._dimensions
        timer = Timer(m, "since_skip", limits.cycles(limits.skip_interval) - 1, then="repeat")
        # A far end of a higher pace needs more idles, and as much less often.
        rounds = Signal(range(limits.most_far_pace))
        its_round = select([rounds[: exact_log2(n)] == 0 for n in limits.far_paces], self.far_pace)
        due = delayed(m, "due", self.skip & (timer.count == 0), reset=True)
        with m.If(due):
            m.d.sync += rounds.eq(rounds + 1)
        idles = [Const((1 << limits.cycles(2 * pace - 1)) - 1) for pace in limits.far_paces]
        return Mux(due & its_round, select(idles, self.far_pace), 0)
