"""Finding and checking the headers among received flits (F8, F9)."""

from amaranth import Module, Mux, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from ..phy.lanes import FLIT_BITS
from ..wire import is_zero
from .crc import CrcDivider
from .flit import HEADER, INCOMING, LENGTH_BITS, MAX_PACKET_FLITS
from .mark import MARK_LIKENESS, RUN_MARKS, MarkMatcher


class Deframer(wiring.Component):
    """Labels each flit while framed, and nothing while lost. Latency: 3 cycles, no back-pressure.

    A header comes out only after its CRC has passed. Payload comes out unchecked: the next `header`
    vouches for it, and an `error` condemns it. The deframer is lost while not `enable`.
    """

    flit: Signal
    enable: Signal
    incoming: data.View

    def __init__(self) -> None:
        super().__init__({"flit": In(FLIT_BITS), "enable": In(1), "incoming": Out(INCOMING)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.divider = divider = CrcDivider()
        m.submodules.matcher = matcher = MarkMatcher(MARK_LIKENESS)

        # A suffix is the number of cycles since the flit came in.
        flit_1 = Signal(HEADER, reset_less=True)
        flit_2 = Signal(HEADER, reset_less=True)
        m.d.comb += [divider.flit.eq(self.flit), matcher.flit.eq(self.flit)]
        m.d.sync += [flit_1.eq(self.flit), flit_2.eq(flit_1)]

        marks = Signal(range(RUN_MARKS))
        one_mark_short = Signal()
        with m.If(~matcher.alike | ~self.enable):
            m.d.sync += [marks.eq(0), one_mark_short.eq(0)]
        with m.Elif(~one_mark_short):
            m.d.sync += [marks.eq(marks + 1), one_mark_short.eq(marks == RUN_MARKS - 2)]
        follows_run_1 = matcher.alike & one_mark_short

        # Lengths are followed before they are checked, but nothing that a bad one leads to gets
        # out.
        is_header_1 = Signal(init=1)
        flits_left = Signal(LENGTH_BITS)
        length = flit_1.link.length
        is_last_1 = Mux(is_header_1, length[1:] == 0, flits_left == 2)
        m.d.comb += divider.ends_codeword.eq(is_header_1 | follows_run_1)
        m.d.sync += [
            flits_left.eq(Mux(is_header_1, length, flits_left - 1)),
            is_header_1.eq(is_last_1 | follows_run_1),
        ]

        ends_codeword_2 = Signal()
        is_legal_header_2 = Signal()
        is_last_2 = Signal()
        follows_run_2 = Signal()
        m.d.sync += [
            ends_codeword_2.eq(divider.ends_codeword),
            is_legal_header_2.eq(is_header_1 & (length <= MAX_PACKET_FLITS)),
            is_last_2.eq(is_last_1),
            follows_run_2.eq(follows_run_1),
        ]

        framed = Signal()
        good = is_legal_header_2 & is_zero(m, "remainder", divider.remainder)
        failed = ends_codeword_2 & ~good
        m.d.sync += framed.eq(self.enable & (follows_run_2 | (framed & ~failed)))

        data_3 = Signal(FLIT_BITS, reset_less=True)
        link_3 = Signal.like(flit_2.link, reset_less=True)
        m.d.sync += [
            data_3.eq(Mux(ends_codeword_2, flit_2.transaction, flit_2)),
            link_3.eq(flit_2.link),
        ]
        for label, value in (
            (self.incoming.header, framed & good),
            (self.incoming.payload, framed & ~ends_codeword_2),
            (self.incoming.error, framed & failed),
            (self.incoming.empty, flit_2.link.length == 0),
            (self.incoming.last, is_last_2),
        ):
            label_3 = Signal()
            m.d.sync += label_3.eq(value)
            m.d.comb += label.eq(label_3)
        m.d.comb += [self.incoming.data.eq(data_3), self.incoming.link.eq(link_3)]
        return m
