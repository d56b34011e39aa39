import random
import re
import subprocess
import sys
from functools import cache
from importlib import import_module
from pathlib import Path

import pytest
from cocotb.regression import TestGenerator as CocotbTest

from nvbrick import EndpointConfig, LinkConfig
from nvbrick.verilog import endpoint_verilog, link_verilog
from nvbrick_tools.batch import Library
from nvbrick_tools.eda.simulation import SIMULATORS, Simulation


def pytest_addoption(parser):
    parser.addoption("--seed", type=int, help="repeat a run")
    parser.addoption("--simulator", choices=SIMULATORS, help="run the benches on this one only")
    parser.addoption("--waves", type=Path, help="a folder for the benches' waves and logs")


def pytest_configure(config):
    if hasattr(config, "workerinput"):
        config.option.seed = config.workerinput["seed"]
    elif config.option.seed is None:
        config.option.seed = random.randrange(1 << 31)


@pytest.hookimpl(optionalhook=True)
def pytest_configure_node(node):
    node.workerinput["seed"] = node.config.option.seed


def pytest_report_header(config):
    return f"seed: {config.option.seed} (repeat with SEED={config.option.seed})"


@pytest.fixture
def seed(request):
    """The same for a test whichever other tests run."""
    return random.Random(f"{request.config.option.seed} {request.node.name}").getrandbits(31)


@pytest.fixture
def rng(seed):
    return random.Random(seed)


@pytest.fixture(scope="session")
def verilog():
    """The text that users get, by the options of `LinkConfig`."""
    return cache(lambda **options: link_verilog(LinkConfig(**options)))


@pytest.fixture(scope="session")
def library(verilog):
    """That text, built for the batch engine."""
    return cache(lambda **options: Library(verilog(**options), "nvbrick_link"))


@pytest.fixture(scope="session")
def endpoint_text():
    """The text that users get, by the options of `EndpointConfig`. No window means all."""
    return cache(lambda **options: endpoint_verilog(EndpointConfig(**{"window": "all"} | options)))


@pytest.fixture(scope="session")
def without_ram_contents():
    """Makes Verilog whose RAMs power up unknown, as on an ASIC."""

    def strip(text):
        contents = r"^ *initial begin\n(?: *\S+ ?\[\d+\] = .*;\n)+ *end\n"
        stripped = re.sub(contents, "", text, flags=re.MULTILINE)
        assert not re.search(r"^ *initial\b", stripped, flags=re.MULTILINE)
        return stripped

    return strip


@pytest.fixture
def run_benches(request, tmp_path):
    """Runs one bench of a module, or all of them, on `source()`, and fails unless they pass."""
    option = request.config.option

    def run(source, top, simulator, module, name=None, *, dump=False, variables=None):
        if option.simulator not in (None, simulator):
            pytest.skip(f"runs on {simulator}")
        module = f"nvbrick_cocotb.benches.{module}"
        found = vars(import_module(module)).items()
        names = [name] if name else [key for key, value in found if isinstance(value, CocotbTest)]
        outcome = Simulation(
            source(), top, simulator, ".fst" if dump or option.waves else None
        ).run(
            module,
            option.waves / request.node.name if option.waves else tmp_path,
            seed=option.seed,
            tests=name and rf"\.{name}$",
            variables=variables,
        )
        print(outcome.log.read_text())
        assert not outcome.failures
        assert outcome.passed == names
        return outcome

    return run


@pytest.fixture
def nvbrick(tmp_path):
    """Runs the installed command in an empty folder."""

    def run(*arguments, **options):
        command = [Path(sys.executable).with_name("nvbrick"), *map(str, arguments)]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, **options)

    return run


@pytest.fixture
def refuses(nvbrick):
    """Checks for a failure whose last word is one line that names the cause."""

    def check(*arguments, cause, **options):
        result = nvbrick(*arguments, **options)
        assert result.returncode != 0
        assert "Traceback" not in result.stderr
        assert result.stderr.splitlines()[-1].startswith("nvbrick: error: ")
        assert cause in result.stderr.splitlines()[-1]
        return result

    return check
