import subprocess
import sys
from pathlib import Path

import pytest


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
