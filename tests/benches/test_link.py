"""The link's cocotb benches."""

from dataclasses import replace

import pytest
from tests.support.benches import Build
from tests.support.designs import BOARD, ECP5, FRAMES, GTP, LINK, NARROW, QSFP, WIDE, WIDE_GEARED

from nvbrick import LinkConfig

REGISTERS = LinkConfig(registers=True)
BOARD_WITH_REGISTERS = LinkConfig(lanes=4, rx_clock=True, registers=True)
BASICS = ("packets_cross_both_ways", "errors_everywhere_lose_nothing_with_the_partner")
ANY_WIDTH = (
    "any_pattern_of_tkeep_arrives_unchanged",
    "a_frame_cut_by_an_epoch_is_closed_and_flagged",
)

# Verilator is slow to build and Icarus is slow to run. So a design with many benches is quick on
# the first, and one with few on the second.
BENCHES = [
    *Build(LINK, "verilator").benches("partner"),
    *Build(LINK, "verilator").benches("strangers"),
    *Build(LINK, "verilator", pair=True).benches("pair"),
    *Build(LINK, "verilator", pair=True).benches("forgery"),
    *Build(LINK, "icarus").benches("partner"),
    *Build(LINK, "icarus").benches("strangers", quick=False),
    *Build(LINK, "icarus", pair=True).benches("pair", quick=False),
    *Build(LINK, "icarus", pair=True).benches("forgery", quick=False),
    *Build(FRAMES, "icarus", pair=True).benches("unknowns", fresh=True),
    *Build(FRAMES, "icarus", pair=True).benches("frames", quick=False),
    *Build(FRAMES, "verilator", pair=True).benches("frames"),
    *Build(REGISTERS, "icarus", pair=True).benches("registers", quick=False),
    *Build(REGISTERS, "verilator", pair=True).benches("registers"),
    *Build(BOARD_WITH_REGISTERS, "icarus", pair=True).benches("registers", quick=False),
    *Build(BOARD, "icarus").benches("partner", *BASICS),
    *Build(ECP5, "icarus", blank_ram=True).benches("partner", *BASICS),
    *Build(NARROW, "icarus", pair=True).benches("frames", *ANY_WIDTH),
    *Build(WIDE, "verilator").benches("frames", quick=False),
    *Build(QSFP, "verilator").benches("frames", quick=False),
    *Build(WIDE_GEARED, "verilator").benches("frames", *ANY_WIDTH, quick=False),
    *Build(replace(GTP, frames=False), "icarus", pair=True).benches("registers", quick=False),
    *Build(LinkConfig(lanes=2), "icarus").benches("partner", *BASICS),
    *Build(LinkConfig(lanes=1, rx_clock=True), "icarus").benches("partner", *BASICS),
]


@pytest.mark.parametrize("bench", BENCHES)
def test_link(run, bench):
    run(bench)
