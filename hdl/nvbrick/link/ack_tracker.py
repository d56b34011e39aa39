"""Which packets the far end has acknowledged, and where the oldest other one starts (R3, R5)."""

from amaranth import Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from .flit import NUMBER_BITS
from .ram import block_ram

# One bit more than on the wire, so that "behind" and "far ahead" differ.
COUNT_BITS = NUMBER_BITS + 1


class AckTracker(wiring.Component):
    """Follows `far_ack`, a level, and ignores values that go back or pass `unsent`.

    Pulse `sent` when a packet begins to leave for the first time, with the address just after it.
    `oldest` and `oldest_address` name the first unacknowledged packet, 5 to 7 cycles after the
    `far_ack`. `opened` says that the epoch's first acknowledgement has come.
    """

    far_ack: Signal
    far_ack_valid: Signal
    sent: Signal
    sent_end: Signal
    unsent: Signal
    opened: Signal
    oldest: Signal
    oldest_address: Signal

    def __init__(self, pointer_bits: int) -> None:
        super().__init__(
            {
                "far_ack": In(NUMBER_BITS),
                "far_ack_valid": In(1),
                "sent": In(1),
                "sent_end": In(pointer_bits),
                "unsent": Out(COUNT_BITS),
                "opened": Out(1),
                "oldest": Out(COUNT_BITS),
                "oldest_address": Out(pointer_bits),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.starts = starts = block_ram(len(self.sent_end), 1 << NUMBER_BITS)
        write, read = starts.write_port(), starts.read_port()

        # The write enable is set at reset, to enter address 0 for packet 0.
        record = Signal(init=1)
        m.d.sync += [record.eq(self.sent), write.data.eq(self.sent_end)]
        with m.If(self.sent):
            m.d.sync += self.unsent.eq(self.unsent + 1)
        m.d.comb += [write.addr.eq(self.unsent), write.en.eq(record)]

        # One acknowledgement at a time is measured, judged and applied, so each sees the last's
        # result.
        acked = Signal(COUNT_BITS)
        advance = Signal(NUMBER_BITS, reset_less=True)
        outstanding = Signal(NUMBER_BITS, reset_less=True)
        candidate = Signal(COUNT_BITS, reset_less=True)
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

        looked_up = Signal(COUNT_BITS)
        m.d.comb += read.addr.eq(acked)
        m.d.sync += looked_up.eq(acked)
        with m.If(self.opened):
            m.d.sync += [self.oldest.eq(looked_up), self.oldest_address.eq(read.data)]
        return m
