"""What to send in each cycle: a packet's flit, an idle or a mark (F1 to F7, I2 to I4)."""

from amaranth import Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ..dimensions import FLIT_BITS, STANDARD, Dimensions
from ..lib.states import States
from ..lib.timer import Timer
from .crc import CrcGenerator
from .flit import HEADER, NUMBER_BITS, OUTGOING
from .mark import MARK, SUSPECT_LIKENESS, MarkMatcher
from .partner import SHORT_TAG_BITS, TAG_BITS, TAG_IDLE, TAG_IDLE_FIXED

# `rewind` ends this many marks before a run does, which the source takes to find its place.
SEEK_TIME = 3


class Framer(wiring.Component):
    """Turns packets into a flit in every cycle. Latency: 3 cycles.

    While not `up`, the pipeline behind `flit` fills with marks, so that coming up begins with a
    run. Once `echoes` is set, a tag idle that carries `echo` is sent, after a run of its own if
    need be.
    """

    # A packet that has begun must have no gap, and `first` must be set while none is under way.
    packets: In(stream.Signature(OUTGOING))
    unsent_number: In(NUMBER_BITS)  # for idles and marks to carry
    ack: In(NUMBER_BITS)  # for every header to carry
    ask_replay: In(1)  # pulse: inverts `nak` in the next header (R7)
    up: In(1)  # without it, `flit` is 0
    may_send: In(1)  # a packet may begin (R9)
    skip: In(1)  # the far end has asked for spare idles (F6)
    tagged: In(1)  # salts headers with `tag`, and closes each run with a tag idle
    tag: In(TAG_BITS)  # this end's
    echo: In(SHORT_TAG_BITS)  # the partner's tag
    echoes: In(1)  # `echo` is valid
    run_request: In(1)  # pulse: sends a run after the current packet
    run_begins: Out(1)  # pulses for a run, unless it is only for the echo
    rewind: Out(1)  # the source is to go back to its oldest packet (R6)
    flit: Out(FLIT_BITS)  # with its CRC, if it is a header

    def __init__(self, dimensions: Dimensions = STANDARD) -> None:
        self._dimensions = dimensions
        super().__init__()

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.crc = crc = CrcGenerator()
        offered = self.packets.payload

        may_begin = Signal()
        state = States(m, "MARKING", "SENDING", "RUN_WANTED")
        marking, run_marks = state["MARKING"], self._dimensions.run_marks
        marks_sent = Signal(range(run_marks))
        at_last_mark = Signal()
        m.d.sync += at_last_mark.eq(self.up & marking & (marks_sent == run_marks - 2))
        tag_idle = self._tag_idle(m, self.tagged & at_last_mark)
        salted = Signal()
        taken = Signal()
        m.d.comb += [
            self.packets.ready.eq(~offered.first | may_begin),
            taken.eq(self.packets.valid & self.packets.ready),
        ]

        nak = self._nak(m)
        flit = Signal(FLIT_BITS, reset_less=True)
        header = HEADER(flit)
        m.d.sync += [flit.eq(offered.data), crc.is_header.eq(offered.first)]
        with m.If(~taken):
            m.d.sync += header.transaction.eq(Mux(marking, MARK, 0) | tag_idle.as_value())
        with m.If(offered.first):
            m.d.sync += [
                header.link.length.eq(Mux(taken, offered.length, 0)),
                header.link.number.eq(Mux(taken, offered.number, self.unsent_number)),
                header.link.ack.eq(self.ack),
                header.link.nak.eq(nak),
                header.crc.eq(Mux(salted, self.tag[:SHORT_TAG_BITS], 0)),
            ]
        m.d.comb += [crc.flit.eq(flit), crc.enable.eq(self.up), self.flit.eq(crc.sealed)]

        echoed = Signal()
        m.d.sync += [
            salted.eq(self.tagged & ~at_last_mark),
            echoed.eq(self.up & (echoed | tag_idle.echoes)),
            self.run_begins.eq(0),
        ]
        echo_owed = self.echoes & ~echoed & ~tag_idle.echoes
        m.d.sync += self.rewind.eq(~self.up | (marking & (marks_sent < run_marks - SEEK_TIME)))
        with m.If(~self.up):
            m.d.sync += marks_sent.eq(0)
            state.go("MARKING")
        with m.Else():
            # A request that arrives during a run is for a loss that this run will mend.
            with state.during("MARKING"):
                m.d.sync += marks_sent.eq(marks_sent + 1)
                with m.If(at_last_mark):
                    state.go("SENDING")
            with state.during("SENDING"), m.If(self.run_request | echo_owed):
                state.go("RUN_WANTED")
            with state.during("RUN_WANTED"), m.If(offered.first & ~may_begin):
                m.d.sync += [marks_sent.eq(0), self.run_begins.eq(echoed | ~self.tagged)]
                state.go("MARKING")

        idle_owed = Signal()
        idle_due = self._looks_like_a_mark(m, flit, marking) | self._skip_due(m)
        still_owed = idle_due | (idle_owed & ~offered.first)
        m.d.sync += [
            idle_owed.eq(still_owed),
            may_begin.eq(self.may_send & state["SENDING"] & ~still_owed),
        ]
        return m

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
        nak = Signal()
        last_sent = Signal()
        newest_sent = Mux(self.packets.payload.first, nak, last_sent)
        m.d.sync += last_sent.eq(newest_sent)
        with m.If(~self.up):
            m.d.sync += nak.eq(0)
        with m.Elif(self.ask_replay):
            m.d.sync += nak.eq(~newest_sent)
        return nak

    def _looks_like_a_mark(self, m: Module, flit: Signal, marking: Signal) -> Signal:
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

    def _skip_due(self, m: Module) -> Signal:
        timer = Timer(m, "since_skip", self._dimensions.skip_interval - 1, then="repeat")
        due = Signal()
        m.d.sync += due.eq(self.skip & (timer.count == 0))
        return due
