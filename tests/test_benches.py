"""The entry to every cocotb bench."""

from importlib import import_module

import pytest
from cocotb.regression import TestGenerator as CocotbTest

from nvbrick_tools.pair import PAIR_TOP, pair_verilog
from nvbrick_tools.simulation import SIMULATORS, Simulation

TOPS = {"pair": PAIR_TOP, "forgery": PAIR_TOP, "partner": "nvbrick_link"}
BENCHES = [
    (module, name)
    for module in TOPS
    for name, value in vars(import_module(f"nvbrick_cocotb.benches.{module}")).items()
    if isinstance(value, CocotbTest)
]


def pytest_generate_tests(metafunc):
    chosen = metafunc.config.option.simulator
    metafunc.parametrize("simulator", [chosen] if chosen else SIMULATORS)


@pytest.mark.parametrize(("module", "name"), BENCHES)
def test_bench(module, name, simulator, verilog, request, tmp_path):
    options = request.config.option
    top = TOPS[module]
    source = pair_verilog(verilog()) if top == PAIR_TOP else verilog()
    folder = options.waves / simulator / name if options.waves else tmp_path
    outcome = Simulation(source, top, simulator, options.waves and ".fst").run(
        f"nvbrick_cocotb.benches.{module}", folder, seed=options.seed, tests=rf"\.{name}$"
    )
    print(outcome.log.read_text())
    assert not outcome.failures
    assert outcome.passed == [name]
