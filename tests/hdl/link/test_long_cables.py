"""Cables beyond 256 flit times, and cables beyond what an end was built for (L5, T12)."""

import pytest
from tests.support.designs import ECP5, FAR, LINK

from nvbrick import LinkConfig
from nvbrick_model import Monitor, Wiring
from nvbrick_tools.batch import Fill, Pair, replay

FARTHEST = pytest.param(LinkConfig(max_cable=2048), marks=pytest.mark.long)
BETWEEN = pytest.param(LinkConfig(max_cable=300), marks=pytest.mark.long)


def test_a_cable_of_750_runs_at_full_rate(make_rig):
    pair = make_rig(FAR, delay=750, sizes=[17])
    for end in pair.ends:
        # Random data now and then resembles a mark, which costs an idle (F5).
        end.imitate(0, 1)
    pair.train(30_000)
    pair.run(10_000)
    before = pair.a.beats, pair.b.beats
    pair.run(170_000)
    assert (pair.a.beats - before[0], pair.b.beats - before[1]) == (170_000, 170_000)


@pytest.mark.parametrize("config", [FAR, FARTHEST, BETWEEN])
def test_faults_on_the_longest_cable_lose_nothing_and_break_no_rule(make_rig, rng, config):
    reach = config.dimensions.reach
    pair, monitor = make_rig(config, delay=config.max_cable), Monitor()
    traces = [pair.record(end, 22_000 * reach) for end in pair.ends]
    pair.train(6000 * reach)
    pair.run(2000 * reach)
    assert pair.counts("replays") == pair.counts("crc_errors") == (0, 0)
    for fault in range(12):
        pair.ab.ber = pair.ba.ber = rng.choice([0, 1e-6])
        (cable := rng.choice(pair.cables)).cut(rng.choice(list(Fill)))
        pair.run([2300 * reach, 3, 900][fault % 3])
        cable.restore()
        pair.run(rng.choice([300, 7000]) * reach)
    pair.drain(200_000)
    assert (pair.b.packets, pair.a.packets) == (pair.a.sent_packets, pair.b.sent_packets)
    assert pair.counts("cable_too_long") == pair.counts("peer_resets") == (0, 0)
    replay(monitor, *traces)
    monitor.check()


@pytest.mark.parametrize(("far", "silence"), [(FAR, 8192), (LINK, 2048)])
def test_the_time_out_goes_by_the_smaller_reach(library, seed, far, silence):
    pair = Pair(library(FAR), seed, far_library=library(far))
    pair.train()
    pair.run(100)
    pair.ba.cut()
    assert pair.run_until(lambda: not pair.a.ports["link_up"], 9000, step=1) == silence + 9


@pytest.mark.parametrize(
    ("near", "far", "delay"),
    [(LINK, LINK, 380), (LINK, LINK, 3000), (FAR, LINK, 380), (FAR, FAR, 1150), (ECP5, ECP5, 380)],
)
def test_a_cable_that_is_too_long_is_reported_and_not_used(library, seed, near, far, delay):
    pair = Pair(library(near), seed, Wiring(near.lanes, delay), far_library=library(far))
    for end in pair.ends:
        end.offer([3])
    pair.run(60_000)
    assert (pair.a.cycles_up, pair.b.cycles_up) == (0, 0)
    assert pair.a.ports["cable_too_long"] == pair.b.ports["cable_too_long"] == 1

    pair.ab.delay = pair.ba.delay = min(near.max_cable, far.max_cable)
    pair.train(40_000)
    pair.drain()
    assert (pair.a.ports["cable_too_long"], pair.b.ports["cable_too_long"]) == (0, 0)
    assert pair.b.packets == pair.a.sent_packets > 0


@pytest.mark.parametrize(
    ("max_cable", "depth"), [(1, 512), (256, 512), (257, 1024), (512, 2048), (1024, 4096)]
)
def test_the_default_depth_follows_the_cable(max_cable, depth):
    assert LinkConfig(max_cable=max_cable).buffer_depth == depth
    assert LinkConfig(max_cable=max_cable, buffer_depth=128).buffer_depth == 128
