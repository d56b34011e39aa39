import json
import subprocess
import sys
from pathlib import Path

import pytest

from nvbrick_tools import cli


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
