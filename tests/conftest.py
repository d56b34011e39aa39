import random
from functools import cache
from pathlib import Path

import pytest

from nvbrick import EndpointConfig, LinkConfig
from nvbrick.verilog import endpoint_verilog, link_verilog
from nvbrick_tools.batch import Library
from nvbrick_tools.simulation import SIMULATORS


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
    """The text that users get, by the options of `EndpointConfig`."""
    return cache(lambda **options: endpoint_verilog(EndpointConfig(**options)))
