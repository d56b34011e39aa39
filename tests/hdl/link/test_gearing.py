"""Ends with `tx_clk`: SerDes words of any width, and a `clk` of the user's own."""

from dataclasses import replace

import pytest
from tests.support.designs import ECP5, GEARED, GTP, NARROW, SMALL

from nvbrick import LinkConfig
from nvbrick_model import Wiring
from nvbrick_tools.batch import Fill, Pair, Recovery


def share_of_the_wire(pair, flit_times=170_000):
    """For each direction: the flits delivered, over those that its sender had time for."""
    pair.running().run(5000)
    before = [(end.beats, end.flit_times) for end in pair.ends]
    pair.run(flit_times)
    beats, times = (
        [getattr(end, name) - was[place] for end, was in zip(pair.ends, before, strict=True)]
        for place, name in enumerate(("beats", "flit_times"))
    )
    return beats[0] / times[1], beats[1] / times[0]


def assert_no_trouble(pair):
    pair.assert_nothing_lost()
    for name in ("crc_errors", "replays", "recoveries", "clk_too_slow"):
        assert pair.counts(name) == (0, 0), name


@pytest.mark.parametrize("config", GEARED)
@pytest.mark.parametrize("clk_ratio", [1.0004, 1.13, 3.7, 32])
def test_any_clock_that_keeps_up_fills_the_wire(make_rig, config, clk_ratio):
    pair = make_rig(config, sizes=[256 if config.frames else 17], delay=8)
    pair.a.clk_ratio = pair.b.clk_ratio = clk_ratio
    wire, stream = 16 / 17 if config.frames else 1, clk_ratio * config.data_width / 128
    for share in share_of_the_wire(pair, int(100_000 / clk_ratio) + 3400):
        assert share == pytest.approx(min(wire, stream), rel=0.004)
    assert_no_trouble(pair)


@pytest.mark.parametrize("ppm", [300, -300])
def test_long_frames_carry_the_documented_share_both_ways(make_rig, ppm):
    pair = make_rig(GTP, sizes=[256])
    pair.a.ppm, pair.b.ppm = 0, ppm
    assert [f"{share:.1%}" for share in share_of_the_wire(pair)] == ["94.1%"] * 2
    assert_no_trouble(pair)


@pytest.mark.parametrize("config", [ECP5, GTP])
@pytest.mark.parametrize("clk_ratio", [0.9997, 0.99, 0.7, 0.2])
def test_a_clock_that_is_too_slow_is_reported_and_corrupts_nothing(make_rig, config, clk_ratio):
    pair = make_rig(config).running()
    pair.a.clk_ratio = clk_ratio
    pair.run_until(lambda: pair.a.ports["clk_too_slow"], 40_000)
    for _ in range(100):
        pair.run(1000)
        assert pair.counts("clk_too_slow") == (1, 0)
    pair.a.clk_ratio = 1.13
    pair.until_traffic_flows()
    pair.run_until(lambda: not pair.a.ports["clk_too_slow"], 60_000)
    pair.assert_nothing_lost()


def test_a_slip_is_seen_before_any_stale_word_is_sent(make_rig):
    """So the far end's first bad header comes with the zeros, and never before the report."""
    pair = make_rig(ECP5, delay=0).running()
    pair.a.clk_ratio, pair.a.ppm, pair.b.ppm = 0.9999, 0, -300
    pair.run_until(lambda: pair.b.ports["crc_errors"] or not pair.a.ports["link_up"], 99_000, 1)
    assert (pair.a.ports["link_up"], pair.b.ports["crc_errors"]) == (0, 0)


@pytest.mark.parametrize("config", GEARED)
@pytest.mark.parametrize("serdes_tells", [False, True])
def test_either_serdes_clock_may_stop_or_glitch(make_rig, rng, config, serdes_tells):
    pair = make_rig(config).running()
    for _ in range(25):
        end = rng.choice(pair.ends)
        leaving, coming = pair.cables if end is pair.a else pair.cables[::-1]
        fault, outage = rng.choice([Recovery.STOPS, Recovery.GLITCHES]), rng.choice([1, 30, 5000])
        tx, rx = rng.choice([(1, 0), (0, 1), (1, 1)])
        leaving.tx_clock, coming.recovery = fault * tx, fault * rx
        end.ports["phy_restart"] = serdes_tells
        pair.run(outage)
        assert outage < 5000 or not end.ports["link_up"]
        leaving.tx_clock = coming.recovery = Recovery.RUNS
        pair.run(4)
        end.ports["phy_restart"] = 0
        # Half of the next faults fall inside this recovery.
        pair.run(rng.randrange(3000)) if rng.random() < 0.5 else pair.until_traffic_flows()
    pair.assert_nothing_lost()


def test_only_a_clock_that_runs_too_fast_is_blamed_on_clk(make_rig):
    pair = make_rig(ECP5).running()
    pair.ab.tx_clock = pair.ba.recovery = Recovery.STOPS
    pair.run(5000)
    pair.a.ports["phy_restart"] = 1
    pair.run(10)
    pair.ab.tx_clock = pair.ba.recovery = Recovery.GLITCHES
    pair.run(5000)
    assert pair.a.ports["clk_too_slow"] == 0
    pair.a.ports["phy_restart"] = 0
    pair.run(500)
    assert pair.a.ports["clk_too_slow"] == 1


def test_one_cycle_of_reset_is_enough_while_both_clocks_stand(make_rig, rng):
    pair = make_rig(ECP5).running()
    for resets in range(1, 11):
        pair.ab.tx_clock = pair.ba.recovery = Recovery.STOPS
        pair.run(rng.randrange(20))
        pair.pulse("rst", pair.a)
        pair.run(rng.choice([1, 500, 4000]))
        assert pair.a.ports["phy_tx"] == 0
        pair.ab.tx_clock = pair.ba.recovery = Recovery.RUNS
        pair.until_traffic_flows()
        assert pair.counts("peer_resets") == (0, resets)
        assert pair.a.ports["clk_too_slow"] == pair.a.ports["crc_errors"] == 0
    pair.drain()


def test_the_lanes_are_forgotten_while_rx_clk_stands(make_rig):
    pair = make_rig(ECP5)
    pair.ba.invert = 0b11
    assert pair.running().a.ports["lane_polarity"] == 0b11
    pair.ba.recovery = Recovery.STOPS
    pair.run(1000)
    assert (pair.a.ports["link_up"], pair.a.ports["lane_polarity"]) == (0, 0)


UNLIKE = [
    (GTP, NARROW),
    (replace(ECP5, lanes=4), SMALL),
    *(
        pytest.param(LinkConfig(n, lane_bits=a, tx_clock=True), b, marks=pytest.mark.long)
        for n, a, b in ((2, 40, ECP5), (8, 128, LinkConfig()), (1, 8, LinkConfig(1, rx_clock=True)))
    ),
]


@pytest.mark.parametrize(("near", "far"), UNLIKE)
def test_ends_of_different_widths_work_together(library, seed, near, far):
    wiring = Wiring(near.lanes, delay=20, reverse=True, invert=1)
    pair = Pair(library(near), seed, wiring, far_library=library(far))
    for end, cable in zip(pair.ends, pair.cables, strict=True):
        end.offer(range(1, 41 if near.frames else 19))
        end.ragged, end.pause, cable.ber = 0.7, 0.1, 2e-5
    pair.run(40_000)
    pair.ab.cut(Fill.NOISE)
    pair.run(3000)
    pair.ab.restore()
    pair.run(20_000)
    pair.drain()
    assert pair.b.packets == pair.a.sent_packets > 300 < pair.a.packets == pair.b.sent_packets
    assert pair.a.ports["replays"] > 20 and pair.a.ports["recoveries"] == 1
