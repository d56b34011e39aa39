"""An atomic, as a read and a write that nothing comes between (X6, X7)."""

from amaranth import Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ...axi import READ_BEAT, Status, as_status
from ...dimensions import FLIT_BITS
from ...lib.timer import Timer
from ..format import HEADER
from .alu import ALU_CYCLES, AtomicAlu


class AtomicUnit(wiring.Component):
    """Runs one atomic at a time, through the completer's AXI channels.

    With `exclusive`, its read and write are AXI exclusives. It starts again whenever the memory
    turns the write down, for up to `timeout` cycles, and writes nothing if the read shows that the
    memory has no monitor.
    """

    start: In(1)  # pulse: the first read is issued
    header: In(HEADER)  # the request's, with `start`
    operands: In(FLIT_BITS)  # its data flit, which stays until `done`
    operands_valid: In(1)  # that has arrived
    paused: In(1)  # delays `read` and `write` (X8)
    void: In(1)  # fails the atomic in their place (X8)
    read_valid: In(1)  # the R channel has a beat
    read_beat: In(READ_BEAT)  # that beat
    written: In(1)  # the B channel has a response
    written_status: In(2)  # that response
    busy: Out(1)  # from `start` until `done`
    read: Out(1)  # pulse: the read is to be repeated
    write: Out(1)  # pulse: `result` is to be written
    result: Out(FLIT_BITS)  # the new value, in every place
    done: Out(1)  # pulse: the atomic is over
    status: Out(2)  # with `done`

    def __init__(self, timeout: int, *, exclusive: bool) -> None:
        self._timeout, self._exclusive = timeout, exclusive
        super().__init__()

    def _turned_down(self, response: Value) -> Value:
        """An exclusive access that succeeds gets EXOKAY."""
        return (response == Status.OKAY) & self._exclusive

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.alu = alu = AtomicAlu()
        out_of_time = (
            self._exclusive and Timer(m, "elapsed", self._timeout + 1, restart=~self.busy).expired
        )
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
