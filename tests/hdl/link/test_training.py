"""Sweeps of the ways to wire a cable, on the batch engine."""

import pytest
from tests.support.designs import FEWER_LANES, SMALL

from nvbrick import LinkConfig
from nvbrick_cocotb import random_skew
from nvbrick_cocotb.driver import COUNTERS
from nvbrick_model import Wiring
from nvbrick_tools.batch import Bench, Pair


def check_trains_and_carries(bench, wirings):
    for end in bench.ends:
        end.offer(range(1, 19))
    bench.train(limit=3000)
    bench.run(700)
    bench.drain()
    for end, wiring in zip(bench.ends, wirings, strict=True):
        found = end.ports["lane_reversed"], end.ports["lane_polarity"]
        assert found == (wiring.reverse and wiring.lanes > 1, wiring.invert), wiring
        assert not any(end.ports[name] for name in COUNTERS), wiring
        assert end.packets > 10


def check_pair(library, rng, wiring, back=None):
    pair = Pair(library, rng.getrandbits(31), wiring, back=back)
    check_trains_and_carries(pair, [back or wiring, wiring])


def test_every_reversal_and_polarity(library, rng):
    for reverse in (False, True):
        for invert in range(256):
            there = Wiring(8, rng.randrange(33), random_skew(rng, 64), reverse, invert)
            back = Wiring(8, rng.randrange(33), random_skew(rng, 64), not reverse, invert ^ 0x5A)
            check_pair(library(), rng, there, back)


def test_every_bit_offset_with_every_lane_earliest_and_latest(library, rng):
    for offset in range(16):
        for lane in range(8):
            late = tuple(offset + 64 * (other == lane) for other in range(8))
            early = tuple(offset + 64 * (other != lane) for other in range(8))
            check_pair(library(), rng, Wiring(skew=late), Wiring(skew=early))


def test_every_cable_length(library, rng):
    for delay in range(257):
        check_pair(library(), rng, Wiring(delay=delay, skew=random_skew(rng, 64)))


def test_an_end_trains_with_itself(library, rng, seed):
    bench = Bench(seed)
    end = bench.add_end(library())
    wiring = Wiring(skew=random_skew(rng, 20), reverse=True, invert=0x81)
    bench.connect(end, end, wiring)
    bench.pulse("rst", end)
    check_trains_and_carries(bench, [wiring])


def test_ends_that_power_up_at_different_times_count_nothing(library, rng):
    for head_start in [*range(0, 100, 3), *range(100, 5000, 97)]:
        wiring = Wiring(delay=rng.choice([0, 32, 256]))
        pair = Pair(library(), rng.getrandbits(31), wiring)
        pair.pulse("rst", pair.b, cycles=head_start)
        check_trains_and_carries(pair, [wiring, wiring])


def test_too_much_skew_never_trains(library, seed):
    pair = Pair(library(), seed, Wiring(skew=(0, 0, 0, 241, 0, 0, 0, 0)))
    pair.run(30_000)
    assert pair.a.cycles_up == pair.b.cycles_up == 0


@pytest.mark.parametrize("config", [SMALL, LinkConfig(max_skew=240)])
def test_the_largest_skew_option(library, rng, config):
    for _ in range(40):
        skew = random_skew(rng, config.max_skew, config.lanes)
        check_pair(library(config), rng, Wiring(config.lanes, skew=skew))


@pytest.mark.parametrize("config", FEWER_LANES)
def test_fewer_lanes_at_every_bit_offset(library, rng, config):
    lanes = config.lanes
    for offset in range(128 // lanes):
        delays = random_skew(rng, 64, lanes)
        skew = tuple(delay - min(delays) + offset for delay in delays)
        wiring = Wiring(lanes, rng.randrange(33), skew, rng.random() < 0.5, rng.getrandbits(lanes))
        check_pair(library(config), rng, wiring)
