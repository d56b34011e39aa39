"""The cocotb benches of the switch and the node."""

import pytest
from tests.support.benches import Build

from nvbrick import LinkConfig, NodeConfig, SwitchConfig
from nvbrick_cocotb.benches.endpoint.epochs import TIMEOUT
from nvbrick_cocotb.benches.node.options import WINDOW

FOUR_LANES = LinkConfig(lanes=4)

SWITCH = Build(SwitchConfig(5, timeout=TIMEOUT), "verilator")
SMALL_SWITCH = Build(SwitchConfig(3, FOUR_LANES), "icarus", blank_ram=True)
NODE = Build(NodeConfig(3, clients=2, timeout=TIMEOUT, window="all"), "verilator")


def small_node(links, **options):
    return Build(NodeConfig(links, window=WINDOW, **options), "icarus", blank_ram=True)


SWITCH_BENCHES = [
    *SMALL_SWITCH.benches("switch.unknowns", fresh=True),
    *SWITCH.benches("switch.forwarding"),
    *SWITCH.benches("switch.routes"),
    *SWITCH.benches("switch.epochs"),
    *SWITCH.benches("switch.closing"),
]
NODE_BENCHES = [
    *NODE.benches("node.accesses"),
    *NODE.benches("node.copies"),
    *NODE.benches("node.outages"),
    *small_node(2).benches("node.unknowns", quick=False, fresh=True),
    *small_node(2, sole_writer=True).benches("node.unknowns", fresh=True),
    *small_node(2, sole_writer=True).benches(
        "node.options",
        "links_touch_only_a_nodes_window",
        "a_node_that_is_the_sole_writer_needs_no_exclusives",
    ),
    *small_node(1, link=FOUR_LANES, atomics=False).benches(
        "node.options", "a_node_without_atomics_refuses_them"
    ),
]


@pytest.mark.parametrize("bench", SWITCH_BENCHES)
def test_switch(run, bench):
    run(bench)


@pytest.mark.parametrize("bench", NODE_BENCHES)
def test_node(run, bench):
    run(bench)
