"""Sources and readers that are slow, stalled or wrong."""

import pytest
from tests.support.designs import LINK, SMALL

from nvbrick_model import Wiring
from nvbrick_tools.batch import Pair

COUNTERS = ("crc_errors", "replays", "recoveries", "peer_resets")


def busy_pair(library, seed, sizes, lanes=8):
    pair = Pair(library, seed, Wiring(lanes, delay=32))
    for end in pair.ends:
        end.offer(sizes)
    pair.train()
    pair.run(500)
    return pair


def assert_no_error_and_no_loss(pair):
    pair.drain()
    assert (pair.b.packets, pair.a.packets) == (pair.a.sent_packets, pair.b.sent_packets)
    assert not any(end.ports[name] for end in pair.ends for name in COUNTERS)


@pytest.mark.parametrize("sizes", [[1], [18], range(1, 19)])
def test_a_reader_stalled_for_300000_cycles_holds_up_only_its_direction(library, seed, sizes):
    pair = busy_pair(library(), seed, sizes)
    pair.b.stall = 1
    # Random data now and then resembles a mark, which costs an idle (F5).
    pair.b.imitate(0, 1)
    pair.run(2000)
    before = pair.a.beats, pair.a.sent_packets
    pair.run(300_000)
    assert (pair.a.beats, pair.a.sent_packets) == (before[0] + 300_000, before[1])
    assert_no_error_and_no_loss(pair)


def test_a_source_may_pause_inside_a_packet_for_long(library, seed):
    pair = Pair(library(), seed)
    pair.train()
    pair.run(100)
    pair.a.offer([18], packets=1)
    pair.run(9)
    pair.a.pause = 1
    pair.run(50_000)
    assert pair.a.busy and pair.b.beats == 0
    assert_no_error_and_no_loss(pair)


@pytest.mark.parametrize("config", [LINK, SMALL])
def test_oversize_packets_are_dropped_whole(library, rng, seed, config):
    sizes = [1, 2, 17, 18, 19, 19, 20, 32, 37, 50, 1100]
    pair = busy_pair(library(config), seed, sizes, config.lanes)
    for _ in range(20):
        for end in pair.ends:
            end.pause, end.stall = rng.choice([0, 0.5]), rng.choice([0, 0.9, 1])
        pair.run(5000)
    assert_no_error_and_no_loss(pair)
    for end in pair.ends:
        assert end.ports["oversize_packets"] == end.sent_oversize > 20


def test_a_counter_stops_at_its_largest_value(library, seed):
    pair = Pair(library(), seed)
    pair.a.offer([19], packets=65_600)
    pair.run(19 * 65_600 + 3000)
    assert (pair.a.sent_oversize, pair.a.ports["oversize_packets"]) == (65_600, 65_535)
