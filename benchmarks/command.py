"""Running `nvbrick` as a user does."""

import json
import os
import platform
import re
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from textwrap import fill
from typing import Any

NVBRICK = str(Path(sys.executable).with_name("nvbrick"))


@dataclass(frozen=True)
class Run:
    found: Any
    """What `--json` printed."""
    seconds: float
    processor_seconds: float
    mebibytes: int
    """Of the largest process."""


def nvbrick(*arguments: object, **variables: str) -> Run:
    """Exits if the command fails. `variables` are added to its environment."""
    command = [NVBRICK, *map(str, arguments), "--json"]
    began = time.perf_counter()
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, env=os.environ | variables
    ) as process:
        assert process.stdout
        found = json.load(process.stdout)
        *_, usage = os.wait4(process.pid, 0)
    if not found["ok"]:
        sys.exit(found["error"])
    seconds = time.perf_counter() - began
    return Run(found, seconds, usage.ru_utime + usage.ru_stime, round(usage.ru_maxrss / 1024))


def host(*tools: str) -> str:
    """The sentence that goes under a table of times."""
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    software = ", ".join(["Python {}.{}".format(*sys.version_info[:2]), *tools])
    return fill(f"Timed on: {model[1] if model else platform.machine()}, {software}.", 100)
