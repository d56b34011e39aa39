"""The entry to the cocotb benches of the switch and the node."""

from functools import cache

import pytest

from nvbrick import NodeConfig, SwitchConfig
from nvbrick.verilog import node_verilog, switch_verilog
from nvbrick_cocotb.benches.endpoint.epochs import TIMEOUT
from nvbrick_cocotb.benches.node.window import WINDOW

long = pytest.mark.long


@cache
def switch_text(ports=5):
    return switch_verilog(SwitchConfig(ports, timeout=TIMEOUT))


@cache
def node_text():
    return node_verilog(NodeConfig(links=3, clients=2, timeout=TIMEOUT, window="all"))


@cache
def small_node_text():
    return node_verilog(NodeConfig(links=2, clients=1, timeout=TIMEOUT, window=WINDOW))


def test_a_small_switch_has_no_unknowns(run_benches, without_ram_contents):
    def source():
        return without_ram_contents(switch_text(3))

    run_benches(source, "nvbrick_switch", "icarus", "switch.unknowns")


@pytest.mark.parametrize("module", [pytest.param("unknowns", marks=long), "window"])
def test_a_small_node(run_benches, without_ram_contents, module):
    def source():
        return without_ram_contents(small_node_text())

    run_benches(source, "nvbrick_node", "icarus", f"node.{module}")


@long
@pytest.mark.parametrize("module", ["forwarding", "routes", "epochs", "closing"])
def test_switch(run_benches, module):
    run_benches(switch_text, "nvbrick_switch", "verilator", f"switch.{module}")


@long
@pytest.mark.parametrize("module", ["accesses", "copies", "outages"])
def test_node(run_benches, module):
    run_benches(node_text, "nvbrick_node", "verilator", f"node.{module}")
