"""An atomic, as a read and a write that nothing comes between (X6, X7)."""

from amaranth import Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from ...phy.lanes import FLIT_BITS
from ..axi import READ_BEAT
from ..countdown import countdown
from ..format import HEADER, Status, as_status
from .alu import ALU_CYCLES, AtomicAlu


class AtomicUnit(wiring.Component):
    """Is `busy` from `start`, when the first read is issued, until it is `done` with a `status`.

    The data flit stays in `operands` until then. `write` pulses to have `result` written, and
    `read` to have the read repeated. Neither does while `paused`, and `void` ends the atomic in
    their place (X8).

    With `exclusive`, both are AXI exclusives. It starts again whenever the memory turns the write
    down, for up to `timeout` cycles, and writes nothing if the read shows that it has no monitor.
    """

    start: Signal
    header: data.View
    operands: Signal
    operands_valid: Signal
    paused: Signal
    void: Signal
    read_valid: Signal
    read_beat: data.View
    written: Signal
    written_status: Signal
    busy: Signal
    read: Signal
    write: Signal
    result: Signal
    done: Signal
    status: Signal

    def __init__(self, timeout: int, *, exclusive: bool) -> None:
        self._timeout, self._exclusive = timeout, exclusive
        flags = "start", "operands_valid", "paused", "void", "read_valid", "written"
        super().__init__(
            {
                **dict.fromkeys(flags, In(1)),
                "header": In(HEADER),
                "operands": In(FLIT_BITS),
                "read_beat": In(READ_BEAT),
                "written_status": In(2),
                **dict.fromkeys(("busy", "read", "write", "done"), Out(1)),
                "result": Out(FLIT_BITS),
                "status": Out(2),
            }
        )

    def _turned_down(self, response: Value) -> Value:
        """An exclusive access that succeeds gets EXOKAY."""
        return (response == Status.OKAY) & self._exclusive

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.alu = alu = AtomicAlu()
        out_of_time = self._exclusive and countdown(m, "time", self._timeout, restart=~self.busy)
        has_old = Signal()
        computing = Signal(ALU_CYCLES - 1)
        m.d.comb += [
            alu.operands.eq(self.operands),
            alu.memory.eq(self.read_beat.data),
            alu.load.eq(self.read_valid & self.busy),
            alu.start.eq(has_old & self.operands_valid),
            self.result.eq(alu.result),
        ]
        m.d.sync += [
            has_old.eq(alu.load | (has_old & ~alu.start)),
            computing.eq(computing << 1 | alu.start),
            self.busy.eq(self.start | (self.busy & ~self.done)),
            *(pulse.eq(0) for pulse in (self.read, self.write, self.done)),
        ]
        with m.If(~self.busy):
            m.d.sync += [
                alu.operation.eq(self.header.operation),
                alu.wide.eq(self.header.size[0]),
                alu.word.eq(self.header.address[2:4]),
            ]

        def finish(status: Value | int) -> None:
            m.d.sync += [self.done.eq(1), self.status.eq(status)]
            m.next = "READING"

        with m.FSM():
            with m.State("READING"):
                response = self.read_beat.resp
                with m.If(alu.load):
                    m.d.sync += self.status.eq(
                        Mux(self._turned_down(response), Status.SLVERR, as_status(response))
                    )
                with m.If(computing[-1]):
                    m.next = "COMPUTED"
            with m.State("COMPUTED"):
                with m.If(self.status[1] | ~alu.writes):
                    finish(self.status)
                with m.Elif(self.void):
                    finish(Status.SLVERR)
                with m.Elif(~self.paused):
                    m.d.sync += self.write.eq(1)
                    m.next = "WRITING"
            with m.State("WRITING"):
                with m.If(self.written & self._turned_down(self.written_status)):
                    m.next = "TURNED_DOWN"
                with m.Elif(self.written):
                    finish(as_status(self.written_status))
            with m.State("TURNED_DOWN"):
                with m.If(self.void | out_of_time):
                    finish(Status.SLVERR)
                with m.Elif(~self.paused):
                    m.d.sync += self.read.eq(1)
                    m.next = "READING"
        return m
