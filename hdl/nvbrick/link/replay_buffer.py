"""The transmitter's store of packets, which keeps each until it is acknowledged (R1, R5, R6)."""

from amaranth import Cat, Const, Module, Mux, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from ..dimensions import FLIT_BITS, STANDARD, Dimensions
from ..lib.gates import at_least
from ..lib.pipeline import delayed
from ..lib.ram import block_ram
from ..lib.shaping import are_equal
from ..phy.training import GREETING
from .ack_tracker import AckTracker
from .flit import BEAT, ENDING, LENGTH_BITS, OUTGOING
from .replay_reader import ReplayReader, header_banks, stored_header

# The limit on flits acts a few cycles late. These are for what an `Intake` stores meanwhile.
SPARE_FLITS = 4
# From the reader's running dry until a packet that was ended for that reason can be read.
REFILL_CYCLES = 5


def packet_writer(pace: int = 1, *, frames: bool = False) -> wiring.Signature:
    """A flit's slot is its address modulo `pace`, in the buffer and on the wire.

    The header of a frame's packet is known only at its end. It has an address, but is no beat.
    """
    members = {
        "data": Out(FLIT_BITS * pace),  # a beat, each flit in its slot
        "length": Out(LENGTH_BITS),  # of its packet so far, with this beat
        "last": Out(pace),  # the slot of the flit that ends that packet
        "store": Out(pace),  # writes these slots
        "commit": Out(1),  # `store` and `last` together: makes the packet final
        "room": In(1),  # after this falls, what is on its way still fits
    }
    if not frames:
        return wiring.Signature(members | {"discard": Out(1)})  # takes back the stored part
    return wiring.Signature(
        {
            **members,
            "advance": Out(1),  # this is the last time that the beat is stored
            "flits": Out(range(pace + 1)),  # in this beat
            "step": Out(range(pace + 2)),  # the same, and with `commit` the next header
            "ending": Out(ENDING),  # for the header
            "dry": In(1),  # the reader will soon have nothing to send
            "drained": In(1),  # every packet has been acknowledged
        }
    )


class ReplayBuffer(wiring.Component):
    """Offers each packet 2 cycles after its last beat is written, and then without a gap.

    With several flits a clock that is 3 or 4 cycles, and packets share words. It holds at most
    `depth` flits, and at most the far end's window. When an acknowledgement overtakes a replay, it
    skips ahead. Reset it to end an epoch.

    `tick` may pause inside a packet only with `slow_reader`, which keeps a longest packet's worth
    of `depth` free.
    """

    def __init__(
        self,
        depth: int,
        dimensions: Dimensions = STANDARD,
        *,
        frames: bool = False,
        slow_reader: bool = False,
    ) -> None:
        self._depth, self._dimensions, self._frames = depth, dimensions, frames
        # Frames are written faster than they are read, since their headers take no cycle.
        self._usable = depth - (slow_reader or frames) * dimensions.longest_packet
        # The extra bit tells a full buffer from an empty one.
        self._pointer_bits = dimensions.address_bits(depth) + 1
        super().__init__(
            {
                "writer": In(packet_writer(dimensions.pace, frames=frames)),  # from the user's side
                "outgoing": Out(data.ArrayLayout(OUTGOING, dimensions.pace)),  # to the framer
                "tick": In(1, init=1),  # the framer takes `outgoing`
                "may_begin": In(1),  # packets may begin in it
                "rewind": In(1),  # goes back to the oldest unacknowledged packet
                "far_ack": In(dimensions.number_bits),  # the latest acknowledgement
                "far_ack_valid": In(1),  # there has been one
                "far_window": In(GREETING["window"].shape),  # as the far end announced it
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        frames, bits = self._frames, self._pointer_bits
        most_packets = self._depth // 2 if frames else self._depth
        m.submodules.acks = acks = AckTracker(bits, most_packets, self._dimensions)
        m.submodules.reader = reader = ReplayReader(bits, self._dimensions, frames=frames)

        # In ring order: oldest_address <= fetched <= committed <= written <= ceiling.
        committed = Signal(bits)
        written = Signal(bits, init=int(frames))
        # For each slot, an address in the row where it is written next.
        ahead = reversed(range(1, self._dimensions.pace))
        ends = [*(Signal(bits, name=f"ahead_{n}", init=written.init + n) for n in ahead), written]
        m.d.comb += [
            acks.far_ack.eq(self.far_ack),
            acks.far_ack_valid.eq(self.far_ack_valid),
            acks.commit.eq(self.writer.commit),
            acks.committed.eq(committed),
            acks.unsent.eq(reader.unsent),
            reader.committed.eq(committed),
            reader.opened.eq(acks.opened),
            reader.oldest.eq(acks.oldest),
            reader.oldest_address.eq(acks.oldest_address),
            reader.tick.eq(self.tick),
            reader.may_begin.eq(self.may_begin),
            reader.rewind.eq(self.rewind),
            self.outgoing.eq(reader.outgoing),
        ]
        self._add_rams(m, reader, committed, ends)
        self._advance(m, committed, ends)
        self._find_room(m, written, acks, reader.overtaken)
        if frames:
            backlog = delayed(m, "backlog", (committed - reader.fetched)[:bits])
            m.d.sync += [
                self.writer.dry.eq(~at_least(backlog, REFILL_CYCLES * self._dimensions.pace)),
                self.writer.drained.eq(are_equal(m, "drained", acks.oldest_address, committed)),
            ]
        return m

    def _add_rams(
        self, m: Module, reader: ReplayReader, committed: Signal, ends: list[Signal]
    ) -> None:
        writer, pace = self.writer, self._dimensions.pace
        slot_bits, rows = exact_log2(pace), self._depth // pace
        for slot in range(pace):
            m.submodules[f"flits_{slot}"] = flits = block_ram(BEAT, rows)
            write, read = flits.write_port(), flits.read_port()
            m.d.comb += [
                write.addr.eq(ends[slot][slot_bits:]),
                write.data.data.eq(writer.data.word_select(slot, FLIT_BITS)),
                write.data.last.eq(writer.last[slot]),
                write.en.eq(writer.store[slot]),
                read.addr.eq(reader.fetched[slot_bits:]),
                read.en.eq(reader.fetch),
                reader.flits[slot].eq(read.data),
            ]

        # These belong with the header, but are known only at the last beat.
        for bank in range(header_banks(pace)):
            m.submodules[f"headers_{bank}"] = headers = block_ram(stored_header(self._frames), rows)
            write, read = headers.write_port(), headers.read_port()
            m.d.comb += [
                write.addr.eq(committed[slot_bits:]),
                write.data.length.eq(writer.length),
                write.en.eq(writer.store.any() & (committed[:slot_bits][1:] == bank)),
                read.addr.eq(reader.fetched[slot_bits:]),
                read.en.eq(reader.fetch),
                reader.headers[bank].eq(read.data),
            ]
            if self._frames:
                m.d.comb += write.data.ending.eq(writer.ending)

    def _advance(self, m: Module, committed: Signal, ends: list[Signal]) -> None:
        writer, written = self.writer, ends[-1]
        flits, step = (writer.flits, writer.step) if self._frames else (Const(1), Const(1))
        with m.If(writer.advance if self._frames else writer.store):
            m.d.sync += [end.eq(end + step) for end in ends]
        with m.If(writer.commit):
            m.d.sync += committed.eq(written + flits)
        if not self._frames:
            with m.If(writer.discard):
                m.d.sync += written.eq(committed)

    def _find_room(self, m: Module, written: Signal, acks: AckTracker, overtaken: Signal) -> None:
        unit, pace = self._dimensions.window_unit, self._dimensions.pace
        own_window = self._usable // unit
        window = Signal(range(own_window + 1))
        m.d.sync += window.eq(Mux(self.far_window < own_window, self.far_window, own_window))

        # Acknowledged packets are not written over while the reader has yet to pass them. It may
        # still be inside the last one: it then outruns the writer, or has the room that is kept.
        # `oldest_address` is delayed by a cycle, as `overtaken` is.
        oldest_address = Signal(self._pointer_bits)
        ceiling = Signal(self._pointer_bits, init=written.init)
        room = Signal(self._pointer_bits)
        m.d.sync += [oldest_address.eq(acks.oldest_address), room.eq(ceiling - written)]
        with m.If(acks.opened & ~overtaken):
            unit_bits = exact_log2(unit)
            m.d.sync += ceiling.eq(
                Cat(oldest_address[:unit_bits], oldest_address[unit_bits:] + window)
            )
        # Five beats of a frame can be on their way. Each may end a packet, and the last one a
        # packet with each of its flits.
        spare = 4 * (pace + 1) + 2 * pace if self._frames else SPARE_FLITS
        m.d.comb += self.writer.room.eq(at_least(room, spare))
