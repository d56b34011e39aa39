"""The transmitter's store of packets, which keeps each until it is acknowledged (R1, R5, R6)."""

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data, memory, stream, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from ..dimensions import STANDARD, Dimensions
from ..lib.gates import at_least
from ..lib.ram import block_ram
from ..lib.shaping import are_equal, kept
from ..phy.training import GREETING
from .ack_tracker import AckTracker
from .flit import BEAT, LENGTH_BITS, OUTGOING
from .intake import PACKET_WRITER

# The limits on packets and on flits act a few cycles late. These are for what passes meanwhile.
SPARE_NUMBERS = 4
SPARE_FLITS = 4


class ReplayBuffer(wiring.Component):
    """Offers each packet 2 cycles after its last beat is written, and then without a gap.

    It holds at most `depth` flits, and at most the far end's window. When an acknowledgement
    overtakes a replay, it skips ahead. Reset it to end an epoch.

    The reader of `packets` may pause inside a packet only with `slow_reader`, which keeps a longest
    packet's worth of `depth` free.
    """

    def __init__(
        self, depth: int, dimensions: Dimensions = STANDARD, *, slow_reader: bool = False
    ) -> None:
        self._depth, self._dimensions = depth, dimensions
        self._usable = depth - slow_reader * dimensions.longest_packet
        # The extra bit tells a full buffer from an empty one.
        self._pointer_bits = dimensions.address_bits(depth) + 1
        super().__init__(
            {
                "writer": In(PACKET_WRITER),  # from the intake
                "packets": Out(stream.Signature(OUTGOING)),  # to the framer
                "unsent_number": Out(dimensions.number_bits),  # the first packet never yet sent
                "rewind": In(1),  # goes back to the oldest unacknowledged packet
                "far_ack": In(dimensions.number_bits),  # the latest acknowledgement
                "far_ack_valid": In(1),  # there has been one
                "far_window": In(GREETING["window"].shape),  # as the far end announced it
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.flits = flits = block_ram(BEAT, self._depth)
        extent = data.StructLayout({"length": LENGTH_BITS, "end": self._pointer_bits})
        m.submodules.extents = extents = block_ram(extent, self._depth)
        m.submodules.acks = acks = AckTracker(self._pointer_bits, self._dimensions)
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
            flit.data.last.eq(writer.last),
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
        number = Signal.like(acks.oldest)
        held_back = Signal(init=1)
        seek = Signal()

        taken = packets.valid & packets.ready
        fetch = kept(m, "fetch", ~loaded | (packets.ready & ~(first & held_back)))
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
        at_newest = kept(m, "at_newest", are_equal(m, "newest", fetched, newest))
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

        # It is negative when the next packet to offer has been acknowledged already.
        in_flight = Signal.like(number)
        numbers_run_out = at_least(in_flight[:-1], (1 << len(self.far_ack)) - SPARE_NUMBERS)
        overtaken = Signal()
        m.d.comb += overtaken.eq(in_flight[-1])
        m.d.sync += [
            in_flight.eq(number - acks.oldest),
            held_back.eq(overtaken | numbers_run_out | ~acks.opened),
            seek.eq(self.rewind | (overtaken & held_back & first)),
        ]
        return overtaken

    def _find_room(self, m: Module, written: Signal, acks: AckTracker, overtaken: Signal) -> None:
        unit = self._dimensions.window_unit
        own_window = self._usable // unit
        window = Signal(range(own_window + 1))
        m.d.sync += window.eq(Mux(self.far_window < own_window, self.far_window, own_window))

        # Acknowledged packets are not written over while the reader has yet to pass them. It may
        # still be inside the last one: it then outruns the writer, or has the `slow_reader`'s room.
        # `oldest_address` is delayed by a cycle, as `overtaken` is.
        oldest_address = Signal(self._pointer_bits)
        ceiling = Signal(self._pointer_bits)
        room = Signal(self._pointer_bits)
        m.d.sync += [oldest_address.eq(acks.oldest_address), room.eq(ceiling - written)]
        with m.If(acks.opened & ~overtaken):
            unit_bits = exact_log2(unit)
            m.d.sync += ceiling.eq(
                Cat(oldest_address[:unit_bits], oldest_address[unit_bits:] + window)
            )
        m.d.comb += self.writer.room.eq(at_least(room, SPARE_FLITS))
