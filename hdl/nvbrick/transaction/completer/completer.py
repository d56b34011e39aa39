"""From requests to an AXI4 manager's bursts, and from their outcomes back."""

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ...axi import AXI4, Burst, as_status
from ...dimensions import FLIT_BYTES
from ...lib.counters import InFlight
from ...lib.gates import wire
from ...lib.shaping import kept
from ...lib.streams import merge, moves
from ..config import DEFAULT_TIMEOUT, Window, check_window
from ..exchange import INBOUND
from ..format import (
    ALL_BYTES,
    HEADER,
    MAX_BEATS_WITH_ENABLES,
    RETURN_PATH,
    Kind,
    covered_bytes,
    in_chain,
    response_header,
    return_path,
)
from ..read_buffer import IN_FLIGHT, ReadBuffer
from .atomic import AtomicUnit
from .lock import LOCK_USER
from .receipts import Receipts
from .silence import SilenceWatch
from .triage import Triage

# AxPROT. Nothing says that the far end has any privilege, so it gets none.
UNPRIVILEGED_NON_SECURE_DATA = 0b010


class Completer(wiring.Component):
    """Runs each request as one INCR burst with ID 0, with about 30 reads and 30 writes in flight.

    A read adds 3 cycles on the way in, and 2 on the way out. AW and W never wait for each other's
    READY, and RREADY and BREADY are always high, so a stalled link never stalls a shared memory.
    The options are those of `EndpointConfig`.
    """

    inbound: In(INBOUND)  # the far end's requests
    m_axi: Out(AXI4)  # to the memory
    lock: Out(LOCK_USER)  # shared with the memory's other completers

    def __init__(
        self,
        window: Window = None,
        *,
        atomics: bool = True,
        sole_writer: bool = False,
        timeout: int = DEFAULT_TIMEOUT,
    ) -> None:
        self._window = check_window(window)
        self._atomics, self._exclusive, self._timeout = atomics, not sole_writer, timeout
        super().__init__()

    def elaborate(self, platform: object) -> Module:
        m = Module()
        axi, inbound, lock = self.m_axi, self.inbound, self.lock
        m.submodules.triage = triage = Triage(self._window, self._atomics)
        m.submodules.answers = answers = ReadBuffer(RETURN_PATH, response_header)
        m.submodules.receipts = receipts = Receipts()
        m.submodules.atomic = atomic = AtomicUnit(self._timeout, exclusive=self._exclusive)
        m.submodules.silence = silence = SilenceWatch(2)
        m.submodules.reads = reads = InFlight(IN_FLIGHT)
        m.submodules.writes = writes = InFlight(IN_FLIGHT)
        wiring.connect(m, wiring.flipped(inbound.requests), triage.requests)
        responses = [answers.packets, receipts.responses]
        merge(m, "responses", responses, inbound.responses, favour_first=True)

        role, header = triage.role, HEADER(triage.flit.data)
        may_read, may_write, may_pass, may_modify = Signal(), Signal(), Signal(), Signal()
        starts_read = role.read & may_read & (writes.empty | ~triage.conflicts)
        starts_read = kept(m, "starts_read", starts_read)
        starts_write = role.write & may_write & (reads.empty | ~triage.conflicts)
        starts_write = kept(m, "starts_write", starts_write)
        passes = role.passed_over & may_pass
        fetches = starts_read | may_modify

        cut_off = inbound.paused | inbound.void
        halted = cut_off | silence.overdue
        ar_free, aw_free = axi.ar.ready | ~axi.ar.valid, axi.aw.ready | ~axi.aw.valid
        locked = lock.granted & lock.wants
        m.d.sync += [
            may_read.eq(~halted & answers.room & ar_free & ~starts_read & ~lock.wants),
            may_write.eq(~halted & receipts.room & aw_free & ~starts_write & ~lock.hold),
            may_pass.eq(receipts.room & (inbound.void | ~silence.overdue)),
            may_modify.eq(
                role.atomic
                & ~halted
                & locked
                & answers.room
                & reads.empty
                & ~may_modify
                & ~atomic.busy
            ),
            lock.wants.eq(
                Mux(
                    atomic.busy,
                    ~atomic.done,
                    may_modify | (role.atomic & ~halted & (lock.wants | ~lock.granted)),
                )
            ),
            lock.stranded.eq(cut_off & ~writes.empty),
        ]

        self._report_progress(m, silence, reads, writes)
        cover = wire(m, "first_cover", covered_bytes(header.address, header.size))
        payload_leaves = self._write_data(m, triage, atomic, cover)
        other_leaves = kept(m, "other_leaves", passes | may_modify | role.vacant)
        self._command(m, axi.ar, triage, atomic, fetches | atomic.read)
        self._command(m, axi.aw, triage, atomic, starts_write | atomic.write)

        worst_beat = Signal(2)
        read_status = wire(m, "read_status", worst_beat | as_status(axi.r.payload.resp))
        read_ends = axi.r.valid & axi.r.payload.last
        with m.If(axi.r.valid):
            m.d.sync += worst_beat.eq(Mux(axi.r.payload.last, 0, read_status))
        path = return_path(m, header)
        m.d.comb += [
            triage.advance.eq(starts_read | starts_write | other_leaves | payload_leaves),
            triage.void.eq(inbound.void),
            triage.reading.eq(~reads.empty),
            triage.writing.eq(~writes.empty),
            axi.r.ready.eq(1),
            axi.b.ready.eq(1),
            reads.up.eq(fetches | atomic.read),
            reads.down.eq(read_ends),
            writes.up.eq(starts_write | atomic.write),
            writes.down.eq(axi.b.valid),
            lock.writing.eq(~writes.empty),
            answers.book.eq(fetches),
            answers.note.eq(path),
            answers.beats.eq(header.beats),
            answers.cover.eq(cover),
            # An atomic may read many times. Its response has the value that it read last.
            answers.keep.eq(atomic.busy & ~axi.r.valid),
            answers.beat.eq(Mux(atomic.busy, atomic.done, axi.r.valid)),
            answers.flit.eq(axi.r.payload.data),
            answers.outcome.eq(Mux(atomic.busy, atomic.done, read_ends)),
            answers.status.eq(Mux(atomic.busy, atomic.status, read_status)),
            receipts.book.eq(starts_write | passes),
            receipts.receipt.path.eq(path),
            receipts.receipt.status.eq(triage.status),
            receipts.receipt.on_bus.eq(role.write),
            receipts.receipt.answered.eq(header.kind != Kind.POSTED),
            receipts.receipt.in_chain.eq(in_chain(header)),
            receipts.receipt.chained.eq(header.chained),
            receipts.outcome.eq(axi.b.valid & ~atomic.busy),
            receipts.status.eq(as_status(axi.b.payload.resp)),
            atomic.start.eq(may_modify),
            atomic.header.eq(header),
            atomic.operands.eq(triage.flit.data),
            atomic.operands_valid.eq(role.payload),
            atomic.paused.eq(inbound.paused),
            atomic.void.eq(inbound.void),
            atomic.read_valid.eq(axi.r.valid),
            atomic.read_beat.eq(axi.r.payload),
            atomic.written.eq(axi.b.valid),
            atomic.written_status.eq(axi.b.payload.resp),
        ]
        return m

    def _report_progress(
        self, m: Module, silence: SilenceWatch, reads: InFlight, writes: InFlight
    ) -> None:
        axi, lock = self.m_axi, self.lock
        read, written = Signal(), Signal()
        waits_for_others = (lock.hold | lock.wants) & ~silence.overdue
        m.d.sync += [
            read.eq(axi.r.valid),
            written.eq(moves(axi.w) | axi.b.valid),
            self.inbound.progress.eq(read | written | (waits_for_others & lock.moving)),
        ]
        m.d.comb += [
            silence.waiting.eq(~Cat(reads.empty, writes.empty)),
            silence.answer.eq(Cat(read, written)),
            lock.progress.eq(written | (read & lock.wants)),
            self.inbound.holding.eq(~writes.empty),
        ]

    def _command(
        self, m: Module, channel: stream.Interface, triage: Triage, atomic: AtomicUnit, issue: Value
    ) -> None:
        """The fields are loaded whenever the channel is idle, so only `valid` waits for `issue`."""
        command, header = channel.payload, HEADER(triage.flit.data)
        address, beats, size, exclusive = Signal.like(command.addr), Signal(4), Signal(3), Signal()
        m.d.comb += [
            command.addr.eq(address),
            command.len.eq(beats),
            command.size.eq(size),
            command.lock.eq(exclusive),
            command.burst.eq(Burst.INCR),
            command.prot.eq(UNPRIVILEGED_NON_SECURE_DATA),
        ]
        m.d.sync += channel.valid.eq(issue | (channel.valid & ~channel.ready))
        with m.If(~channel.valid & ~atomic.busy):
            m.d.sync += [
                address.eq(header.address),
                beats.eq(header.beats),
                size.eq(header.size),
                exclusive.eq(triage.role.atomic & self._exclusive),
            ]

    def _write_data(
        self, m: Module, triage: Triage, atomic: AtomicUnit, first_cover: Value
    ) -> Signal:
        """Returns when a payload flit is finished with."""
        w, role, flit = self.m_axi.w, triage.role, triage.flit
        header = HEADER(flit.data)
        # The next payload flit is `sent` on W, or `skipped`. With neither it is an atomic's, and
        # stays until that is done. A BE flit is skipped, and kept in `enables`.
        sent, skipped = Signal(), Signal()
        is_enables, has_enables = Signal(), Signal()
        enables = Signal(data.ArrayLayout(FLIT_BYTES, MAX_BEATS_WITH_ENABLES), reset_less=True)
        cover = Signal(FLIT_BYTES)
        beat = Signal(range(MAX_BEATS_WITH_ENABLES))

        with m.If(is_enables):
            m.d.sync += enables.eq(flit.data)
        with m.If(~role.vacant & ~role.payload):
            m.d.sync += [
                sent.eq(role.write & ~header.be),
                skipped.eq(role.passed_over | header.be),
                is_enables.eq(role.write & header.be),
                has_enables.eq(header.be),
                cover.eq(first_cover),
                beat.eq(0),
            ]
        with m.Elif(role.payload & is_enables):
            m.d.sync += [sent.eq(1), skipped.eq(0), is_enables.eq(0)]
        with m.Elif(role.payload & sent & w.ready):
            m.d.sync += [cover.eq(ALL_BYTES), beat.eq(beat + 1)]
        with m.Elif(atomic.done):
            m.d.sync += skipped.eq(1)

        offers_result = Signal()
        m.d.sync += offers_result.eq(atomic.write | (offers_result & ~w.ready))
        m.d.comb += [
            w.valid.eq((role.payload & sent) | offers_result),
            w.payload.data.eq(Mux(atomic.busy, atomic.result, flit.data)),
            w.payload.strb.eq(cover & Mux(has_enables, enables[beat], ALL_BYTES)),
            w.payload.last.eq(flit.last),
        ]
        return kept(m, "payload_leaves", role.payload & (skipped | (sent & w.ready)))
