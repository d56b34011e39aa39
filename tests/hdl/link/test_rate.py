"""Exact cycle counts on a clean cable."""

import pytest

from nvbrick import LinkConfig
from nvbrick_cocotb import random_skew
from nvbrick_model import Wiring
from nvbrick_tools.batch import Pair


def loaded(library, rng, sizes, delay=32):
    pair = Pair(library, rng.getrandbits(31), Wiring(delay=delay, skew=random_skew(rng, 64)))
    for end in pair.ends:
        end.offer(sizes)
        # Random data now and then resembles a mark, which costs an idle (F5).
        end.imitate(0, 1)
    pair.train()
    pair.run(2000)
    return pair


def delivered_in(pair, cycles):
    """Beats and packets, for each end."""
    before = [(end.beats, end.packets) for end in pair.ends]
    pair.run(cycles)
    return [(e.beats - b, e.packets - p) for e, (b, p) in zip(pair.ends, before, strict=True)]


@pytest.mark.parametrize("flits", range(1, 19))
def test_a_flit_in_every_cycle_at_every_size(library, rng, flits):
    pair = loaded(library(), rng, [flits])
    assert delivered_in(pair, 1000 * flits) == [(1000 * flits, 1000)] * 2


@pytest.mark.parametrize(("payload_bytes", "efficiency"), [(256, "94.12%"), (64, "80.00%")])
def test_the_published_efficiencies(library, rng, payload_bytes, efficiency):
    pair = loaded(library(), rng, [1 + payload_bytes // 16])
    for beats, packets in delivered_in(pair, 8500):
        assert f"{(beats - packets) / 8500:.2%}" == efficiency


@pytest.mark.parametrize("sizes", [range(1, 19), [1, 18], [1] * 30 + [18], [1] * 127 + [18]])
def test_a_flit_in_every_cycle_with_mixed_sizes(library, rng, sizes):
    pair = loaded(library(), rng, sizes)
    # The receiver stores each packet whole, so its stream has gaps until the first longest one.
    pair.run(5000)
    assert [beats for beats, _ in delivered_in(pair, 100_000)] == [100_000] * 2


@pytest.mark.parametrize(("flits", "cycles"), [(1, 14), (2, 18), (17, 63), (18, 66)])
def test_latency(library, seed, flits, cycles):
    pair = Pair(library(), seed)
    pair.train()
    pair.run(100)
    pair.a.offer([flits], packets=1)
    pair.run(100)
    assert (pair.b.packets, pair.b.latency) == (1, cycles)


@pytest.mark.parametrize(
    ("depth", "flits", "delay"),
    [
        (512, 18, 136),
        (512, 1, 40),
        *(pytest.param(*case, marks=pytest.mark.long) for case in ((256, 18, 40), (1024, 18, 256))),
    ],
)
def test_the_documented_cable_lengths(library, rng, depth, flits, delay):
    pair = loaded(library(LinkConfig(buffer_depth=depth)), rng, [flits], delay)
    assert [beats for beats, _ in delivered_in(pair, 18_000)] == [18_000] * 2
