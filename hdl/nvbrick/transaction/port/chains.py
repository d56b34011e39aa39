"""Which sources have a chain open on one link (X4)."""

from amaranth import Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ...link.ram import block_ram, each_address
from ..format import SOURCE_BITS


class ChainTable(wiring.Component):
    """A cycle after `source`, `is_open` describes it, and `update` sets it to `stays_open`.

    After a reset or `close_all` it takes a cycle for each source to close them, until `cleared`.
    """

    source: Signal
    is_open: Signal
    update: Signal
    stays_open: Signal
    close_all: Signal
    cleared: Signal

    def __init__(self) -> None:
        super().__init__(
            {
                "source": In(SOURCE_BITS),
                "is_open": Out(1),
                "update": In(1),
                "stays_open": In(1),
                "close_all": In(1),
                "cleared": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.chains = chains = block_ram(1, 1 << SOURCE_BITS)
        read, write = chains.read_port(), chains.write_port()
        cursor, cleared = each_address(m, SOURCE_BITS, self.close_all)
        asked = Signal(SOURCE_BITS)
        # The write is a cycle late, so two updates can be on their way. A packet that leaves a
        # chain open has data, so one that directly precedes has closed it.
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
