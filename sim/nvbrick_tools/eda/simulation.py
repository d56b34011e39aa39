"""Building Verilog for cocotb, and running benches on it."""

import logging
import os
import subprocess
import sys
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from weakref import WeakSet
from xml.etree import ElementTree

import cocotb
from cocotb_tools.config import libs_dir, share_dir
from cocotb_tools.runner import get_runner

from ..errors import ToolError
from .cache import cached_folder
from .toolchain import ICARUS, VERILATOR, find, first_error
from .verilator import RECIPE, Model

SIMULATORS = {"icarus": ICARUS, "verilator": VERILATOR}
LOG = "simulation.log"
TIMESCALE = ("1ns", "1ps")

# Left over from the user's own benches, these would change what runs, or how.
FOREIGN_PREFIXES = ("COCOTB_", "GPI_", "PYGPI_", "SIM_CMD_")
FOREIGN_NAMES = ("WAVES", "GUI", "COVERAGE", "RANDOM_SEED", "PYTEST_CURRENT_TEST")

# cocotb would otherwise rewrite the assertions of every module that it imports, on every run.
PLAIN_ASSERTIONS = {"COCOTB_REWRITE_ASSERTION_FILES": ""}

# Held while this process's environment is changed, and while a simulator starts.
_LOCK = threading.RLock()

_LIBPYTHON = f"libpython{sys.version_info.major}.{sys.version_info.minor}"
_NO_LIBPYTHON = (
    f"cocotb needs the shared library {_LIBPYTHON}, which is missing; set LIBPYTHON_LOC to its"
    f" path, or on Debian or Ubuntu run: sudo apt-get install {_LIBPYTHON}"
)

# Only the ports need to be visible, and Verilator optimises the rest.
PORTS_ONLY = '`verilator_config\npublic_flat_rw -module "{top}" -var "*"\n'
ICARUS_WAVES = """
module nvbrick_waves;
  reg [8*16:1] file;
  initial if ($value$plusargs("nvbrick_waves=%s", file)) begin
    $dumpfile(file);
    $dumpvars(`NVBRICK_DEPTH, {top});
  end
endmodule
"""


@dataclass(frozen=True)
class Outcome:
    failures: dict[str, str]
    """The message of each test that failed, by name."""
    passed: list[str]
    log: Path
    waves: Path | None


class Simulation:
    """A design built for one simulator. `waves` is ".vcd", ".fst", or None for speed.

    With `ports_only`, the waves have only the top level's signals, which costs the build nothing.
    """

    def __init__(
        self,
        verilog: str,
        top: str,
        simulator: str,
        waves: str | None = None,
        flags: Sequence[str] = (),
        *,
        ports_only: bool = False,
    ) -> None:
        self._more_flags, self._ports_only = flags, ports_only
        self._verilog, self._top, self._simulator, self._waves = verilog, top, simulator, waves
        self._processes: WeakSet[subprocess.Popen[bytes]] = WeakSet()
        self._stopped = False
        self._tool = find(SIMULATORS[simulator])
        inputs = [verilog, top, self._tool.version, cocotb.__version__, *self._flags(), RECIPE]
        self._folder = cached_folder(f"{simulator}-build", inputs, self._build, user=self)

    def run(
        self,
        module: str,
        folder: Path,
        *,
        seed: int,
        tests: str | None = None,
        variables: Mapping[str, str] | None = None,
        arguments: Sequence[str] = (),
        dump: bool = True,
    ) -> Outcome:
        """Runs those tests of `module` that match the pattern `tests`, in `folder`.

        `arguments` are for the simulator. Without `dump`, a build with waves writes none.
        """
        folder = folder.absolute()
        folder.mkdir(parents=True, exist_ok=True)
        log, results = folder / LOG, folder / "results.xml"
        waves = folder / f"waves{self._waves}" if self._waves and dump else None
        # No paths in the results, since XML cannot hold every name.
        variables = {"COCOTB_RESULTS_ATTACHMENTS": "", **(variables or {})}
        plusargs = [text for text in arguments if text.startswith("+")]
        arguments = [text for text in arguments if not text.startswith("+")]
        if self._simulator == "icarus":
            # Without -n, an interrupt would open the simulator's own prompt.
            arguments = ["-n", *arguments]
            if waves:
                # Relative, because Icarus refuses a name that is not ASCII.
                plusargs.append(f"+nvbrick_waves={waves.name}")
                variables["SIM_CMD_SUFFIX"] = waves.suffix.replace(".", "-")
        else:
            arguments = [*arguments, *(["--trace-file", waves.name] if waves else [])]
            # The program holds no path to cocotb, so that every installation can use one build.
            with _LOCK:
                paths = [str(libs_dir), os.environ.get("LD_LIBRARY_PATH")]
            variables["LD_LIBRARY_PATH"] = os.pathsep.join(filter(None, paths))

        commands: list[Sequence[str]] = []
        with _LOCK, self._runner_errors(log, variables):
            runner = get_runner(self._simulator)
            runner.log.setLevel(logging.CRITICAL)
            # The runner only composes the command, so that several can run at once and be stopped.
            runner._execute = lambda cmds, cwd: commands.extend(cmds)  # type: ignore[method-assign]
            runner.test(
                test_module=module,
                hdl_toplevel=self._top,
                hdl_toplevel_lang="verilog",
                test_filter=tests,
                seed=seed,
                test_args=arguments,
                plusargs=plusargs,
                waves=bool(waves),
                build_dir=self._folder,
                test_dir=folder,
                results_xml=str(results),
                log_file=log,
            )
        (command,) = commands
        if self._execute(command, folder, runner.env):
            raise ToolError(f"{self._simulator} failed: {first_error(_text(log))}")
        if not results.exists():
            raise ToolError(f"{self._simulator} stopped early: {first_error(_text(log))}")
        return _read_results(results, log, waves)

    def stop(self) -> None:
        """Ends the runs of other threads, and any that they would still begin."""
        with _LOCK:
            self._stopped = True
            for process in self._processes:
                process.kill()

    def _execute(self, command: Sequence[str], folder: Path, environment: Mapping[str, str]) -> int:
        with _LOCK, (folder / LOG).open("wb") as log:
            if self._stopped:
                raise ToolError("the simulation was stopped")
            process = subprocess.Popen(command, cwd=folder, env=environment, stdout=log, stderr=log)
            self._processes.add(process)
        try:
            return process.wait()
        finally:
            process.kill()
            process.wait()

    def _flags(self) -> list[str]:
        if self._simulator == "icarus":
            depth = f"-DNVBRICK_DEPTH={self._ports_only:d}"
            return ["-s", "nvbrick_waves", depth, *self._more_flags]
        # Verilator would stop at lint, such as an output that a wrapper leaves out.
        flags = ["--vpi", "-Wno-fatal", "--timescale", "/".join(TIMESCALE), *self._more_flags]
        flags += ["-LDFLAGS", "-Lcocotb -Wl,-rpath-link,cocotb -lcocotbvpi_verilator"]
        if self._waves:
            flags.append("--trace-fst" if self._waves == ".fst" else "--trace")
            flags += ["--trace-depth", "1"] if self._ports_only else []
        if prefix := self._tool.prefix:
            # For the FST writer's compression libraries.
            flags += ["-CFLAGS", f"-I{prefix}/include"]
            if self._waves == ".fst":
                flags += ["-LDFLAGS", f"-L{prefix}/lib -Wl,-rpath,{prefix}/lib"]
        return flags

    def _build(self, folder: Path) -> None:
        print(f"Building {self._top} for {self._simulator}", file=sys.stderr)
        if self._simulator == "icarus":
            self._build_for_icarus(folder)
            return
        sources = {"ports.vlt": PORTS_ONLY.format(top=self._top), f"{self._top}.v": self._verilog}
        model = Model(folder / "work", sources, self._top, "Vtop", self._flags())
        (model.work / "cocotb").symlink_to(libs_dir)
        main = (share_dir / "lib" / "verilator" / "verilator.cpp").read_text()
        # Against Verilator's usual -Os, this level both compiles and runs faster.
        model.link(main, "-O1", folder / self._top)

    def _build_for_icarus(self, folder: Path) -> None:
        source = folder / f"{self._top}.v"
        source.write_text(self._verilog + ICARUS_WAVES.format(top=self._top))
        log = folder / "build.log"
        with _LOCK, self._runner_errors(log, {}):
            runner = get_runner(self._simulator)
            runner.log.setLevel(logging.CRITICAL)
            runner.build(
                sources=[source],
                hdl_toplevel=self._top,
                build_args=self._flags(),
                build_dir=folder,
                timescale=TIMESCALE,
                log_file=log,
            )
        source.unlink()

    @contextmanager
    def _runner_errors(self, log: Path, variables: Mapping[str, str]) -> Iterator[None]:
        """Gives cocotb's runner its environment, and turns its failures into one line."""
        environment = {
            name: value
            for name, value in self._tool.environment().items()
            if not name.startswith(FOREIGN_PREFIXES) and name not in FOREIGN_NAMES
        }
        libpython = environment.get("LIBPYTHON_LOC")
        if libpython is not None and not Path(libpython).is_file():
            raise ToolError(
                f"LIBPYTHON_LOC is {libpython!r}, which is no file; unset or correct it"
            )
        try:
            with _environment({**environment, **variables}):
                yield
        except (RuntimeError, SystemExit, ValueError) as error:
            if "Unable to find libpython" in str(error):
                raise ToolError(_NO_LIBPYTHON) from None
            cause = first_error(_text(log)) if log.exists() else error
            raise ToolError(f"{self._simulator} failed: {cause}") from error


@contextmanager
def _environment(variables: Mapping[str, str]) -> Iterator[None]:
    """cocotb's runner puts this process's variables above any that it is given."""
    saved = dict(os.environ)
    try:
        os.environ.clear()
        os.environ.update(variables)
        yield
    finally:
        os.environ.clear()
        os.environ.update(saved)


def _text(log: Path) -> str:
    """A design may print any bytes."""
    return log.read_text(errors="replace")


def _read_results(results: Path, log: Path, waves: Path | None) -> Outcome:
    failures, passed = {}, []
    for case in ElementTree.parse(results).iter("testcase"):
        name = case.attrib["name"]
        if (verdict := next((v for v in case if v.tag in ("failure", "error")), None)) is not None:
            failures[name] = verdict.get("message") or verdict.get("type") or "failed"
        elif case.find("skipped") is None:
            passed.append(name)
    return Outcome(failures, passed, log, waves)
