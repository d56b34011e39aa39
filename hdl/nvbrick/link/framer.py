"""What to send in each cycle: a packet's flit, an idle or a mark (F1 to F7, I2 to I4)."""

from amaranth import Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ..phy.lanes import FLIT_BITS
from .crc import CrcGenerator
from .flit import HEADER, NUMBER_BITS, OUTGOING
from .mark import MARK, RUN_MARKS, SUSPECT_LIKENESS, MarkMatcher
from .partner import SHORT_TAG_BITS, TAG_BITS, TAG_IDLE, TAG_IDLE_FIXED

# With the longest packet on top, this stays inside the 2,100 flits of F6.
SKIP_INTERVAL = 2048


class Framer(wiring.Component):
    """Turns packets into a flit in every cycle. Latency: 3 cycles.

    A packet begins only if `may_send`, and must then have no gap. `first` must be set whenever no
    packet is under way. Idles and marks carry `unsent_number`, and every header `ack`.
    `ask_replay` inverts `nak` in the next header (R7).

    `run_request` sends a run after the current packet, and `run_begins` pulses for it. While not
    `up` `flit` is zero, and the pipeline behind it fills with marks, so that coming up begins with
    a run. The source goes back to its oldest packet during `rewind` (R6).

    When `tagged`, headers are salted with `tag`, and a tag idle closes each run. Once `echoes` is
    set, one that carries `echo` is sent, after a run of its own if need be; that is no replay, and
    has no `run_begins`.
    """

    packets: stream.Interface
    unsent_number: Signal
    ack: Signal
    ask_replay: Signal
    up: Signal
    may_send: Signal
    skip: Signal
    tagged: Signal
    tag: Signal
    echo: Signal
    echoes: Signal
    run_request: Signal
    run_begins: Signal
    rewind: Signal
    flit: Signal

    def __init__(self) -> None:
        super().__init__(
            {
                "packets": In(stream.Signature(OUTGOING)),
                "unsent_number": In(NUMBER_BITS),
                "ack": In(NUMBER_BITS),
                "ask_replay": In(1),
                "up": In(1),
                "may_send": In(1),
                "skip": In(1),
                "tagged": In(1),
                "tag": In(TAG_BITS),
                "echo": In(SHORT_TAG_BITS),
                "echoes": In(1),
                "run_request": In(1),
                "run_begins": Out(1),
                "rewind": Out(1),
                "flit": Out(FLIT_BITS),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.crc = crc = CrcGenerator()
        offered = self.packets.payload

        may_begin = Signal()
        marking = Signal(init=1)
        marks_sent = Signal(range(RUN_MARKS))
        at_last_mark = marking & (marks_sent == RUN_MARKS - 1)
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

        run_wanted = Signal()
        echoed = Signal()
        m.d.sync += [
            salted.eq(self.tagged & ~at_last_mark),
            echoed.eq(self.up & (echoed | tag_idle.echoes)),
            self.run_begins.eq(0),
        ]
        echo_owed = self.echoes & ~echoed & ~tag_idle.echoes
        # It ends early by the time that the source takes to find its place.
        m.d.sync += self.rewind.eq(~self.up | (marking & (marks_sent < RUN_MARKS - 3)))
        with m.If(~self.up):
            m.d.sync += [marking.eq(1), marks_sent.eq(0), run_wanted.eq(0)]
        with m.Elif(marking):
            # A request that arrives now is for a loss that this run will mend.
            m.d.sync += [marking.eq(~at_last_mark), marks_sent.eq(marks_sent + 1)]
        with m.Elif(run_wanted & offered.first & ~may_begin):
            m.d.sync += [marking.eq(1), marks_sent.eq(0), run_wanted.eq(0)]
            m.d.sync += self.run_begins.eq(echoed | ~self.tagged)
        with m.Elif(self.run_request | echo_owed):
            m.d.sync += run_wanted.eq(1)

        idle_owed = Signal()
        idle_due = self._looks_like_a_mark(m, flit, marking) | self._skip_due(m)
        still_owed = idle_due | (idle_owed & ~offered.first)
        m.d.sync += [
            idle_owed.eq(still_owed),
            may_begin.eq(self.may_send & ~run_wanted & ~marking & ~still_owed),
        ]
        return m

    def _tag_idle(self, m: Module, is_next: Value) -> data.View:
        """It is 0 outside its cycle, which keeps the packet's way from the RAM to one gate."""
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
        """Stops packets from beginning 4 flits after a suspect one.

        One that begins just before then makes 3 + 18 suspect flits in a row, one short of a run
        (F5).
        """
        m.submodules.matcher = matcher = MarkMatcher(SUSPECT_LIKENESS)
        was_mark = Signal(3)
        suspect = Signal()
        m.d.sync += was_mark.eq(was_mark << 1 | marking)
        m.d.comb += [matcher.flit.eq(flit), suspect.eq(matcher.alike & ~was_mark[-1])]
        return suspect

    def _skip_due(self, m: Module) -> Signal:
        elapsed = Signal(range(SKIP_INTERVAL))
        due = Signal()
        m.d.sync += [elapsed.eq(elapsed + 1), due.eq(self.skip & (elapsed == 0))]
        return due
