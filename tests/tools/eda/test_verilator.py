import os
import re
from pathlib import Path
from uuid import uuid4

import pytest

from nvbrick_tools.batch import Instance, Library
from nvbrick_tools.eda import verilator
from nvbrick_tools.eda.simulation import Simulation
from nvbrick_tools.eda.toolchain import Installation
from nvbrick_tools.errors import ToolError


def adder(n):
    """Text that no export made and no cache has seen."""
    return (
        f"module adder(input [7:0] x, output [7:0] y); assign y = x + {n}; endmodule // {uuid4()}"
    )


def add(library, x):
    instance = Instance(library)
    instance["x"] = x
    library.code.module_eval(instance.handle)
    return instance["y"]


def test_a_second_design_shares_the_runtime_and_only_its_product_is_kept(monkeypatch):
    first = Library(adder(1), "adder")
    run, log = Installation.run, []

    def logged(self, command, folder):
        output = run(self, command, folder)
        log.extend([] if "--dry-run" in command else output.splitlines())
        return output

    monkeypatch.setattr(Installation, "run", logged)
    # As for a large design on many cores.
    monkeypatch.setattr(verilator, "UNIT_BYTES", 1)
    monkeypatch.setattr(os, "cpu_count", lambda: 2)
    second = Library(adder(2), "adder")
    assert (add(first, 5), add(second, 5)) == (6, 7)
    compiled = sorted(line.split()[-1] for line in log if " -c " in line)
    assert compiled == ["fast_0.cpp", "fast_1.cpp", "slow_0.cpp", "slow_1.cpp"]
    assert [path.name for path in Path(second.code._name).parent.glob("[!.]*")] == ["module.so"]


def test_a_bench_runs_on_a_wrapper_that_leaves_out_an_output(tmp_path, monkeypatch):
    (tmp_path / "lone_bench.py").write_text("import cocotb\n@cocotb.test\nasync def one(_): pass")
    monkeypatch.syspath_prepend(tmp_path)
    design = f"module wrapper(input [7:0] x); adder inner(.x); endmodule {adder(1)}"
    outcome = Simulation(design, "wrapper", "verilator").run("lone_bench", tmp_path, seed=1)
    assert outcome.passed == ["one"]


def test_a_failed_build_names_the_error_and_a_log_that_stays():
    with pytest.raises(ToolError, match=r"verilator failed: %Error: .*syntax error") as failure:
        Library("module broken(; endmodule", "broken")
    log = re.search(r"\(see (.*)\)$", str(failure.value))[1]
    assert "module broken(;" in Path(log).read_text()
