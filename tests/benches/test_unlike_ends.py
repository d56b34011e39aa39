"""A cocotb `Cable` between ends of different word widths, with and without `tx_clk`."""

import pytest
from tests.support.designs import ECP5, verilog_of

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
