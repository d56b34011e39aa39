"""Ends with `rx_clk`, each on a clock of its own."""

import pytest
from tests.support.designs import BOARD, SMALL

from nvbrick_model import Wiring
from nvbrick_tools.batch import Fill, Pair, Recovery


@pytest.mark.parametrize("ppm", [-300, -37, 0, 300])
@pytest.mark.parametrize("sizes", [[1], [18], range(1, 19)], ids=["1", "18", "mixed"])
def test_full_load_is_within_a_thousandth_of_the_slower_clock(make_rig, ppm, sizes):
    pair = make_rig(BOARD, sizes=sizes)
    pair.a.ppm, pair.b.ppm = 0, ppm
    pair.running().run(3000)
    before = [(end.beats, end.cycles) for end in pair.ends]
    pair.run(200_000)
    slower = min(end.cycles - cycles for end, (_, cycles) in zip(pair.ends, before, strict=True))
    for end, (beats, _) in zip(pair.ends, before, strict=True):
        assert end.beats - beats >= 0.999 * slower
    pair.assert_nothing_lost()
    assert pair.counts("crc_errors") == pair.counts("replays") == (0, 0)


def test_every_phase_between_equal_clocks(make_rig):
    for phase in (0, 1, *range(50_000, 1_000_000, 50_000), 999_999):
        pair = make_rig(BOARD)
        pair.a.ppm = pair.b.ppm = 0
        pair.b.next_edge = pair.a.next_edge + phase
        pair.running().assert_nothing_lost()
        assert pair.counts("crc_errors") == (0, 0)


def test_an_end_on_one_clock_serves_one_on_two(library, seed):
    """The first has no crossing, as with a SerDes that is clocked from its own recovered clock."""
    pair = Pair(library(SMALL), seed, Wiring(lanes=4), far_library=library(BOARD))
    pair.a.offer([18]), pair.b.offer([18])
    pair.run(20_000)
    pair.drain()
    assert pair.b.packets == pair.a.sent_packets > 100 < pair.a.packets == pair.b.sent_packets


def test_clocks_too_far_apart_cost_replays_and_no_data(make_rig):
    pair = make_rig(BOARD)
    pair.a.ppm, pair.b.ppm = 20_000, 0
    pair.running().run(100_000)
    pair.assert_nothing_lost()
    assert pair.a.ports["replays"] > 10


@pytest.mark.parametrize("recovery", [Recovery.STOPS, Recovery.GLITCHES])
@pytest.mark.parametrize("serdes_tells", [False, True])
def test_the_recovered_clock_fails_while_the_cable_is_out(make_rig, rng, recovery, serdes_tells):
    pair = make_rig(BOARD).running()
    for _ in range(40):
        ends = rng.choice([[pair.b], pair.ends])
        cables = [pair.ab, pair.ba][: len(ends)]
        for end, cable in zip(ends, cables, strict=True):
            cable.cut(rng.choice(list(Fill)))
            cable.recovery, end.ports["phy_restart"] = recovery, serdes_tells
        outage = rng.choice([3, 100, 2000, 2300, 9000])
        pair.run(outage)
        assert outage < 2200 or not pair.b.ports["link_up"]
        for end, cable in zip(ends, cables, strict=True):
            cable.restore()
            cable.recovery, end.ports["phy_restart"] = Recovery.RUNS, 0
        # Half of the next faults fall inside this recovery.
        pair.run(rng.randrange(3000)) if rng.random() < 0.5 else pair.until_traffic_flows()
    pair.assert_nothing_lost()


def test_one_cycle_of_reset_is_enough_while_the_recovered_clock_stands(make_rig, rng):
    pair = make_rig(BOARD).running()
    for resets in range(1, 21):
        pair.ba.recovery = Recovery.STOPS
        pair.run(rng.randrange(20))
        pair.pulse("rst", pair.a)
        pair.run(rng.choice([1, 500, 4000]))
        pair.ba.recovery = Recovery.RUNS
        pair.until_traffic_flows()
        assert pair.counts("peer_resets") == (0, resets)
        assert pair.a.ports["crc_errors"] == 0
    pair.drain()
