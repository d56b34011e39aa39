"""The register map on an AXI4-Lite port."""

from functools import reduce
from operator import or_

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from ..axi import Status, axi_lite
from ..lib.gates import select, wire
from .register_map import ADDRESS_BITS, REGISTERS, Access

REGISTER_BUS = axi_lite(ADDRESS_BITS)
GROUP_BITS = 2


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
        """A word is picked within its group in one cycle, and the groups are joined in the next."""
        bus = self.bus
        words = self._words()
        groups = sorted({word >> GROUP_BITS for word in words})
        place, wanted = Signal(GROUP_BITS), Signal(len(groups))
        picking, joining = Signal(), Signal()
        m.d.comb += bus.arready.eq(~picking & ~joining & ~bus.rvalid)
        m.d.sync += [
            place.eq(bus.araddr[2:]),
            wanted.eq(Cat(bus.araddr[2 + GROUP_BITS :] == group for group in groups)),
            picking.eq(bus.arvalid & bus.arready),
            joining.eq(picking),
            bus.rvalid.eq(Mux(bus.rvalid, ~bus.rready, joining)),
        ]
        picks = []
        for group, is_wanted in zip(groups, wanted, strict=True):
            members = range(group << GROUP_BITS, group + 1 << GROUP_BITS)
            options = [Cat(1, words[word]) if word in words else Const(0) for word in members]
            pick = Signal(max(map(len, options)), name=f"group_{group}", reset_less=True)
            m.d.sync += pick.eq(Mux(is_wanted, select(options, place), 0))
            picks.append(pick)
        joined = wire(m, "joined", reduce(or_, picks))
        exists, contents = joined[0], joined[1:]
        with m.If(joining):
            m.d.sync += [bus.rdata.eq(contents), bus.rresp.eq(Mux(exists, 0, Status.SLVERR))]

    def _words(self) -> dict[int, Value]:
        """What a read gives, by the address of its word."""
        words = {}
        for register in REGISTERS:
            value = (self.readable if register.access is Access.READ else self.written)[
                register.name
            ]
            for index, copy in enumerate(value if register.count > 1 else [value]):
                shown = Const(0) if register.access is Access.PULSE else copy.as_value()
                words[register.address // 4 + index] = shown
        return words
