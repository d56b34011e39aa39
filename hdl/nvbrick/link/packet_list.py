"""Where each received packet of a frame lies in the receive buffer, and how it ends."""

from amaranth import Cat, Const, Module, Mux, Signal, signed
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from ..dimensions import FLIT_BITS
from ..lib.gates import at_least, select, wire
from ..lib.pipeline import count_ones, delayed, pick_last
from ..lib.ram import block_ram
from ..lib.shaping import are_equal
from .flit import ENDING, LENGTH_BITS
from .replay_reader import header_banks

LISTED_HEADER = data.StructLayout({"ending": ENDING, "length": LENGTH_BITS})


def listed_packet(row_bits: int, pace: int) -> data.StructLayout:
    return data.StructLayout(
        {
            "start": row_bits + exact_log2(pace),  # the row and slot of its first payload flit
            "further": LENGTH_BITS - 1,  # flits after that one
            "ending": ENDING,  # from its header
            "new_epoch": 1,  # it is the epoch's first
        }
    )


def payload_source(row_bits: int, pace: int) -> wiring.Signature:
    """A receive buffer of frames. Each slot has a RAM, which reads a row of its own.

    The reader has done with the rows before that of the last slot.
    """
    return wiring.Signature(
        {
            "packets": Out(stream.Signature(listed_packet(row_bits, pace))),  # checked, in order
            "rows": In(data.ArrayLayout(row_bits, pace)),  # for each slot to read next
            "fetch": In(1),  # reads them
            "flits": Out(FLIT_BITS * pace),  # what was read
        }
    )


class PacketList(wiring.Component):
    """A queue that takes all the packets of a word at once, and gives each once it is checked.

    No more packets begin in a row of the receive buffer than it has banks, so it cannot overflow.
    Latency: 3 cycles from the word that checks a packet.
    """

    def __init__(self, row_bits: int, pace: int) -> None:
        self._pace, self._rows = pace, 1 << row_bits - 1
        self._entry = listed_packet(row_bits, pace)
        super().__init__(
            {
                "headers": In(data.ArrayLayout(LISTED_HEADER, pace)),  # a word's slots
                "opens": In(pace),  # those that begin a packet to list
                "written": In(row_bits),  # the row of the next word to be stored
                "keeping": In(1),  # the latest packet of earlier words is not yet checked
                "rewind": In(1),  # drops that one, and this word
                "end_epoch": In(1),  # pulse, during `rewind`: the next packet begins an epoch
                "packets": Out(stream.Signature(self._entry)),  # moves on only during `ready`
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        banks = header_banks(self._pace)
        bank_bits = exact_log2(banks)
        pairs = [range(self._pace)[2 * pair :][:2] for pair in range(banks)]
        opens = Mux(self.rewind, 0, self.opens)
        adds = Signal(banks)
        m.d.sync += [adds[pair].eq(opens[2 * pair :][:2].any()) for pair in range(banks)]
        entries = [self._entry_of(m, pair) for pair in pairs]

        # In ring order: fetched <= checked <= listed. Packets take turns at the banks.
        listed, checked, fetched = (
            Signal(range(2 * self._rows * banks), name=name)
            for name in ("listed", "checked", "fetched")
        )
        added = count_ones(adds)
        dropped = delayed(m, "dropped", self.keeping & self.rewind, reset=True)
        for pointer, less in ((checked, dropped | self.keeping), (listed, dropped)):
            steps = [Const(n - 1, signed(3)) for n in range(banks + 2)]
            step = Mux(less, select(steps[:-1], added), select(steps[1:], added))
            m.d.sync += pointer.eq(listed + wire(m, "step", step).as_signed())

        new_epoch = Signal(init=1)
        latest_was_first = Signal()
        with m.If(adds.any()):
            m.d.sync += [new_epoch.eq(0), latest_was_first.eq(new_epoch & (added == 1))]
        with m.If(self.end_epoch | (dropped & latest_was_first)):
            m.d.sync += new_epoch.eq(1)

        out = self.packets
        fetch = out.ready
        read_bank, reads = Signal(bank_bits), []
        for bank in range(banks):
            m.submodules[f"bank_{bank}"] = ram = block_ram(self._entry.size, self._rows)
            write, read = ram.write_port(), ram.read_port()
            is_next = listed[:bank_bits] == bank
            m.d.comb += [
                write.addr.eq((listed + (banks - 1 - bank))[bank_bits:]),
                write.data.eq(Mux(is_next & adds[0], entries[0], entries[-1])),
                self._entry(write.data).new_epoch.eq(new_epoch & is_next),
                write.en.eq(Mux(is_next, adds.any(), adds.all())),
                read.addr.eq(fetched[bank_bits:]),
                read.en.eq(fetch),
            ]
            reads.append(read.data)
        m.d.comb += out.payload.eq(select(reads, read_bank))
        more = ~are_equal(m, "end", fetched, checked)
        with m.If(fetch):
            m.d.sync += [out.valid.eq(more), read_bank.eq(fetched)]
            with m.If(more):
                m.d.sync += fetched.eq(fetched + 1)
        return m

    def _entry_of(self, m: Module, slots: range) -> data.View:
        """A cycle after the word. Only one of two slots can begin a packet with payload."""
        opens = self.opens[slots.start : slots.stop]
        header = pick_last(opens, [self.headers[slot].as_value() for slot in slots])
        header = LISTED_HEADER(delayed(m, "header", header))
        after = pick_last(opens, [Const((slot + 1) % self._pace) for slot in slots])
        first_slot = delayed(m, "first_slot", after)[: exact_log2(self._pace)]
        # Unless the header was in the last slot, its word has been stored for the payload in it.
        row = Mux(at_least(first_slot, 1), delayed(m, "written", self.written), self.written)
        entry = Signal(self._entry)
        m.d.comb += [
            entry.start.eq(Cat(first_slot, row)),
            entry.further.eq(header.length - 2),
            entry.ending.eq(header.ending),
        ]
        return entry
