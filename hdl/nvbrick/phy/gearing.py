"""Between a brick on the user's clock, and a SerDes with words and clocks of its own (L7).

Each direction has a ring. Its entries are whole SerDes words, a flit's worth or more, so that the
fast side only counts words and the user's side needs at most one entry a cycle. The SerDes's side
never waits. All judging is done on the user's clock, which is the one that can be trusted to run.
"""

from math import ceil

from amaranth import ClockDomain, DomainRenamer, Module, ResetInserter, Signal
from amaranth.lib import wiring
from amaranth.lib.cdc import ResetSynchronizer
from amaranth.lib.wiring import In, Out
from amaranth.utils import ceil_log2

from ..lib.clocks import RING_BITS, RING_DEPTH, Chase, capture, distance, next_place, ring_ram
from ..lib.gates import at_least
from ..lib.timer import Timer
from .gearbox import Gearbox
from .lanes import Lanes

LANE_BITS = (8, 10, 16, 20, 32, 40, 64, 80, 128)
SERDES = "serdes"

# With no entry for this many cycles, or as long as that many entries can take, a SerDes's clock
# counts as stopped. The first entry after a reset takes as long as 6.
STALL_CYCLES, STALL_ENTRIES = 1024, 8
MOST_CYCLES_A_FLIT = 32
# A synchroniser shows a reset of the SerDes's side within this many.
FLUSH_CYCLES = 4
# `too_slow` outlasts a slip by this many, so that it is steady if slips keep coming.
WARNING_CYCLES = 1 << 16

# In cycles of a clock that only just keeps up: how long an entry is usually seen to wait, and how
# much longer the synchroniser and the gearbox make that.
USUAL_WAIT = 3
UNSEEN_WAIT = 6


class _Gear(wiring.Component):
    """One direction. It starts afresh when it falls behind the SerDes, or hears nothing of it."""

    def __init__(self, lanes: Lanes, lane_bits: int, members: dict[str, wiring.Member]) -> None:
        self._lanes, self._lane_bits = lanes, lane_bits
        self._entry_bits = lane_bits << ceil_log2(ceil(lanes.width / lane_bits))
        self._flits_an_entry = self._entry_bits / lanes.width
        shared = {
            "clk": In(1),  # the SerDes's word clock
            "tick": Out(1),  # `flit_word` moves
            "overrun": Out(1),  # pulse: `sync` is too slow for `clk`
            "stalled": Out(1),  # pulses again and again while `clk` stands
        }
        super().__init__(shared | members)

    def _follow(self, m: Module, most_waiting: int, head_start: int = 0) -> tuple[Chase, Signal]:
        """Adds the SerDes's domain. Returns its entries, and a reset for what uses them."""
        # Asynchronous, so that the ring's two places agree even if the clock stands.
        m.domains += (serdes := ClockDomain(SERDES, async_reset=True, local=True))
        flush, settled, reset = Signal(init=1), Signal(), Signal(init=1)
        m.d.comb += serdes.clk.eq(self.clk)
        m.submodules.reset_synchronizer = ResetSynchronizer(reset, domain=SERDES)
        m.submodules.chase = chase = ResetInserter(flush)(Chase(SERDES, head_start))

        waiting = distance(m, "sync", chase.seen, chase.follower)
        fault = self.overrun | self.stalled
        filling_time = ceil(head_start * self._flits_an_entry) + UNSEEN_WAIT
        since_fault = Timer(m, "since_fault", FLUSH_CYCLES + filling_time, restart=fault)
        stall = max(STALL_CYCLES, int(STALL_ENTRIES * self._flits_an_entry * MOST_CYCLES_A_FLIT))
        quiet = Timer(m, "quiet", stall, restart=chase.more, then="repeat")
        m.d.sync += [
            self.overrun.eq(settled & ~fault & at_least(waiting, most_waiting + 1)),
            self.stalled.eq(quiet.expired),
            flush.eq(fault | ~at_least(since_fault.count, FLUSH_CYCLES)),
            settled.eq(~fault & since_fault.expired),
            reset.eq(fault | ~since_fault.expired),
        ]
        return chase, flush


class TransmitGear(_Gear):
    """Each entry that the SerDes takes asks for another, some places ahead in the ring.

    While its clock stands, the ring is filled anew after each `stalled`. Those ticks, far slower
    than the wire's, keep the timers going. Latency: 8 to 12 flit times, for words of up to a flit.
    """

    def __init__(self, lanes: Lanes, lane_bits: int) -> None:
        members = {
            "flit_word": In(lanes.word_bits),  # from the brick
            "phy_tx": Out(lanes.count * lane_bits),  # on `clk`; 0 while the ring is being filled
        }
        super().__init__(lanes, lane_bits, members)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        lanes, entry_bits = self._lanes, self._entry_bits
        most_waiting = ceil(USUAL_WAIT / self._flits_an_entry) + 1
        head_start = most_waiting + ceil(UNSEEN_WAIT / self._flits_an_entry)
        chase, flush = self._follow(m, most_waiting, head_start)
        m.submodules.ring = ring = ring_ram(lanes.count * entry_bits)
        write, read = ring.write_port(), ring.read_port(domain="comb")

        m.submodules.packer = packer = ResetInserter(flush)(
            Gearbox(lanes.count, lanes.width, entry_bits)
        )
        written = Signal(RING_BITS)
        m.d.comb += [
            packer.may_give.eq(chase.more),
            chase.follow.eq(packer.gives),
            self.tick.eq(packer.i_taken),
            packer.i.eq(self.flit_word),
            write.addr.eq(written),
            write.data.eq(packer.o),
            write.en.eq(packer.o_valid),
        ]
        with m.If(flush):
            m.d.sync += written.eq(0)
        with m.Elif(packer.o_valid):
            m.d.sync += written.eq(next_place(written))

        m.submodules.unpacker = unpacker = DomainRenamer(SERDES)(
            Gearbox(lanes.count, entry_bits, self._lane_bits)
        )
        fetched = Signal(RING_BITS)
        with m.If(unpacker.takes):
            m.d[SERDES] += fetched.eq(next_place(fetched))
        m.d.comb += [
            chase.lead.eq(unpacker.takes),
            read.addr.eq(fetched),
            unpacker.i.eq(capture(m, read.data, unpacker.takes, SERDES)),
            self.phy_tx.eq(unpacker.o),
        ]
        return m


class ReceiveGear(_Gear):
    """Latency: about 8 flit times, for words of up to a flit."""

    def __init__(self, lanes: Lanes, lane_bits: int) -> None:
        members = {
            "phy_rx": In(lanes.count * lane_bits),  # on `clk`
            "flit_word": Out(lanes.word_bits),  # to the brick
        }
        super().__init__(lanes, lane_bits, members)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        lanes, entry_bits = self._lanes, self._entry_bits
        chase, flush = self._follow(m, RING_DEPTH - UNSEEN_WAIT - 1)
        m.submodules.ring = ring = ring_ram(lanes.count * entry_bits)
        write, read = ring.write_port(domain=SERDES), ring.read_port(domain="comb")

        m.submodules.packer = packer = DomainRenamer(SERDES)(
            Gearbox(lanes.count, self._lane_bits, entry_bits)
        )
        m.d.comb += [
            packer.i.eq(self.phy_rx),
            chase.lead.eq(packer.o_valid),
            write.addr.eq(chase.leader),
            write.data.eq(packer.o),
            write.en.eq(packer.o_valid),
        ]

        m.submodules.unpacker = unpacker = ResetInserter(flush)(
            Gearbox(lanes.count, entry_bits, lanes.width)
        )
        m.d.comb += [
            unpacker.may_take.eq(chase.more),
            chase.follow.eq(unpacker.takes),
            read.addr.eq(chase.follower),
            unpacker.i.eq(capture(m, read.data, chase.more)),
            self.tick.eq(unpacker.o_valid),
            self.flit_word.eq(unpacker.o),
        ]
        return m


class Gearing(wiring.Component):
    """Both directions, for SerDes words of `lane_bits` a lane."""

    def __init__(self, lanes: Lanes, lane_bits: int) -> None:
        self._lanes, self._lane_bits = lanes, lane_bits
        super().__init__(
            {
                "tx_clk": In(1),  # the SerDes's word clock
                "rx_clk": In(1),  # the one that it recovers
                "phy_tx": Out(lanes.count * lane_bits),  # on `tx_clk`
                "phy_rx": In(lanes.count * lane_bits),  # on `rx_clk`
                "link_tx": In(lanes.word_bits),  # from the brick
                "tx_tick": Out(1),  # `link_tx` is taken
                "link_rx": Out(lanes.word_bits),  # to the brick
                "rx_tick": Out(1),  # `link_rx` is given
                "slipped": Out(1),  # pulse: bits were lost, so the link has to train again
                "deaf": Out(1),  # `rx_clk` stands
                "unlocked": In(1),  # the SerDes's clocks may run at any rate
                "too_slow": Out(1),  # `sync` has lately failed to keep up with the wire
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.transmit = transmit = TransmitGear(self._lanes, self._lane_bits)
        m.submodules.receive = receive = ReceiveGear(self._lanes, self._lane_bits)
        m.d.comb += [
            transmit.clk.eq(self.tx_clk),
            transmit.flit_word.eq(self.link_tx),
            self.tx_tick.eq(transmit.tick),
            self.phy_tx.eq(transmit.phy_tx),
            receive.clk.eq(self.rx_clk),
            receive.phy_rx.eq(self.phy_rx),
            self.rx_tick.eq(receive.tick),
            self.link_rx.eq(receive.flit_word),
        ]
        overrun, fell_behind = transmit.overrun | receive.overrun, Signal()
        warned = Timer(m, "warned", WARNING_CYCLES, restart=fell_behind, init=WARNING_CYCLES)
        m.d.sync += [
            self.slipped.eq(overrun | transmit.stalled | receive.stalled),
            self.deaf.eq(receive.stalled | (self.deaf & ~receive.tick)),
            fell_behind.eq(overrun & ~self.unlocked),
            self.too_slow.eq(~warned.expired),
        ]
        return m
