"""Faults of the cable. The link goes down in bounded time, retrains, and loses nothing."""

import pytest
from tests.support.designs import LINK, SMALL

from nvbrick_model import Wiring
from nvbrick_tools.batch import Fill, Pair

ONE_END_DOWN = 2200
# The far end notices only when this one has stopped sending flits.
BOTH_DOWN = 2 * ONE_END_DOWN + 272


@pytest.mark.parametrize("fill", Fill)
@pytest.mark.parametrize("ways", ["ab", "ab ba"])
@pytest.mark.parametrize("delay", [0, 256])
def test_a_cut(rig, fill, ways, delay):
    pair = rig(delay=delay).running()
    cables = [getattr(pair, way) for way in ways.split()]
    for cable in cables:
        cable.cut(fill)
    elapsed = pair.run_until(lambda: not pair.b.ports["link_up"], ONE_END_DOWN)
    pair.until_down(BOTH_DOWN - elapsed)

    before = pair.a.cycles_up, pair.b.cycles_up, pair.a.beats, pair.b.beats
    pair.run(20_000)
    assert (pair.a.cycles_up, pair.b.cycles_up, pair.a.beats, pair.b.beats) == before

    for cable in cables:
        cable.restore()
    pair.until_traffic_flows()
    assert pair.counts("recoveries") == (1, 1)
    pair.assert_nothing_lost()


@pytest.mark.parametrize("fill", Fill)
def test_each_lane_dead_stuck_or_noisy(rig, fill):
    pair = rig().running()
    for lane in range(pair.lanes):
        pair.ab.cut(fill, lanes=1 << lane)
        pair.until_down(BOTH_DOWN)
        up = pair.b.cycles_up
        pair.run(4000)
        assert pair.b.cycles_up == up
        pair.ab.restore()
        pair.until_traffic_flows()
    pair.assert_nothing_lost()


@pytest.mark.parametrize("slip", [1, -1])
def test_each_lane_slips_by_a_bit(rig, slip):
    pair = rig()
    pair.ab.skew = (20,) * pair.lanes
    pair.running()
    for lane in range(pair.lanes):
        pair.ab.skew[lane] += slip
        pair.until_down(BOTH_DOWN)
        pair.until_traffic_flows()
    pair.assert_nothing_lost()


def test_the_cable_is_plugged_back_in_another_way_round(rig, rng):
    pair = rig().running()
    for _ in range(25):
        pair.ab.cut(Fill.NOISE), pair.ba.cut(Fill.ZEROS)
        pair.run(rng.choice([0, 10, 3000, 6000]))
        wiring = pair.wiring(rng.randrange(40))
        pair.ab.rewire(wiring), pair.ba.rewire(pair.wiring(rng.randrange(40)))
        pair.ab.restore(), pair.ba.restore()
        pair.until_traffic_flows()
        found = pair.b.ports["lane_reversed"], pair.b.ports["lane_polarity"]
        assert found == (wiring.reverse, wiring.invert)
    pair.assert_nothing_lost()


@pytest.mark.parametrize("delay", [0, 256])
def test_a_second_fault_at_any_point_of_the_recovery(rig, rng, delay):
    pair = rig(delay=delay).running()
    for gap in range(0, 3200, 53):
        pair.ab.cut(), pair.ba.cut()
        pair.until_down(ONE_END_DOWN)
        pair.ab.restore(), pair.ba.restore()
        pair.run(gap)
        cable = rng.choice(pair.cables)
        cable.cut(rng.choice(list(Fill)), lanes=rng.choice([0xFF, 1 << rng.randrange(pair.lanes)]))
        pair.run(rng.choice([1, 40, 300, 700, 2500]))
        cable.restore()
        pair.until_traffic_flows(20_000)
    pair.assert_nothing_lost()


@pytest.mark.parametrize("ways", ["ab", "ab ba"])
def test_a_cut_as_first_training_ends_is_no_reset(rig, ways):
    for cycle in range(1150, 1520, 3):
        pair = rig()
        pair.run(cycle)
        cables = [getattr(pair, way) for way in ways.split()]
        for cable in cables:
            cable.cut()
        pair.run(2300)
        for cable in cables:
            cable.restore()
        pair.assert_nothing_lost()


def test_noise_never_trains_or_delivers(library, seed, config):
    pair = Pair(library(config), seed)
    pair.ab.cut(Fill.NOISE), pair.ba.cut(Fill.NOISE)
    pair.a.offer([1])
    pair.run(1_000_000)
    assert (pair.a.cycles_up, pair.b.cycles_up, pair.b.beats, pair.a.sent_packets) == (0, 0, 0, 0)
    assert not any(pair.a.ports[name] for name in ("version_mismatch", "lanes_mismatch"))


def test_the_longest_cable_gives_no_false_error(rig, rng):
    pair = rig(delay=256)
    for _ in range(30):
        for end in pair.ends:
            end.offer(rng.choice([[1], [18], range(1, 19)]))
            end.pause, end.stall = rng.choice([0, 0.5, 1]), rng.choice([0, 0.5, 1])
        pair.run(8000)
    pair.assert_nothing_lost()
    assert not any(sum(pair.counts(name)) for name in ("crc_errors", "replays", "recoveries"))


def test_a_packet_is_not_resent_for_ever(rig):
    """At this rate marks and idles still get through, so the time-out alone would never fire."""
    pair = rig(delay=8, sizes=[18]).running()
    pair.ab.ber = 2e-3
    errors = []
    pair.run_until(
        lambda: errors.append(pair.b.ports["crc_errors"]) or not pair.b.ports["link_up"], 200_000
    )
    # The link fell straight after an error, so the cause was R10 and not T11's time-out.
    # With gearing and lag, so few retries fit into that time-out that it may come first.
    if not (pair.config.tx_clock and pair.lag):
        assert errors[-1] >= 32 and errors[-1] > errors[-3]
    pair.ab.ber = 0
    pair.assert_nothing_lost()


def test_a_serdes_restart_loses_nothing(rig, rng):
    pair = rig().running()
    for restarts in range(1, 16):
        pair.pulse("phy_restart", rng.choice(pair.ends), cycles=rng.choice([2, 50, 5000]))
        pair.until_traffic_flows()
        assert pair.counts("recoveries") == (restarts, restarts)
    pair.assert_nothing_lost()


@pytest.mark.parametrize("config", [SMALL, pytest.param(LINK, marks=pytest.mark.long)])
def test_a_link_that_stays_down_asks_for_a_serdes_reset(library, seed, config):
    pair = Pair(library(config), seed, Wiring(config.lanes))
    pair.ab.cut()
    asking = lambda: pair.b.ports["phy_reset_request"]  # noqa: E731
    pair.run(config.watchdog - 144)
    assert pair.run_until(asking, 200, step=1) == 143
    assert pair.run_until(lambda: not asking(), 300, step=1) == 257

    # A SerDes that is still finding its lock is left alone.
    pair.b.ports["phy_restart"] = 1
    pair.run(config.watchdog - 144)
    for _ in range(10):
        assert not asking()
        pair.run(100)


def test_the_watchdog_outlasts_the_slowest_lock():
    """A clock recovery may need 37 million bit times, and AMD's own watchdog waits 130 ms."""
    assert LINK.watchdog * LINK.lane_bits > 37e6 and LINK.watchdog / 250e6 > 0.130
