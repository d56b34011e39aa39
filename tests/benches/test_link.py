"""The entry to every cocotb bench."""

from importlib import import_module

import pytest
from cocotb.regression import TestGenerator as CocotbTest

from nvbrick.bringup import c_header
from nvbrick_tools.eda.pair import PAIR_TOP, pair_verilog
from nvbrick_tools.eda.simulation import SIMULATORS, Simulation

BOARD = {"lanes": 4, "rx_clock": True}
AGAINST_THE_PARTNER = ("packets_cross_both_ways", "errors_everywhere_lose_nothing_with_the_partner")


def benches(module, options, names=None, simulators=SIMULATORS, long=()):
    """Those on the simulators in `long` are left to `make test-long`."""
    found = vars(import_module(f"nvbrick_cocotb.benches.{module}")).items()
    label = "".join(f"-{option}_{value:d}" for option, value in options.items())
    return [
        pytest.param(
            simulator,
            module,
            name,
            options,
            id=f"{simulator}-{module}{label}-{name}",
            marks=[pytest.mark.long] * (simulator in long),
        )
        for simulator in simulators
        for name in names or [name for name, value in found if isinstance(value, CocotbTest)]
    ]


# Each configuration costs Verilator a build, so the variations run on Icarus. The batch engine's
# tests cover them on Verilator.
BENCHES = [
    *benches("pair", {}, long=["icarus"]),
    *benches("forgery", {}, long=["icarus"]),
    *benches("partner", {}),
    *benches("strangers", {}, long=["icarus"]),
    *benches("unknowns", {"frames": True}, simulators=["icarus"]),
    *benches("frames", {"frames": True}, long=["verilator"]),
    *benches("registers", {"registers": True}, long=["verilator"]),
    *benches("registers", {**BOARD, "registers": True}, simulators=["icarus"], long=["icarus"]),
    *benches("partner", BOARD, AGAINST_THE_PARTNER, ["icarus"]),
    *benches("partner", {"lanes": 2}, AGAINST_THE_PARTNER, ["icarus"]),
    *benches("partner", {"lanes": 1, "rx_clock": True}, AGAINST_THE_PARTNER, ["icarus"]),
]


def pytest_generate_tests(metafunc):
    chosen = metafunc.config.option.simulator
    cases = [bench for bench in BENCHES if chosen in (None, bench.values[0])]
    metafunc.parametrize(("simulator", "module", "name", "options"), cases)


def test_bench(simulator, module, name, options, verilog, request, tmp_path):
    seed, waves = request.config.option.seed, request.config.option.waves
    top, source = "nvbrick_link", verilog(**options)
    if module not in ("partner", "strangers"):
        top, source = PAIR_TOP, pair_verilog(source)
    header = tmp_path / "nvbrick.h"
    header.write_text(c_header())

    outcome = Simulation(source, top, simulator, waves and ".fst").run(
        f"nvbrick_cocotb.benches.{module}",
        waves / request.node.callspec.id if waves else tmp_path,
        seed=seed,
        tests=rf"\.{name}$",
        variables={"NVBRICK_C_HEADER": str(header)},
    )
    print(outcome.log.read_text())
    assert not outcome.failures
    assert outcome.passed == [name]
