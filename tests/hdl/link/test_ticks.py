"""The link layer over a wire that is slower than its clock, against the golden partner."""

from collections import deque
from dataclasses import replace
from functools import cache

import pytest
from amaranth import Module

from nvbrick import LinkConfig
from nvbrick.dimensions import STANDARD
from nvbrick.lib.interfaces import connect_common
from nvbrick.link import LinkCore
from nvbrick.phy import Brick, Lanes
from nvbrick.verilog import convert
from nvbrick.verilog.ports import clock_ports, member_ports
from nvbrick_model import Channel, Monitor, Packet, Partner, Wiring
from nvbrick_tools.batch import Library
from nvbrick_tools.batch.library import Instance


class OddTimers(LinkConfig):
    """Times that the protocol allows, none of which is a round number in binary."""

    dimensions = replace(
        STANDARD,
        deaf_time=1077,
        training_silence=531,
        longest_cable=251,
        mute_time=243,
        link_silence=2077,
        skip_interval=2001,
        fruitless_losses=43,
    )


@cache
def library():
    config = OddTimers()
    m = Module()
    m.submodules.brick = brick = Brick(Lanes(), 64, "sync", config.dimensions, ticks=True)
    m.submodules.core = core = LinkCore(config, ticks=True)
    connect_common(m, brick, core.phy)
    ports = [port for port in member_ports(brick) if port.name.startswith(("phy_", "heard"))]
    ports += [port for port in member_ports(core) if not port.name.startswith("phy_")]
    return Library(convert(m, "slow_wire", [*clock_ports(), *ports], []), "slow_wire")


class Rig:
    """The wire moves in a random `share` of the cycles. What it brings may wait a few more."""

    def __init__(self, rng, share):
        self.rng, self.share = rng, share
        self.end, self.partner, self.monitor = Instance(library()), Partner(skip=True), Monitor()
        wiring = Wiring(delay=8, reverse=True)
        self.out, self.back = (Channel(wiring, seed=rng.getrandbits(32)) for _ in range(2))
        self.flit_times = self.crc_errors = self.replays = self.epochs = self._partner_tx = 0
        self.to_send, self.received, self._arriving = deque(), [], deque()
        self.end["rst"] = 1
        self._clock()
        self.end["rst"], self.end["m_axis_ready"] = 0, 1

    def _clock(self):
        for level in (0, 1):
            self.end["clk"] = level
            self.end.code.module_eval(self.end.handle)

    def _move_wire(self):
        sent = self.end["phy_tx"]
        heard, arriving = self.out.step(sent), self.back.step(self._partner_tx)
        self.monitor.step(sent, arriving, self._partner_tx, heard)
        self._partner_tx = self.partner.step(heard)
        self._arriving.append(arriving)
        self.flit_times += 1

    def cycle(self):
        end, arriving = self.end, self._arriving
        end["phy_tx_ready"] = ticks = self.rng.random() < self.share
        if ticks:
            self._move_wire()
        end["phy_rx_valid"] = gives = len(arriving) > self.rng.choice([0, 0, 3])
        end["phy_rx"] = arriving.popleft() if gives else self.rng.getrandbits(128)
        end["s_axis_valid"] = bool(self.to_send)
        if self.to_send:
            end["s_axis_payload"] = self.to_send[0]
        end["clk"] = 0
        end.code.module_eval(end.handle)
        if self.to_send and end["s_axis_ready"]:
            self.to_send.popleft()
        if end["m_axis_valid"]:
            self.received.append(end["m_axis_payload"] % (1 << 129))
        self.crc_errors += end["errors"] & 1
        self.replays += end["errors"] >> 1 & 1
        self.epochs += end["epoch_ended"]
        heard = end["heard"]
        self._clock()
        assert not (heard and end["heard"])

    def until(self, done, flit_times):
        """Returns the flit times that it took."""
        start = self.flit_times
        while not done():
            assert self.flit_times - start < flit_times
            self.cycle()
        return self.flit_times - start

    def train(self):
        return self.until(lambda: self.end["link_up"] and self.partner.link_up, 6000)

    def trade(self, count):
        """Sends packets both ways, and checks that they arrive and that no rule is broken."""
        bits = self.rng.getrandbits
        packets = [
            Packet(bits(83), [bits(128) for _ in range(self.rng.randrange(18))])
            for _ in range(count)
        ]
        beats = [
            beat | (place == packet.flits) << 128
            for packet in packets
            for place, beat in enumerate(packet.beats, start=1)
        ]
        self.to_send += beats
        for packet in packets:
            self.partner.send(packet)
        there, here = self.partner.received, self.received
        self.until(lambda: len(there) >= count and len(here) >= len(beats), 60_000)
        assert list(there) == packets and here == beats
        there.clear()
        here.clear()
        self.monitor.check()


@pytest.mark.parametrize("share", [1, 0.87, 0.5, 0.2])
def test_errors_lose_nothing_and_break_no_rule_at_any_rate_of_ticks(rng, share):
    rig = Rig(rng, share)
    assert 1077 < rig.train() < 1700
    rig.out.ber = rig.back.ber = 5e-5
    rig.trade(300)
    assert rig.partner.crc_errors > 5 and rig.end["link_up"] and rig.partner.recoveries == 0


@pytest.mark.parametrize("share", [0.87, 0.2])
def test_each_error_is_counted_and_replayed_once(rng, share):
    rig = Rig(rng, share)
    rig.train()
    rig.trade(5)
    for errors in range(1, 9):
        for channel in (rig.out, rig.back):
            channel.flip(1 << rng.randrange(128))
            rig.trade(12)
        assert rig.replays == rig.crc_errors == rig.partner.replays == errors


@pytest.mark.parametrize("share", [0.87, 0.3])
def test_the_time_out_counts_ticks_and_an_outage_loses_nothing(rng, share):
    rig = Rig(rng, share)
    rig.train()
    rig.back.cut()
    assert 2077 <= rig.until(lambda: not rig.end["link_up"], 2200) <= 2077 + 24
    rig.back.restore()
    rig.trade(50)
    assert rig.epochs == 0


def test_the_streams_and_abandon_work_while_the_ticks_have_stopped(rng):
    rig = Rig(rng, 0.5)
    rig.train()
    rig.end["m_axis_ready"] = 0
    rig.partner.send(Packet(1, range(17)))
    rig.until(lambda: rig.end["m_axis_valid"], 200)

    rig.share, rig.end["m_axis_ready"] = 0, 1
    rig.received.clear()
    rig.to_send += [1 << 128] * 18
    for _ in range(18):
        rig.cycle()
    assert not rig.to_send and len(rig.received) == 18

    rig.end["abandon"] = 1
    for _ in range(8):
        rig.cycle()
    assert rig.epochs == 1 and not rig.end["link_up"]
    rig.share, rig.end["abandon"] = 0.5, 0
    rig.received.clear()
    rig.until(lambda: rig.partner.peer_resets, 6000)
    rig.trade(20)
