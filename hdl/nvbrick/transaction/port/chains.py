"""Which sources have a chain open on one link (X4)."""

from amaranth import Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ...lib.ram import block_ram, each_address
from ..format import SOURCE_BITS


class ChainTable(wiring.Component):
    """A bit for each source. Latency: 1 cycle."""

    source: In(SOURCE_BITS)  # the one to look up
    is_open: Out(1)  # the source of the cycle before has a chain open
    update: In(1)  # sets that source's bit
    stays_open: In(1)  # to this
    close_all: In(1)  # as a reset does, which takes a cycle for each source
    cleared: Out(1)  # that is done

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.open_chains = chains = block_ram(1, 1 << SOURCE_BITS)
        read, write = chains.read_port(), chains.write_port()
        cursor, cleared = each_address(m, SOURCE_BITS, self.close_all)
        asked = Signal(SOURCE_BITS)
        # The RAM is written a cycle late, so a look-up can overtake two updates of its source. The
        # nearer can only be a closing one: a POSTED has a data flit before the next header.
        closes = self.update & (asked == self.source)
        overtaken, open_since = Signal(), Signal()
        m.d.sync += [
            asked.eq(self.source),
            write.addr.eq(Mux(cleared, asked, cursor)),
            write.data.eq(self.stays_open & cleared),
            write.en.eq(self.update | ~cleared),
            overtaken.eq(closes | (write.en & (write.addr == self.source))),
            open_since.eq(write.data & ~closes),
        ]
        m.d.comb += [
            read.addr.eq(self.source),
            self.is_open.eq(Mux(overtaken, open_since, read.data)),
            self.cleared.eq(cleared),
        ]
        return m
