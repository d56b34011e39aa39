import json

import pytest

from nvbrick_tools import cli


@pytest.fixture
def link(verilog, tmp_path):
    (tmp_path / "link.v").write_text(verilog())
    return verilog()


@pytest.fixture
def run(tmp_path, monkeypatch, capfd, seed):
    """Runs the command in this process, and gives its JSON."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        status = cli.main(["check", "--seed", str(seed), "--json", *map(str, arguments)])
        report = json.loads(capfd.readouterr().out)
        assert report["ok"] == (status == 0)
        return report

    return run
