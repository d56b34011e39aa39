import pytest
from amaranth.sim import Simulator


@pytest.fixture
def simulate():
    """Runs `bench(ctx)` on one component, in Amaranth's own simulator."""

    def run(component, bench):
        simulator = Simulator(component)
        simulator.add_clock(1e-6)
        simulator.add_testbench(bench)
        simulator.run()

    return run
