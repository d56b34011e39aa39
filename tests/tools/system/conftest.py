import json

import pytest
from tests.support.machines import machine_name

from nvbrick_tools import cli


@pytest.fixture
def name(tmp_path):
    return lambda machine: machine_name(machine, tmp_path)


@pytest.fixture
def system(name, capsys, seed):
    def run(machine, options="", ok=True):
        status = cli.main(
            ["system", name(machine), "--seed", str(seed), *options.split(), "--json"]
        )
        found = json.loads(capsys.readouterr().out)
        assert (status == 0, found["ok"]) == (ok, ok), found
        return found

    return run
