"""What the registers show and do."""

from collections.abc import Iterable

from amaranth import Const, DomainRenamer, Module, Mux, ResetInserter, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from ..lib.clocks import synchronized
from ..lib.counters import COUNTER_BITS
from ..lib.pipeline import delayed
from ..lib.shaping import is_zero
from ..lib.ticks import ALWAYS, on_ticks, until_tick
from ..phy import Crossing, Keystream, Lanes
from ..phy.training import FILL, SYMBOL_BITS, VERSION, EpochState, Phase
from .prbs import COUNT_BITS, PrbsChecker
from .register_file import REGISTER_BUS, RegisterFile
from .register_map import MAGIC

# `clear` is stretched to this, so that a recovered clock of any usable rate sees it.
CLEAR_CYCLES = 8


class BringUp(wiring.Component):
    """Sits between a brick and the SerDes, and adds a cycle each way.

    `counters` and the fields of `traffic` are named as the registers that show them. `ticks` are
    the brick's. Without `loops_back`, as with a recovered clock, loopback is left to the SerDes.
    """

    def __init__(
        self,
        lanes: Lanes,
        counters: Iterable[str],
        traffic: data.StructLayout,
        rx_domain: str,
        ticks: tuple[Value, Value] = (ALWAYS, ALWAYS),
        *,
        loops_back: bool = True,
    ) -> None:
        self._lanes, self._rx, self._loops_back = lanes, rx_domain, loops_back
        self._tx_tick, self._rx_tick = ticks
        counts = data.StructLayout(dict.fromkeys(counters, COUNTER_BITS))
        super().__init__(
            {
                "bus": In(REGISTER_BUS),  # the registers
                "link_tx": In(lanes.word_bits),  # from the brick
                "link_rx": Out(lanes.word_bits),  # to the brick, in `rx_domain`
                "phy_tx": Out(lanes.word_bits),  # to the SerDes
                "phy_rx": In(lanes.word_bits),  # from the SerDes, in `rx_domain`
                "rx_reset": In(1),  # `rx_domain` is being reset, if that is not "sync"
                "link_up": In(1),  # to show, as are the next eight
                "cable_too_long": In(1),  # as the link's port
                "clk_too_slow": In(1),  # the same
                "round_trip": In(16),  # from training
                "phase": In(Phase),  # of training
                "epoch": In(EpochState),  # of this end
                "lane_status": In(lanes.status_layout),  # from the brick
                "lane_lead": In(lanes.lead_layout),  # from the brick, in `rx_domain`
                "counters": In(counts),  # as on the link's ports
                "traffic": In(traffic),  # a cycle's flits, which are added up here
                "loopback": Out(1),  # the lanes are, or are to be, looped back
                "abandon": Out(1),  # ends the epoch, when `loopback` changes
                "restart": Out(1),  # retrains, or keeps the link down for the PRBS test
                "clear": Out(1),  # pulse: sets the counters to 0
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.registers = registers = RegisterFile()
        wiring.connect(m, wiring.flipped(self.bus), registers.bus)
        control, command = registers.written.control, registers.written.command

        # The epoch ends before the lanes switch, so that no packet reaches the wrong reader. When
        # loopback ends, the wait also lets the link's pipeline empty.
        switching = Signal(8)
        m.d.sync += [
            switching.eq(switching << 1 | control.loopback),
            self.abandon.eq(switching.any() & ~switching.all()),
        ]
        m.d.comb += [
            self.loopback.eq(switching[-1]),
            self.restart.eq(command.retrain | control.prbs),
            self.clear.eq(command.clear),
        ]

        self._route_lanes(m, control.prbs, command.inject)
        self._show_state(m, registers.readable)
        self._show_skew(m, registers.readable)
        self._check_prbs(m, registers.readable, control.prbs)
        return m

    def _route_lanes(self, m: Module, prbs: Signal, inject: Signal) -> None:
        m.submodules.keystream = keystream = on_ticks(self._tx_tick, Keystream(self._lanes.pace))
        m.d.comb += [keystream.restart.eq(~prbs), keystream.advance.eq(1)]
        outgoing, error = Signal.like(self.phy_tx), until_tick(m, self._tx_tick, inject)
        with m.If(self._tx_tick):
            pattern = self._lanes.stripe(keystream.key)
            m.d.sync += outgoing.eq(Mux(prbs, pattern, self.link_tx) ^ error)

        inside = self.loopback if self._loops_back else 0
        # In a loopback the far end gets no packets, but fill, to keep its clock recovery locked.
        fill = Const(FILL, SYMBOL_BITS).replicate(len(outgoing) // SYMBOL_BITS)
        m.d.comb += self.phy_tx.eq(Mux(inside, fill, outgoing))
        incoming = Signal.like(self.phy_rx, name="incoming", reset_less=True)
        with m.If(self._rx_tick):
            m.d[self._rx] += incoming.eq(Mux(inside, outgoing, self.phy_rx))
        m.d.comb += self.link_rx.eq(incoming)

    def _show_state(self, m: Module, readable: data.View) -> None:
        status, found = readable.status, self.lane_status
        m.d.comb += [
            readable.id.lanes.eq(self._lanes.count),
            readable.id.version.eq(VERSION),
            readable.id.magic.eq(MAGIC),
            status.link_up.eq(self.link_up),
            status.cable_too_long.eq(self.cable_too_long),
            status.clk_too_slow.eq(self.clk_too_slow),
            readable.round_trip.count.eq(self.round_trip),
            status.phase.eq(self.phase),
            status.epoch.eq(self.epoch),
            readable.lanes.locked.eq(found.locked),
            readable.lanes.polarity.eq(found.polarity & found.locked),
        ]
        for name in ("reversed", "version_mismatch", "lanes_mismatch", "far_lanes", "far_version"):
            m.d.comb += status[name].eq(found[name])
        for name in self.counters.shape().members:
            m.d.comb += readable[name].count.eq(self.counters[name])
        for name in self.traffic.shape().members:
            flits = delayed(m, f"{name}_added", self.traffic[name], reset=True)
            count = Signal(32, name=name)
            m.d.sync += count.eq(Mux(self.clear, 0, count + flits))
            m.d.comb += readable[name].count.eq(count)

    def _show_skew(self, m: Module, readable: data.View) -> None:
        m.submodules.lead_crossing = lead = Crossing(self._lanes.lead_layout, self._rx)
        m.d[self._rx] += lead.i.eq(self.lane_lead)
        for lane in range(self._lanes.count):
            skew = Signal(readable.skew[lane].bits.shape(), name=f"skew_{lane}")
            m.d.sync += skew.eq(lead.o[0] - lead.o[lane])
            m.d.comb += readable.skew[lane].bits.eq(skew)

    def _check_prbs(self, m: Module, readable: data.View, prbs: Signal) -> None:
        lanes = self._lanes
        testing = Signal()
        clearing = Signal()
        cleared = Signal(CLEAR_CYCLES)
        m.d.sync += cleared.eq(cleared << 1 | self.clear)
        m.d.comb += [testing.eq(prbs), clearing.eq(cleared.any())]
        rx_testing = synchronized(m, testing, "sync", self._rx)
        rx_clearing = until_tick(m, self._rx_tick, synchronized(m, clearing, "sync", self._rx))

        result = data.StructLayout({"locked": 1, "errors": COUNT_BITS})
        m.submodules.prbs_crossing = results = Crossing(
            data.ArrayLayout(result, lanes.count), self._rx
        )
        m.d.comb += results.clear.eq(self.rx_reset)
        for lane in range(lanes.count):
            checker = PrbsChecker(lanes.width)
            held = ResetInserter(~rx_testing)(on_ticks(self._rx_tick, checker))
            m.submodules[f"checker_{lane}"] = DomainRenamer(self._rx)(held)
            found, bad = results.o[lane], Signal(name=f"bad_{lane}")
            m.d.sync += bad.eq(prbs & ~(found.locked & is_zero(m, "errors", found.errors)))
            m.d.comb += [
                checker.word.eq(self.link_rx.word_select(lane, lanes.width)),
                checker.clear.eq(rx_clearing),
                results.i[lane].locked.eq(checker.locked),
                results.i[lane].errors.eq(checker.errors),
                readable.prbs.locked[lane].eq(found.locked),
                readable.prbs.bad[lane].eq(bad),
                readable.prbs_errors[lane].count.eq(found.errors),
            ]
