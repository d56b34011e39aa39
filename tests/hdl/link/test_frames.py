"""Frames at each data width, on the batch engine. The cocotb benches try odd patterns of tkeep."""

import pytest
from tests.support.designs import ALL_WIDE, FRAMES, GTP, NARROW, QSFP, WIDE
from tests.support.frames import frames_through_faults

from nvbrick_model import Wiring
from nvbrick_tools.batch import Pair

each_width = pytest.mark.parametrize("config", [FRAMES, GTP, NARROW, *ALL_WIDE])


@each_width
def test_frames_of_any_length_survive_faults_pauses_and_resets(make_rig, rng, config):
    frames_through_faults(make_rig(config).running(), rng, 40)


@pytest.mark.parametrize(
    ("config", "clk_ratio", "share"),
    [
        (FRAMES, 1, "94.1%"),
        (GTP, 1.13, "94.1%"),
        (NARROW, 4, "94.1%"),
        (WIDE, 1, "94.1%"),
        (QSFP, 1, "94.0%"),
    ],
)
def test_a_stream_of_any_width_fills_the_wire(make_rig, config, clk_ratio, share):
    pair = make_rig(config, sizes=[256])
    for end in pair.ends:
        end.clk_ratio, end.ppm = clk_ratio, 0
    pair.running().run(8000)
    before = pair.b.beats
    pair.run(170_000)
    assert f"{(pair.b.beats - before) / 170_000:.1%}" == share


@pytest.mark.parametrize(("config", "cycles"), [(FRAMES, 21), (WIDE, 37), (QSFP, 45)])
def test_on_an_idle_link_a_first_beat_does_not_wait_for_its_frame(library, seed, config, cycles):
    pair = Pair(library(config), seed, Wiring(config.lanes))
    pair.train()
    latencies = []
    for flits in (1, *range(1, 40), 256, 1000):
        pair.run(1500)
        pair.a.offer([flits], packets=1)
        pair.run(1500)
        latencies.append(pair.b.first_latency)
    assert pair.b.packets == len(latencies)
    # A packet that spills into another word is checked a cycle later.
    assert latencies[0] == cycles and set(latencies) <= {cycles, cycles + 1, cycles + 2}
