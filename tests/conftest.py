import random
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from nvbrick import LinkConfig
from nvbrick_tools.eda.simulation import SIMULATORS
from tests.support.benches import bench_of
from tests.support.designs import ENDPOINT, EXPORTS, LINK, label, library_of, verilog_of
from tests.support.scheduling import group_of, in_shard, place_of, shard


def pytest_addoption(parser):
    parser.addoption("--seed", type=int, help="repeat a run")
    parser.addoption("--simulator", choices=SIMULATORS, help="run the benches on this one only")
    parser.addoption("--waves", type=Path, help="a folder for the benches' waves and logs")
    parser.addoption("--shard", type=shard, metavar="K/N", help="run one of N shares of the tests")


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


def pytest_terminal_summary(terminalreporter, exitstatus, config):
    """Once more after a failure, since a CI service may keep only the end of the log."""
    if exitstatus:
        terminalreporter.line(pytest_report_header(config))


def pytest_make_parametrize_id(val):
    return label(val) if type(val) in EXPORTS else None


@pytest.hookimpl(wrapper=True)
def pytest_collection_modifyitems(config, items):
    items.sort(key=place_of)
    for item in items:
        item.add_marker(pytest.mark.xdist_group(group_of(item)))
    # -m and -k choose here, so that the shards divide only what they leave.
    yield
    kept = items
    if simulator := config.option.simulator:
        kept = [i for i in kept if not bench_of(i) or bench_of(i).build.simulator == simulator]
    if config.option.shard:
        kept = in_shard(kept, *config.option.shard)
    config.hook.pytest_deselected(items=list(set(items) - set(kept)))
    items[:] = kept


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
    return lambda **options: verilog_of(LinkConfig(**options))


@pytest.fixture(scope="session")
def endpoint_text():
    """The same by the options of `EndpointConfig`. The window is "all" unless one is given."""
    return lambda **options: verilog_of(replace(ENDPOINT, **options))


@pytest.fixture(scope="session")
def library():
    """The batch engine's build of any configuration, and by default of the default link."""
    return lambda config=LINK: library_of(config)


@pytest.fixture
def nvbrick(tmp_path):
    """Runs the installed command in an empty folder."""

    def run(*arguments, **options):
        command = [Path(sys.executable).with_name("nvbrick"), *map(str, arguments)]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, **options)

    return run


@pytest.fixture
def refuses(nvbrick):
    """Checks that the command fails, and that its last line of errors names the cause."""

    def check(*arguments, cause, **options):
        result = nvbrick(*arguments, **options)
        assert result.returncode != 0
        assert "Traceback" not in result.stderr
        assert result.stderr.splitlines()[-1].startswith("nvbrick: error: ")
        assert cause in result.stderr.splitlines()[-1]
        return result

    return check
