"""Resets and `abandon`. The scoreboard allows a gap only before a packet with `m_axis_tuser`."""

import pytest

from nvbrick_model import Wiring
from nvbrick_tools.batch import Pair


def busy_pair(library, seed, delay=32):
    pair = Pair(library, seed, Wiring(delay=delay))
    for end in pair.ends:
        end.offer(range(1, 19))
    pair.train()
    pair.run(1000)
    return pair


@pytest.mark.parametrize("port", ["rst", "abandon"])
@pytest.mark.parametrize("delay", [0, 256])
def test_the_far_end_notices_each_new_epoch_once(library, rng, seed, port, delay):
    pair = busy_pair(library(), seed, delay)
    for epoch in range(1, 11):
        pair.a.pause = rng.choice([0, 0.9])
        pair.pulse(port, pair.a)
        pair.run(6500 + rng.randrange(100))
        assert (pair.b.ports["peer_resets"], pair.a.ports["peer_resets"]) == (epoch, 0)
        assert (pair.b.epochs_ended, pair.a.epochs_ended) == (epoch, epoch * (port == "abandon"))
        assert pair.a.epochs_begun == pair.b.epochs_begun == epoch + 1
    pair.drain()


def test_abandon_keeps_the_counters(library, seed):
    pair = busy_pair(library(), seed)
    pair.ba.damage(1)
    pair.run(500)
    pair.pulse("abandon", pair.a)
    pair.run(5000)
    assert (pair.a.ports["crc_errors"], pair.a.ports["recoveries"]) == (1, 0)


def test_what_was_abandoned_in_an_outage_never_lands(library, seed):
    pair = busy_pair(library(), seed)
    pair.ab.cut()
    pair.run(5000)
    arrived, stranded = pair.b.packets, pair.outstanding(pair.a)
    pair.a.packets_left = 0
    pair.pulse("abandon", pair.a)
    pair.run(100)
    assert pair.a.epochs_ended == 1 and stranded > 10
    pair.ab.restore()
    pair.train()
    pair.drain()
    assert pair.b.packets == arrived + 1
