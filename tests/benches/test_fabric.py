"""The cocotb benches of the switch and the node."""

import pytest
from tests.support.benches import Build
from tests.support.designs import TIMEOUT

from nvbrick import LinkConfig, NodeConfig, SwitchConfig
from nvbrick_cocotb.benches.node.options import WINDOW

FOUR_LANES = LinkConfig(lanes=4)

SWITCH = Build(SwitchConfig(5, timeout=TIMEOUT), "verilator")
SMALL_SWITCH = Build(SwitchConfig(3, FOUR_LANES), "icarus", blank_ram=True)
NODE = Build(NodeConfig(3, clients=2, timeout=TIMEOUT, window="all"), "verilator")


def small_node(links, **options):
    return Build(NodeConfig(links, window=WINDOW, **options), "icarus", blank_ram=True)


# Python plays a peer on every link, so the benches that run for many cycles are long.
SWITCH_BENCHES = [
    *SMALL_SWITCH.benches("switch.unknowns", fresh=True),
    *SWITCH.benches("switch.forwarding"),
    *SWITCH.benches("switch.routes"),
    *SWITCH.benches("switch.epochs", quick=["a_port_with_no_cable_gets_slverr"]),
    *SWITCH.benches(
        "switch.closing",
        quick=[
            "a_failure_waits_for_the_writes_beyond_the_switch",
            "a_switch_closes_the_open_chains_of_an_ended_epoch",
            "a_rerouted_chain_is_answered_after_its_writes",
        ],
    ),
]
NODE_BENCHES = [
    *NODE.benches(
        "node.accesses",
        quick=[
            "clients_links_and_copies_share_a_node",
            "each_link_and_the_clients_have_a_memory_port",
            "a_node_refuses_what_is_not_its_own_or_has_no_route",
            "a_burst_that_was_unmapped_for_a_while_fails",
        ],
    ),
    *NODE.benches("node.copies"),
    *NODE.benches("node.outages", quick=["a_node_goes_round_a_dead_link"]),
    *small_node(2).benches("node.unknowns", quick=False, fresh=True),
    *small_node(2).benches("node.options", "links_touch_only_a_nodes_window", quick=False),
    *small_node(1, sole_writer=True).benches("node.unknowns", fresh=True),
    *small_node(1, sole_writer=True).benches(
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
