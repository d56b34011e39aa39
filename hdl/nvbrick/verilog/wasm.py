"""Running a tool that is built for WebAssembly, under a limit on address space too."""

import os
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

# Each thread of wasmtime's compiler takes 64 MiB or more of address space for its heap.
MOST_THREADS = 4

_ONE_LINE_ERRORS = """
import sys
sys.excepthook = lambda kind, error, _: print(
    "error:", *(str(error) or kind.__name__).split(), file=sys.stderr
)
"""

# wasmtime reserves 4 GiB to spare itself bounds checks, which `ulimit -v` may forbid. The tools
# make their own `Config` and take no options for it.
_SMALL_RESERVATION = """
import wasmtime
class Config(wasmtime.Config):
    def __init__(self):
        super().__init__()
        self.memory_reservation = self.memory_reservation_for_growth = 256 << 20
wasmtime.Config = Config
"""


def run_wasm_tool(
    program: str,
    arguments: Sequence[str],
    *,
    frugal: bool,
    folder: Path | None = None,
    stdin: str = "",
    variables: Mapping[str, str] | None = None,
) -> subprocess.CompletedProcess[str]:
    """Runs `program`, the Python that starts the tool. `frugal` trades speed for address space."""
    environment = {**os.environ, **(variables or {})}
    # It would hide the working folder from the tool.
    environment.pop("YOWASP_MOUNT", None)
    if frugal:
        environment["RAYON_NUM_THREADS"] = str(min(os.cpu_count() or 1, MOST_THREADS))
        program = _SMALL_RESERVATION + program
    return subprocess.run(
        [sys.executable, "-P", "-c", _ONE_LINE_ERRORS + program, *arguments],
        cwd=folder,
        env=environment,
        input=stdin,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        check=False,
    )
