"""How a `Cable` fails a bench. The tutorial's test decodes the waves of such a failure."""

import pytest

from nvbrick_tools.eda.simulation import Simulation


@pytest.fixture
def failure(verilog, tmp_path):
    def run(bench, simulator):
        simulation = Simulation(verilog(), "nvbrick_link", simulator)
        outcome = simulation.run("tests.benches.cable_faults", tmp_path, seed=1, tests=bench)
        return outcome.failures[bench]

    return run


@pytest.mark.parametrize("simulator", ["icarus", "verilator"])
def test_a_rule_that_is_broken_in_a_benchs_last_cycle_fails_it(failure, simulator, tmp_path):
    assert failure("returns_in_the_cycle_of_a_broken_rule", simulator)
    assert "end b breaks T1" in (tmp_path / "simulation.log").read_text()


def test_an_x_on_the_lanes_is_told_with_its_cycle_and_end(failure):
    expected = "cycle 101: end a breaks unknown: expected only 0 and 1 on phy_tx"
    assert failure("sends_an_x", "icarus").startswith(expected)
