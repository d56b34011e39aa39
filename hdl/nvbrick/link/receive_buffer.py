"""The receiver's store of packets, from their arrival until the user takes them (R2 to R4)."""

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from ..dimensions import FLIT_BITS, STANDARD, Dimensions
from ..lib.gates import at_least, wire
from ..lib.pipeline import delayed, through_slots
from ..lib.ram import block_ram
from ..lib.shaping import are_equal, kept
from .flit import DELIVERED_BEAT, ENDING, INCOMING, LENGTH_BITS, of_slots
from .packet_list import PacketList, payload_source
from .sequencer import Sequencer

# The test for a full buffer is 2 cycles old and so errs early. No window counts on these rows.
SPARE_ROWS = 4


class ReceiveBuffer(wiring.Component):
    """Delivers each packet once, in order, 2 cycles after the header that checks it.

    Packets are acknowledged on arrival while a whole `window` of flits would still fit behind them,
    and otherwise once the reader has made that room. So the reader may stall for ever.

    A word is stored as it comes, in a row of the RAM, if it has a flit to keep. With `frames`, that
    is only payload: the reader gets a list of the packets, and fetches their flits itself.
    """

    def __init__(
        self,
        depth: int,
        dimensions: Dimensions = STANDARD,
        *,
        frames: bool = False,
        sideband: bool = False,
    ) -> None:
        self._dimensions, self._frames, pace = dimensions, frames, dimensions.pace
        self._sideband = {"length": LENGTH_BITS} if sideband else {}
        self._rows, self._reserve = depth // pace, dimensions.reserve(depth) // pace
        self.pointer_bits = dimensions.address_bits(depth) - exact_log2(pace) + 1
        self.window = dimensions.window(depth)
        not_open = (1 << dimensions.number_bits) - 1
        to_reader = {"beats": Out(stream.Signature(DELIVERED_BEAT))}  # packets
        if frames:
            to_reader = {"source": Out(payload_source(self.pointer_bits, pace))}  # their payload
        super().__init__(
            {
                "incoming": In(data.ArrayLayout(INCOMING, pace)),  # from the deframer
                "up": In(1),  # without it, `incoming` is ignored
                "stranger": In(1),  # `up` is about to fall, and not one more word may be used
                "end_epoch": In(1),  # pulse, while not `up`: numbers start again; packets stay
                **to_reader,
                "ack": Out(dimensions.number_bits, init=not_open),  # for the far end (R3)
                "progress": Out(1),  # pulse: a header has shown that packets get through (R10)
                "overrun": Out(1),  # the far end broke the window; holds until `up` falls
                # With `sideband`: the packet's flits, while its first beat is offered.
                **({"length": Out(LENGTH_BITS)} if sideband else {}),
            }
        )
        self._sequencer = Sequencer(dimensions)
        # Rows, in ring order: fetched <= committed <= written. Only checked packets lie below
        # `committed`.
        self._fetched = Signal(self.pointer_bits, name="fetched")
        self._committed = Signal(self.pointer_bits, name="committed")
        self._written = Signal(self.pointer_bits, name="written")
        # The latest packet is in order, and its payload awaits its check.
        self._keeping = Signal(name="keeping")
        self._rewinds = Signal(name="rewinds", attrs={"keep": 1})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.sequencer = sequencer = self._sequencer
        m.d.comb += sequencer.i.eq(self.incoming)
        # It goes with `rewinds`, which is a register in a wide link.
        wait = int(self._dimensions.pace > 1)
        end_epoch = delayed(m, "end_epoch", self.end_epoch, wait, reset=True)
        self._accept(m)
        self._guard(m)
        self._watch_progress(m)
        if self._frames:
            self._list_payloads(m, end_epoch)
        else:
            self._pass_packets(m)

        accepted = wire(m, "accepted", (sequencer.expected - self._keeping)[: len(self.ack)])
        m.d.comb += [
            sequencer.rewind.eq(self._rewinds),
            sequencer.to.eq(Mux(end_epoch, 0, accepted)),
        ]
        waiting = Signal(self.pointer_bits)
        accepted_then = Signal.like(self.ack, init=0)
        m.d.sync += [waiting.eq(self._committed - self._fetched), accepted_then.eq(accepted)]
        with m.If(~at_least(waiting, self._reserve - SPARE_ROWS)):
            m.d.sync += self.ack.eq(accepted_then)
        with m.If(end_epoch):
            m.d.sync += [accepted_then.eq(0), self.ack.eq(self.ack.init)]
        return m

    def _accept(self, m: Module) -> None:
        word, written = self._sequencer.o, self._written
        headers, lasts = of_slots(word, "header"), of_slots(word, "last")
        begins = self._sequencer.begins
        keeping = through_slots(m, "keeping", self._keeping, begins & ~lasts, ~headers)[-1]
        # The slots where a stretch of payload to keep begins.
        stored = wire(m, "stored", of_slots(word, "payload") & Cat(self._keeping, begins[:-1]))
        if self._frames:
            stores = kept(m, "stores", stored.any())
            later_header = Cat(headers[at + 1 :].any() for at in range(len(word)))
            # Whether this word is stored for what its headers have checked.
            checked_row = kept(m, "checked_row", (stored & later_header).any())
        else:
            stores, checked_row = stored | begins, begins & lasts

        with m.If(self._rewinds):
            m.d.sync += [written.eq(self._committed), self._keeping.eq(0)]
        with m.Else():
            m.d.sync += self._keeping.eq(keeping)
            with m.If(stores):
                m.d.sync += written.eq(written + 1)
            with m.If(headers.any()):
                m.d.sync += self._committed.eq(Mux(checked_row, written + 1, written))

    def _guard(self, m: Module) -> None:
        """Takes back what is unchecked after an error, and stores nothing in a full buffer."""
        stored, full = Signal(self.pointer_bits), Signal()
        nearly_all = at_least(stored[:-1], self._rows - SPARE_ROWS)
        m.d.sync += [stored.eq(self._written - self._fetched), full.eq(nearly_all)]
        with m.If(full & (self._keeping | self._sequencer.begins.any())):
            m.d.sync += self.overrun.eq(1)
        with m.If(~self.up):
            m.d.sync += self.overrun.eq(0)
        stopped = self._sequencer.spoilt | ~self.up | self.overrun
        if self._dimensions.pace == 1:
            m.d.comb += self._rewinds.eq(stopped | full)
        else:
            # In a wide word, what comes before the error counts first.
            m.d.sync += self._rewinds.eq(stopped | nearly_all | self.stranger)

    def _watch_progress(self, m: Module) -> None:
        word, was_after_payload = self._sequencer.o, Signal()
        headers, payloads = of_slots(word, "header"), of_slots(word, "payload")
        unlabelled = ~headers & ~of_slots(word, "error")
        *after, at_end = through_slots(m, "after_payload", was_after_payload, payloads, unlabelled)
        checks = headers & (Cat(after) | (of_slots(word, "last") & ~of_slots(word, "empty")))
        m.d.sync += [
            was_after_payload.eq(at_end),
            self.progress.eq(checks.any() | self._sequencer.current),
        ]

    def _add_ram(self, m: Module, slot: int, entry: Value, row: Value, fetch: Value) -> Value:
        m.submodules[f"flits_{slot}"] = flits = block_ram(len(entry), self._rows)
        write, read = flits.write_port(), flits.read_port()
        m.d.comb += [
            # Nothing is stored at `written` yet, so the write need not wait for a late decision.
            write.en.eq(1),
            write.addr.eq(self._written),
            write.data.eq(entry),
            read.addr.eq(row),
            read.en.eq(fetch),
        ]
        return read.data

    def _list_payloads(self, m: Module, end_epoch: Value) -> None:
        word, source, pace = self._sequencer.o, self.source, self._dimensions.pace
        m.submodules.list = packets = PacketList(self.pointer_bits, pace)
        wiring.connect(m, packets.packets, wiring.flipped(source.packets))
        m.d.comb += [
            packets.opens.eq(self._sequencer.begins & ~of_slots(word, "last")),
            packets.written.eq(self._written),
            packets.keeping.eq(self._keeping),
            packets.rewind.eq(self._rewinds),
            packets.end_epoch.eq(end_epoch),
            self._fetched.eq(source.rows[-1]),
        ]
        for slot, (flit, header) in enumerate(zip(word, packets.headers, strict=True)):
            payload = self._add_ram(m, slot, flit.data, source.rows[slot], source.fetch)
            m.d.comb += [
                header.ending.eq(flit.data[: ENDING.size]),
                header.length.eq(flit.link.length),
                source.flits.word_select(slot, FLIT_BITS).eq(payload),
            ]

    def _pass_packets(self, m: Module) -> None:
        beats, flit, fetched = self.beats, self._sequencer.o[0], self._fetched
        checks = (flit.header & self._keeping) | (self._sequencer.begins & flit.last)
        commits = wire(m, "commits", checks & ~self._rewinds)
        # `commits` comes too late in its cycle to clear `was_new_epoch` itself.
        was_new_epoch = Signal(init=1)
        new_epoch = was_new_epoch & ~delayed(m, "has_committed", commits, reset=True)
        m.d.sync += was_new_epoch.eq(new_epoch | self.end_epoch)

        entry = Signal(data.StructLayout(DELIVERED_BEAT.members | self._sideband))
        fetch = beats.ready | ~beats.valid
        read = entry.shape()(self._add_ram(m, 0, entry.as_value(), fetched, fetch))
        m.d.comb += [
            entry.data.eq(flit.data),
            entry.last.eq(flit.last),
            entry.new_epoch.eq(flit.header & new_epoch & ~self._keeping),
            beats.payload.data.eq(read.data),
            # A RAM's output is undefined until its first read, and control outputs may not be.
            beats.payload.last.eq(read.last & beats.valid),
            beats.payload.new_epoch.eq(read.new_epoch & beats.valid),
        ]
        if self._sideband:
            m.d.comb += [entry.length.eq(flit.link.length), self.length.eq(read.length)]
        # `more` is `fetched != committed`, worked out a cycle ahead.
        more = Signal()
        following = Signal.like(fetched, init=1)
        left = Mux(fetch & more, ~are_equal(m, "end", following, self._committed), more)
        m.d.sync += more.eq(commits | kept(m, "left", left))
        with m.If(fetch):
            m.d.sync += beats.valid.eq(more)
            with m.If(more):
                m.d.sync += [fetched.eq(following), following.eq(following + 1)]
