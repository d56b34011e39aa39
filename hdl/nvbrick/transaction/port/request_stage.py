"""Finding out what a request needs before it is sent: a tag, or an AE flit (P3, X1)."""

from amaranth import Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ...lib.streams import at_header, moves
from ...link.flit import BEAT
from ..format import EXTENSION_BITS, EXTENSION_WIDTH, HEADER, PACKETS, Kind


class RequestStage(wiring.Component):
    """Follows the address extension that the far end holds. Latency: 1 cycle."""

    i: In(PACKETS)  # native requests
    o: Out(PACKETS)  # the same
    forget: In(1)  # an epoch begins, so the far end's extension is 0
    needs_tag: Out(1)  # the latest header on `o` will be answered
    needs_ae: Out(1)  # its extension is not the far end's
    extension: Out(EXTENSION_WIDTH)  # its extension

    def elaborate(self, platform: object) -> Module:
        m = Module()
        i, o, extension = self.i, self.o, self.extension
        flit = Signal(BEAT, reset_less=True)
        m.d.comb += [i.ready.eq(~o.valid | o.ready), o.payload.eq(flit)]
        with m.If(i.ready):
            m.d.sync += [flit.eq(i.payload), o.valid.eq(i.valid)]

        header = HEADER(i.payload.data)
        with m.If(moves(i) & at_header(m, i)):
            m.d.sync += [
                self.needs_tag.eq(header.kind != Kind.POSTED),
                self.needs_ae.eq(header.address[EXTENSION_BITS] != extension),
                extension.eq(header.address[EXTENSION_BITS]),
            ]
        with m.Elif(self.forget):
            # A header that waits here was compared with the last epoch's extension.
            m.d.sync += [self.needs_ae.eq(extension != 0), extension.eq(Mux(o.valid, extension, 0))]
        return m
