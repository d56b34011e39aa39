"""A cocotb `Cable` between ends of different word widths and paces, with and without `tx_clk`."""

import pytest
from tests.support.designs import ECP5, QSFP, WIDE, WIDE_GEARED, verilog_of

from nvbrick import LinkConfig
from nvbrick.verilog import link_verilog
from nvbrick_tools.eda.exports import exported
from nvbrick_tools.eda.pair import PAIR_TOP, pair_verilog
from nvbrick_tools.eda.simulation import Simulation


@pytest.mark.parametrize(
    ("far", "geared_first"),
    [
        (LinkConfig(lanes=2), True),
        pytest.param(LinkConfig(lanes=2), False, marks=pytest.mark.long),
        pytest.param(LinkConfig(2, lane_bits=128, tx_clock=True), True, marks=pytest.mark.long),
    ],
)
def test_unlike_ends_trade_packets(far, geared_first, tmp_path, seed):
    ends = [verilog_of(ECP5), exported(link_verilog, far, "far_link")]
    simulation = Simulation(pair_verilog(*ends[:: 1 if geared_first else -1]), PAIR_TOP, "icarus")
    outcome = simulation.run("tests.benches.unlike_ends", tmp_path, seed=seed)
    assert (outcome.failures, outcome.passed) == ({}, ["packets_cross_a_bad_cable"])


@pytest.mark.parametrize(
    ("wide", "far_width", "wide_first"),
    [
        pytest.param(WIDE, 128, True, id="256-128"),
        pytest.param(QSFP, 128, True, id="512-128", marks=pytest.mark.long),
        pytest.param(QSFP, 256, False, id="256-512", marks=pytest.mark.long),
        pytest.param(WIDE_GEARED, 128, True, id="geared-128", marks=pytest.mark.long),
    ],
)
def test_ends_of_unlike_paces_trade_frames(wide, far_width, wide_first, tmp_path, seed):
    far = LinkConfig(wide.lanes, lane_bits=far_width // wide.lanes, frames=True)
    ends = [verilog_of(wide), exported(link_verilog, far, "far_link")]
    pair = pair_verilog(*ends[:: 1 if wide_first else -1])
    outcome = Simulation(pair, PAIR_TOP, "icarus").run(
        "tests.benches.unlike_paces", tmp_path, seed=seed
    )
    assert (outcome.failures, outcome.passed) == ({}, ["frames_cross_a_bad_cable_both_ways"])
