"""Frames at each data width, on the batch engine. The cocotb benches try odd patterns of tkeep."""

import pytest
from tests.support.designs import FRAMES, GTP, NARROW

from nvbrick_tools.batch import Fill, Pair

each_width = pytest.mark.parametrize("config", [FRAMES, GTP, NARROW])


@each_width
def test_frames_of_any_length_survive_faults_pauses_and_resets(make_rig, rng, config):
    pair = make_rig(config).running()
    for _ in range(40):
        for end, cable in zip(pair.ends, pair.cables, strict=True):
            end.offer(rng.choice([[1], [16], [17], range(1, 50), [300]]))
            end.ragged, cable.ber = rng.choice([0, 0.9]), rng.choice([0, 3e-5])
            end.pause, end.stall = rng.choice([0, 0.3, 0.97]), rng.choice([0, 0, 0.8])
        pair.run(rng.randrange(3000, 6000))
        if (fault := rng.choice(["rst", "abandon", "cut"])) != "cut":
            pair.pulse(fault, rng.choice(pair.ends))
        else:
            (cable := rng.choice(pair.cables)).cut(Fill.NOISE)
            pair.run(rng.choice([5, 2500]))
            cable.restore()
    pair.ab.ber = pair.ba.ber = 0
    pair.run(8000)
    pair.drain()
    assert min(pair.a.epochs_begun, pair.b.epochs_begun) > 5 and pair.a.packets > 100


@pytest.mark.parametrize(("config", "clk_ratio"), [(FRAMES, 1), (GTP, 1.13), (NARROW, 4)])
def test_a_stream_of_any_width_fills_the_wire(make_rig, config, clk_ratio):
    pair = make_rig(config, sizes=[256])
    for end in pair.ends:
        end.clk_ratio, end.ppm = clk_ratio, 0
    pair.running().run(8000)
    before = pair.b.beats
    pair.run(170_000)
    assert f"{(pair.b.beats - before) / 170_000:.1%}" == "94.1%"


def test_the_latency_of_a_frame_of_one_beat(library, seed):
    pair = Pair(library(FRAMES), seed)
    pair.train()
    pair.run(100)
    pair.a.offer([1], packets=1)
    pair.run(100)
    assert (pair.b.packets, pair.b.latency) == (1, 21)
