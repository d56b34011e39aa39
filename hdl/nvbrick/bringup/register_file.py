"""The register map on an AXI4-Lite port."""

from amaranth import Module, Mux, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from ..axi import Status, axi_lite
from .register_map import ADDRESS_BITS, REGISTERS, Access

REGISTER_BUS = axi_lite(ADDRESS_BITS)


def _layout(*accesses: Access) -> data.StructLayout:
    """A field for each of those registers."""
    return data.StructLayout(
        {
            r.name: data.ArrayLayout(r.layout, r.count) if r.count > 1 else r.layout
            for r in REGISTERS
            if r.access in accesses
        }
    )


class RegisterFile(wiring.Component):
    """Serves one read and one write at a time. No output follows an input within a cycle."""

    bus: In(REGISTER_BUS)  # an unknown address, or a write to a read-only register, gets SLVERR
    readable: In(_layout(Access.READ))  # what the read-only registers show
    written: Out(_layout(Access.STORE, Access.PULSE))  # what the others have been given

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
            m.d.sync += [bus.bvalid.eq(1), bus.bresp.eq(Status.SLVERR)]
        with m.Elif(bus.bready):
            m.d.sync += bus.bvalid.eq(0)

        for register in (r for r in REGISTERS if r.access is not Access.READ):
            bits = self.written[register.name].as_value()
            if register.access is Access.PULSE:
                m.d.sync += bits.eq(0)
            with m.If(accept & (bus.awaddr[2:] == register.address // 4)):
                m.d.sync += bus.bresp.eq(Status.OKAY)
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
                        m.d.sync += [bus.rdata.eq(shown), bus.rresp.eq(Status.OKAY)]
            with m.Default():
                m.d.sync += [bus.rdata.eq(0), bus.rresp.eq(Status.SLVERR)]
