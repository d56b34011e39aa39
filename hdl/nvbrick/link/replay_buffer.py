"""The transmitter's store of packets, which keeps each until it is acknowledged (R1, R5, R6)."""

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data, memory, stream, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from ..phy.frame import GREETING, WINDOW_UNIT
from ..wire import are_equal, wire
from .ack_tracker import COUNT_BITS, AckTracker
from .flit import BEAT, LENGTH_BITS, NUMBER_BITS, OUTGOING
from .intake import PACKET_WRITER
from .ram import address_bits, block_ram

# Both limits act a few cycles late, and leave room for what passes meanwhile.
PACKET_LIMIT = 124
SPARE_FLITS = 4


class ReplayBuffer(wiring.Component):
    """Offers each packet 2 cycles after its last beat is written, and then without a gap.

    It holds at most `depth` flits, and at most the far end's window. During `rewind` it goes back
    to the oldest unacknowledged packet; when an acknowledgement overtakes a replay, it skips ahead.
    Reset it to end an epoch.
    """

    writer: wiring.PureInterface
    packets: stream.Interface
    unsent_number: Signal
    rewind: Signal
    far_ack: Signal
    far_ack_valid: Signal
    far_window: Signal

    def __init__(self, depth: int) -> None:
        self._depth = depth
        # The extra bit tells a full buffer from an empty one.
        self._pointer_bits = address_bits(depth) + 1
        super().__init__(
            {
                "writer": In(PACKET_WRITER),
                "packets": Out(stream.Signature(OUTGOING)),
                "unsent_number": Out(NUMBER_BITS),
                "rewind": In(1),
                "far_ack": In(NUMBER_BITS),
                "far_ack_valid": In(1),
                "far_window": In(GREETING["window"].shape),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.flits = flits = block_ram(BEAT, self._depth)
        extent = data.StructLayout({"length": LENGTH_BITS, "end": self._pointer_bits})
        m.submodules.extents = extents = block_ram(extent, self._depth)
        m.submodules.acks = acks = AckTracker(self._pointer_bits)
        m.d.comb += [
            acks.far_ack.eq(self.far_ack),
            acks.far_ack_valid.eq(self.far_ack_valid),
            self.unsent_number.eq(acks.unsent),
        ]

        # In ring order: oldest_address <= fetched <= committed <= written <= ceiling.
        committed = Signal(self._pointer_bits)
        written = Signal(self._pointer_bits)
        self._write(m, flits, extents, committed, written)
        overtaken = self._read(m, flits, extents, committed, written, acks)
        self._find_room(m, written, acks, overtaken)
        return m

    def _write(
        self,
        m: Module,
        flits: memory.Memory,
        extents: memory.Memory,
        committed: Signal,
        written: Signal,
    ) -> None:
        writer = self.writer
        flit, extent = flits.write_port(), extents.write_port()
        m.d.comb += [
            flit.addr.eq(written),
            flit.data.data.eq(writer.data),
            flit.data.last.eq(writer.commit),
            flit.en.eq(writer.store),
            # The extent belongs with the header, but is known only at the last beat.
            extent.addr.eq(committed),
            extent.data.length.eq(writer.length),
            extent.data.end.eq(written + 1),
            extent.en.eq(writer.store),
        ]
        with m.If(writer.discard):
            m.d.sync += written.eq(committed)
        with m.Elif(writer.store):
            m.d.sync += written.eq(written + 1)
        with m.If(writer.commit):
            m.d.sync += committed.eq(written + 1)

    def _read(
        self,
        m: Module,
        flits: memory.Memory,
        extents: memory.Memory,
        committed: Signal,
        written: Signal,
        acks: AckTracker,
    ) -> Signal:
        packets = self.packets
        flit, extent = flits.read_port(), extents.read_port()

        fetched = Signal(self._pointer_bits)
        loaded = Signal()
        first = Signal(init=1)
        number = Signal(COUNT_BITS)
        held_back = Signal(init=1)
        seek = Signal()

        taken = packets.valid & packets.ready
        fetch = taken | ~loaded
        m.d.comb += [
            flit.addr.eq(fetched),
            flit.en.eq(fetch),
            extent.addr.eq(fetched),
            extent.en.eq(fetch),
            packets.valid.eq(loaded & ~(first & held_back)),
            packets.payload.data.eq(flit.data.data),
            packets.payload.first.eq(first),
            packets.payload.length.eq(extent.data.length),
            packets.payload.number.eq(number),
            acks.sent.eq(taken & first & (number == acks.unsent)),
            acks.sent_end.eq(extent.data.end),
        ]
        # `more` is `fetched != committed`, worked out a cycle ahead, and a cycle late after a seek.
        more = Signal()
        newest = Signal(self._pointer_bits, reset_less=True)
        with m.If(self.writer.commit):
            m.d.sync += newest.eq(written)
        at_newest = wire(m, "at_newest", are_equal(m, "newest", fetched, newest), keep=True)
        left = Mux(more, ~(fetch & at_newest), ~are_equal(m, "end", fetched, committed))
        m.d.sync += more.eq(self.writer.commit | left)
        with m.If(fetch):
            m.d.sync += loaded.eq(more)
            with m.If(more):
                m.d.sync += fetched.eq(fetched + 1)
        with m.If(taken):
            m.d.sync += first.eq(flit.data.last)
            with m.If(first):
                m.d.sync += number.eq(number + 1)
        with m.If(seek):
            m.d.sync += [
                fetched.eq(acks.oldest_address),
                number.eq(acks.oldest),
                loaded.eq(0),
                more.eq(0),
                first.eq(1),
            ]

        in_flight = Signal(COUNT_BITS)
        overtaken = Signal()
        m.d.comb += overtaken.eq(in_flight[-1])
        m.d.sync += [
            in_flight.eq(number - acks.oldest),
            held_back.eq(overtaken | (in_flight & PACKET_LIMIT == PACKET_LIMIT) | ~acks.opened),
            seek.eq(self.rewind | (overtaken & held_back & first)),
        ]
        return overtaken

    def _find_room(self, m: Module, written: Signal, acks: AckTracker, overtaken: Signal) -> None:
        own_window = self._depth // WINDOW_UNIT
        window = Signal(range(own_window + 1))
        m.d.sync += window.eq(Mux(self.far_window < own_window, self.far_window, own_window))

        # Delayed to match `overtaken`: acknowledged packets stay until the reader has left them, or
        # is inside the last, where it never stops and so outruns the writer.
        oldest_address = Signal(self._pointer_bits)
        ceiling = Signal(self._pointer_bits)
        room = Signal(self._pointer_bits)
        m.d.sync += [oldest_address.eq(acks.oldest_address), room.eq(ceiling - written)]
        with m.If(acks.opened & ~overtaken):
            unit_bits = exact_log2(WINDOW_UNIT)
            m.d.sync += ceiling.eq(
                Cat(oldest_address[:unit_bits], oldest_address[unit_bits:] + window)
            )
        m.d.comb += self.writer.room.eq(room[exact_log2(SPARE_FLITS) :].any())
