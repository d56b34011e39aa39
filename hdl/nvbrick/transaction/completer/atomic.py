"""An atomic, as a read and a write under the lock (X6, X7)."""

from amaranth import Module, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from ...phy.lanes import FLIT_BITS
from ..axi import READ_BEAT
from ..format import HEADER, as_status
from .alu import ALU_CYCLES, AtomicAlu


class AtomicUnit(wiring.Component):
    """Is `busy` from `start`, when the read is issued, until it is `done` with a `status`.

    The data flit waits in `operands` until `write` pulses, to send `result` in its place, or
    `skip`.
    """

    start: Signal
    header: data.View
    operands: Signal
    operands_valid: Signal
    read_valid: Signal
    read_beat: data.View
    written: Signal
    written_status: Signal
    busy: Signal
    write: Signal
    skip: Signal
    result: Signal
    done: Signal
    status: Signal

    def __init__(self) -> None:
        super().__init__(
            {
                **dict.fromkeys(("start", "operands_valid", "read_valid", "written"), In(1)),
                "header": In(HEADER),
                "operands": In(FLIT_BITS),
                "read_beat": In(READ_BEAT),
                "written_status": In(2),
                **dict.fromkeys(("busy", "write", "skip", "done"), Out(1)),
                "result": Out(FLIT_BITS),
                "status": Out(2),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.alu = alu = AtomicAlu()
        has_old, begun = Signal(), Signal()
        progress = Signal(ALU_CYCLES)
        m.d.comb += [
            alu.operands.eq(self.operands),
            alu.memory.eq(self.read_beat.data),
            alu.load.eq(self.read_valid & self.busy),
            alu.start.eq(has_old & self.operands_valid & ~begun),
            self.result.eq(alu.result),
        ]
        writes = alu.writes & ~self.status[1]
        m.d.sync += [
            progress.eq(progress << 1 | alu.start),
            self.write.eq(progress[-1] & writes),
            self.skip.eq(progress[-1] & ~writes),
            self.done.eq(self.busy & (self.skip | self.written)),
        ]
        with m.If(~self.busy):
            m.d.sync += [
                self.busy.eq(self.start),
                alu.operation.eq(self.header.operation),
                alu.wide.eq(self.header.size[0]),
                alu.word.eq(self.header.address[2:4]),
                has_old.eq(0),
                begun.eq(0),
            ]
        with m.Elif(self.done):
            m.d.sync += self.busy.eq(0)
        with m.Elif(self.read_valid):
            m.d.sync += [has_old.eq(1), self.status.eq(as_status(self.read_beat.resp))]
        with m.Elif(self.written):
            m.d.sync += self.status.eq(as_status(self.written_status))
        with m.If(alu.start):
            m.d.sync += begun.eq(1)
        return m
