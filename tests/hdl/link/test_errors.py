"""Bit errors. The engine's scoreboard checks every beat of every test here."""

import pytest
from tests.support.designs import BOARD, FEWER_LANES, SMALL

from nvbrick_cocotb import random_skew
from nvbrick_model import Wiring
from nvbrick_model.flit import MARK
from nvbrick_tools.batch import Pair

ALL_SIZES = range(1, 19)


def noisy(pair, ber, sizes=ALL_SIZES):
    pair.ab.ber = pair.ba.ber = ber
    for end in pair.ends:
        end.offer(sizes)
    return pair


def finish(pair):
    pair.ab.ber = pair.ba.ber = 0
    pair.drain()
    for source, reader in ((pair.a, pair.b), (pair.b, pair.a)):
        assert reader.packets == source.sent_packets > 100
        assert reader.ports["peer_resets"] == 0


@pytest.mark.parametrize("ber", [1e-6, 1e-5, 1e-4, 3e-4])
@pytest.mark.parametrize("delay", [0, 32, 256])
def test_nothing_is_lost_repeated_reordered_or_corrupted(library, rng, seed, ber, delay):
    wiring = Wiring(8, delay, random_skew(rng, 64), True, rng.getrandbits(8))
    pair = noisy(Pair(library(), seed, wiring), ber)
    for _ in range(20):
        for end in pair.ends:
            end.offer(rng.choice([ALL_SIZES, [1], [18], [1, 2]]))
            end.pause, end.stall = rng.choice([0, 0, 0.5, 0.98]), rng.choice([0, 0, 0.5, 0.98])
        pair.run(15_000)
    finish(pair)
    assert min(end.ports[name] for end in pair.ends for name in ("crc_errors", "replays")) > 0


@pytest.mark.parametrize("config", FEWER_LANES)
def test_errors_on_fewer_lanes(library, rng, seed, config):
    lanes = config.lanes
    pair = Pair(library(config), seed, Wiring(lanes, 8, random_skew(rng, 64, lanes)))
    noisy(pair, 3e-4).run(200_000)
    finish(pair)


def test_ends_with_different_buffers(library, seed):
    pair = Pair(library(BOARD), seed, Wiring(lanes=4), far_library=library(SMALL))
    pair.a.stall = pair.b.stall = 0.7
    noisy(pair, 1e-5).run(200_000)
    finish(pair)
    assert pair.a.ports["recoveries"] == pair.b.ports["recoveries"] == 0


def test_packets_made_of_marks_under_errors(library, seed):
    pair = Pair(library(), seed, Wiring(delay=32))
    for end in pair.ends:
        end.imitate(MARK, 0.9)
    noisy(pair, 1e-4).run(400_000)
    finish(pair)


@pytest.mark.parametrize("sizes", [[], [1], [18]], ids=["idles", "headers", "payload"])
def test_an_error_in_any_bit_is_counted_and_replayed_once(library, rng, seed, sizes):
    pair = Pair(library(), seed, Wiring(delay=32))
    if sizes:
        noisy(pair, 0, sizes)
    pair.train()
    for bit in range(128):
        pair.run(300 + rng.randrange(18))
        pair.ab.damage(1 << bit)
        pair.run(30)
        assert pair.b.ports["crc_errors"] == bit + 1
    pair.drain()
    assert (pair.a.ports["replays"], pair.a.ports["crc_errors"]) == (128, 0)
    assert pair.b.ports["replays"] == pair.b.ports["recoveries"] == 0


@pytest.mark.parametrize(("ber", "floor"), [(1e-6, 0.98), (1e-5, 0.86), (1e-4, 0.27), (3e-4, 0.08)])
def test_goodput(library, ber, floor):
    # A fixed seed, because this is a figure and not a search for faults.
    pair = Pair(library(), 1, Wiring(delay=8))
    pair.train()
    noisy(pair, ber, [17]).run(500_000)
    assert (pair.a.beats + pair.b.beats) / 1_000_000 >= floor
