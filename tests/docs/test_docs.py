"""The examples in the docs run as they are printed."""

import re
from pathlib import Path

from nvbrick import EndpointConfig
from nvbrick.verilog import endpoint_verilog, link_verilog
from nvbrick_model import Wiring
from nvbrick_tools.batch import EndpointPair, Library, Pair
from nvbrick_tools.eda.simulation import Simulation

ROOT = Path(__file__).parents[2]


def example(page, containing):
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / page).read_text(), flags=re.DOTALL)
    (block,) = (block for block in blocks if containing in block)
    return block


IMPORTS = "import cocotb\nfrom nvbrick_cocotb import *\nfrom nvbrick_model import *\n"


def test_the_cocotb_example(verilog, tmp_path, monkeypatch, seed):
    (tmp_path / "example.py").write_text(
        IMPORTS + example("internals/testing.md", "LinkDriver(dut)")
    )
    monkeypatch.syspath_prepend(tmp_path)
    outcome = Simulation(verilog(), "nvbrick_link", "icarus").run("example", tmp_path, seed=seed)
    assert outcome.passed == ["one_packet"]


def test_the_endpoint_example(endpoint_text, tmp_path, monkeypatch, seed):
    imports = IMPORTS + "from nvbrick_model.transaction import *\n"
    (tmp_path / "example.py").write_text(
        imports + example("internals/testing.md", "EndpointDriver(dut)")
    )
    monkeypatch.syspath_prepend(tmp_path)
    # With the benches' time-out, to share their build.
    simulation = Simulation(endpoint_text(timeout=4096), "nvbrick_endpoint", "verilator")
    assert simulation.run("example", tmp_path, seed=seed).passed == ["remote_memory"]


def test_the_batch_example():
    names = {"Pair": Pair, "Library": Library, "link_verilog": link_verilog, "Wiring": Wiring}
    exec(example("internals/testing.md", "= Pair("), names)
    assert names["pair"].b.packets > 1000


def test_the_machine_example():
    names = {
        item.__name__: item for item in (EndpointConfig, EndpointPair, Library, endpoint_verilog)
    }
    exec(example("internals/testing.md", "EndpointPair("), names)
    assert names["ends"].b.targets[0].bytes_written == 16
