"""Which packets the far end has acknowledged, and where the oldest other one starts (R3, R5)."""

from amaranth import Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ..dimensions import STANDARD, Dimensions
from ..lib.ram import block_ram


class AckTracker(wiring.Component):
    """Follows the far end's `ack`, and ignores values that go back or pass `unsent`.

    Its counts have one bit more than the wire's numbers, so that "behind" and "far ahead" differ.
    The buffer holds fewer than `most_packets`. Latency: 5 to 7 cycles.
    """

    def __init__(
        self, pointer_bits: int, most_packets: int, dimensions: Dimensions = STANDARD
    ) -> None:
        self._most_packets, number_bits = most_packets, dimensions.number_bits
        super().__init__(
            {
                "far_ack": In(number_bits),  # a level: the latest that has arrived
                "far_ack_valid": In(1),  # one has arrived
                "commit": In(1),  # pulse: a packet has been written
                "committed": In(pointer_bits),  # from the next cycle, the address just after it
                "unsent": In(number_bits + 1),  # the first packet that has never been sent
                "opened": Out(1),  # the epoch's first acknowledgement has come
                "oldest": Out(number_bits + 1),  # the first packet that is not acknowledged
                "oldest_address": Out(pointer_bits),  # where that packet begins
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.starts = starts = block_ram(len(self.committed), self._most_packets)
        write, read = starts.write_port(), starts.read_port()
        packets = Signal(len(write.addr))
        with m.If(self.commit):
            m.d.sync += packets.eq(packets + 1)
        # `record` is set at reset, to enter address 0 for packet 0.
        record = Signal(init=1)
        m.d.sync += record.eq(self.commit)
        m.d.comb += [write.addr.eq(packets), write.data.eq(self.committed), write.en.eq(record)]

        # An acknowledgement takes a cycle each to be measured, judged and applied. Only one is
        # under way at a time, so that each is measured from where the one before left `acked`.
        acked = Signal(max(len(self.oldest), len(packets)))
        advance = Signal.like(self.far_ack, reset_less=True)
        outstanding = Signal.like(self.far_ack, reset_less=True)
        candidate = Signal.like(acked, reset_less=True)
        measured, judged, plausible = Signal(), Signal(), Signal()
        m.d.sync += [
            advance.eq(self.far_ack - acked),
            outstanding.eq(self.unsent - acked),
            measured.eq(self.far_ack_valid & ~measured & ~judged),
            candidate.eq(acked + advance),
            plausible.eq(advance <= outstanding),
            judged.eq(measured),
        ]
        with m.If(judged & plausible):
            m.d.sync += [acked.eq(candidate), self.opened.eq(1)]

        looked_up = Signal.like(self.oldest)
        m.d.comb += read.addr.eq(acked)
        m.d.sync += looked_up.eq(acked)
        with m.If(self.opened):
            m.d.sync += [self.oldest.eq(looked_up), self.oldest_address.eq(read.data)]
        return m
