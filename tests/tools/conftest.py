import json
from pathlib import Path

import pytest

from nvbrick_tools import cli


@pytest.fixture
def decode(tmp_path, capfd):
    """The JSON for a file or its content. Checks that the status and standard error agree."""

    def run(waves, *options):
        if not isinstance(waves, Path):
            content, waves = waves, tmp_path / "waves"
            waves.write_bytes(content.encode() if isinstance(content, str) else content)
        capfd.readouterr()
        status = cli.main(["decode", str(waves), "--json", *options])
        output, errors = capfd.readouterr()
        report = json.loads(output)
        expected = (0, "") if report["ok"] else (1, f"nvbrick: error: {report['error']}\n")
        assert (status, errors) == expected
        assert errors.count("\n") <= 1
        return report

    return run
