"""The register map on an AXI4-Lite port."""

from amaranth import Module, Mux, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from .register_map import ADDRESS_BITS, REGISTERS, Access, Register

OKAY, SLVERR = 0b00, 0b10

# As the manager sees it.
AXI_LITE = wiring.Signature(
    {
        "awaddr": Out(ADDRESS_BITS),
        "awvalid": Out(1),
        "awready": In(1),
        "wdata": Out(32),
        "wstrb": Out(4),
        "wvalid": Out(1),
        "wready": In(1),
        "bresp": In(2),
        "bvalid": In(1),
        "bready": Out(1),
        "araddr": Out(ADDRESS_BITS),
        "arvalid": Out(1),
        "arready": In(1),
        "rdata": In(32),
        "rresp": In(2),
        "rvalid": In(1),
        "rready": Out(1),
    }
)


def _layout(register: Register) -> data.Layout:
    single = register.layout
    return data.ArrayLayout(single, register.count) if register.count > 1 else single


class RegisterFile(wiring.Component):
    """Serves one read and one write at a time. No output follows an input within a cycle.

    `readable` has a field for each read-only register, and `written` one for each of the others. An
    unknown address, or a write to a read-only register, gets SLVERR.
    """

    bus: wiring.PureInterface
    readable: data.View
    written: data.View

    def __init__(self) -> None:
        def layout(readable: bool) -> data.StructLayout:
            chosen = (r for r in REGISTERS if (r.access is Access.READ) == readable)
            return data.StructLayout({register.name: _layout(register) for register in chosen})

        super().__init__(
            {"bus": In(AXI_LITE), "readable": In(layout(True)), "written": Out(layout(False))}
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        self._write(m)
        self._read(m)
        return m

    def _write(self, m: Module) -> None:
        bus = self.bus
        accept = Signal()
        m.d.sync += accept.eq(bus.awvalid & bus.wvalid & ~accept & ~bus.bvalid)
        m.d.comb += [bus.awready.eq(accept), bus.wready.eq(accept)]
        with m.If(accept):
            m.d.sync += [bus.bvalid.eq(1), bus.bresp.eq(SLVERR)]
        with m.Elif(bus.bready):
            m.d.sync += bus.bvalid.eq(0)

        for register in (r for r in REGISTERS if r.access is not Access.READ):
            bits = self.written[register.name].as_value()
            if register.access is Access.PULSE:
                m.d.sync += bits.eq(0)
            with m.If(accept & (bus.awaddr[2:] == register.address // 4)):
                m.d.sync += bus.bresp.eq(OKAY)
                for place, bit in enumerate(bits):
                    with m.If(bus.wstrb[place // 8]):
                        m.d.sync += bit.eq(bus.wdata[place])

    def _read(self, m: Module) -> None:
        bus = self.bus
        word = Signal(ADDRESS_BITS - 2)
        fetching = Signal()
        m.d.comb += bus.arready.eq(~fetching & ~bus.rvalid)
        m.d.sync += [fetching.eq(bus.arvalid & bus.arready), word.eq(bus.araddr[2:])]
        m.d.sync += bus.rvalid.eq(Mux(bus.rvalid, ~bus.rready, fetching))

        with m.If(fetching), m.Switch(word):
            for register in REGISTERS:
                value = (self.readable if register.access is Access.READ else self.written)[
                    register.name
                ]
                for index, copy in enumerate(value if register.count > 1 else [value]):
                    with m.Case(register.address // 4 + index):
                        shown = 0 if register.access is Access.PULSE else copy.as_value()
                        m.d.sync += [bus.rdata.eq(shown), bus.rresp.eq(OKAY)]
            with m.Default():
                m.d.sync += [bus.rdata.eq(0), bus.rresp.eq(SLVERR)]
