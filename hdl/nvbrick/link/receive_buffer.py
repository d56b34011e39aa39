"""The receiver's store of packets, from their arrival until the user takes them (R2 to R4)."""

from amaranth import Module, Mux, Signal
from amaranth.lib import data, memory, stream, wiring
from amaranth.lib.wiring import In, Out

from ..dimensions import STANDARD, Dimensions
from ..lib.gates import at_least
from ..lib.ram import block_ram
from ..lib.shaping import are_equal, kept
from .flit import DELIVERED_BEAT, INCOMING, LENGTH_BITS

# The test for a full buffer is 2 cycles old and so errs early. No window counts on these flits.
SPARE_FLITS = 4


class ReceiveBuffer(wiring.Component):
    """Delivers each packet once, in order, 2 cycles after the header that checks it.

    Packets are acknowledged on arrival while a whole `window` of flits would still fit behind them,
    and otherwise once the reader has made that room. So the reader may stall for ever.
    """

    def __init__(
        self, depth: int, dimensions: Dimensions = STANDARD, *, sideband: bool = False
    ) -> None:
        self._depth = depth
        self._sideband = {"length": LENGTH_BITS} if sideband else {}
        self._pointer_bits = dimensions.address_bits(depth) + 1
        self.window = depth - max(depth // 4, dimensions.least_reserve)
        not_open = (1 << dimensions.number_bits) - 1
        super().__init__(
            {
                "incoming": In(INCOMING),  # from the deframer
                "up": In(1),  # without it, `incoming` is ignored
                "end_epoch": In(1),  # pulse, while not `up`: numbers start again; packets stay
                "beats": Out(stream.Signature(DELIVERED_BEAT)),  # to the reader
                "ack": Out(dimensions.number_bits, init=not_open),  # for the far end (R3)
                "progress": Out(1),  # pulse: a header has shown that packets get through (R10)
                "overrun": Out(1),  # the far end broke the window; holds until `up` falls
                # With `sideband`: the packet's flits, while its first beat is offered.
                **({"length": Out(LENGTH_BITS)} if sideband else {}),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        stored = data.StructLayout(DELIVERED_BEAT.members | self._sideband)
        m.submodules.flits = flits = block_ram(stored, self._depth)

        # In ring order: fetched <= committed <= written. Only checked packets lie below
        # `committed`.
        fetched = Signal(self._pointer_bits)
        committed = Signal(self._pointer_bits)
        written = Signal(self._pointer_bits)
        accepted = Signal(len(self.ack))
        commits = self._write(m, flits, fetched, committed, written, accepted)
        self._read(m, flits, fetched, committed, commits)

        waiting = Signal(self._pointer_bits)
        accepted_then = Signal.like(accepted)
        m.d.sync += [waiting.eq(committed - fetched), accepted_then.eq(accepted)]
        with m.If(~at_least(waiting, self._depth - self.window - SPARE_FLITS)):
            m.d.sync += self.ack.eq(accepted_then)
        with m.If(self.end_epoch):
            m.d.sync += [accepted_then.eq(0), self.ack.eq(self.ack.init)]
        return m

    def _write(
        self,
        m: Module,
        flits: memory.Memory,
        fetched: Signal,
        committed: Signal,
        written: Signal,
        accepted: Signal,
    ) -> Signal:
        """Returns a signal that is set when `committed` is about to move."""
        incoming = self.incoming
        write = flits.write_port()

        # `expected` runs one ahead of `accepted` while a payload awaits its check.
        expected = Signal.like(accepted)
        keeping = Signal()
        after_payload = Signal()
        new_epoch = Signal(init=1)
        stored = Signal(self._pointer_bits)
        full = Signal()
        commits = Signal()

        in_order = kept(m, "in_order", are_equal(m, "number", incoming.link.number, expected))
        is_packet = ~incoming.empty
        may_begin = kept(m, "may_begin", incoming.header & is_packet & ~full)
        begins = may_begin & in_order
        store = begins | kept(m, "continues", incoming.payload & keeping & ~full)
        whole = kept(m, "may_be_whole", may_begin & incoming.last) & in_order

        nearly_all = at_least(stored[:-1], self._depth - SPARE_FLITS)
        m.d.sync += [stored.eq(written - fetched), full.eq(nearly_all)]
        m.d.comb += [
            # Nothing is stored at `written` yet, so the write need not wait for the late `store`.
            write.en.eq(1),
            write.addr.eq(written),
            write.data.data.eq(incoming.data),
            write.data.last.eq(incoming.last),
            write.data.new_epoch.eq(incoming.header & new_epoch & ~keeping),
        ]
        if self._sideband:
            m.d.comb += write.data.length.eq(incoming.link.length)

        with m.If(store):
            m.d.sync += written.eq(written + 1)
        with m.If(begins):
            m.d.sync += expected.eq(expected + 1)
        with m.If(incoming.header):
            m.d.comb += commits.eq(whole | (keeping & after_payload))
            m.d.sync += [
                keeping.eq(begins),
                committed.eq(Mux(whole, written + 1, written)),
                accepted.eq(Mux(whole, expected + 1, expected)),
                new_epoch.eq(new_epoch & ~keeping & ~whole),
            ]
        # A refused header has stored nothing, so `overrun` can follow it a cycle late.
        refused = Signal()
        m.d.sync += refused.eq(incoming.header & is_packet & in_order & full)
        with m.If(refused | (incoming.payload & keeping & full)):
            m.d.sync += self.overrun.eq(1)
        with m.If(kept(m, "rewinds", incoming.error | ~self.up | self.overrun)):
            m.d.comb += commits.eq(0)
            m.d.sync += [
                written.eq(committed),
                committed.eq(committed),
                expected.eq(accepted),
                accepted.eq(accepted),
                new_epoch.eq(new_epoch),
                keeping.eq(0),
            ]
        with m.If(~self.up):
            m.d.sync += self.overrun.eq(0)
        with m.If(self.end_epoch):
            m.d.sync += [expected.eq(0), accepted.eq(0), new_epoch.eq(1)]

        up_to_date = Mux(is_packet, incoming.last, in_order)
        with m.If(incoming.header | incoming.payload | incoming.error):
            m.d.sync += after_payload.eq(incoming.payload)
        m.d.sync += self.progress.eq(incoming.header & (after_payload | up_to_date))
        return commits

    def _read(
        self, m: Module, flits: memory.Memory, fetched: Signal, committed: Signal, commits: Signal
    ) -> None:
        beats = self.beats
        read = flits.read_port()
        fetch = beats.ready | ~beats.valid
        m.d.comb += [
            read.addr.eq(fetched),
            read.en.eq(fetch),
            beats.payload.data.eq(read.data.data),
            # A RAM's output is undefined until its first read, and control outputs may not be.
            beats.payload.last.eq(read.data.last & beats.valid),
            beats.payload.new_epoch.eq(read.data.new_epoch & beats.valid),
        ]
        if self._sideband:
            m.d.comb += self.length.eq(read.data.length)
        # `more` is `fetched != committed`, worked out a cycle ahead.
        more = Signal()
        following = Signal.like(fetched, init=1)
        m.d.sync += more.eq(
            commits | Mux(fetch & more, ~are_equal(m, "end", following, committed), more)
        )
        with m.If(fetch):
            m.d.sync += beats.valid.eq(more)
            with m.If(more):
                m.d.sync += [fetched.eq(following), following.eq(following + 1)]
