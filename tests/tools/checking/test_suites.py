"""Every kind of module that is generated passes its suite."""

from dataclasses import replace
from xml.etree import ElementTree

import pytest
from tests.support.benches import benches_in
from tests.support.designs import (
    BOARD,
    ECP5,
    ENDPOINT,
    LINK,
    NARROW,
    QSFP,
    SMALL,
    TIMEOUT,
    WIDE,
    WIDE_GEARED,
    label,
    top_of,
    verilog_of,
)

from nvbrick import LinkConfig, NodeConfig, SwitchConfig
from nvbrick_cocotb.conformance.suites import CASES

WINDOWED = replace(ENDPOINT, window=range(1 << 31, 3 << 30), timeout=TIMEOUT)
GANG = replace(WINDOWED, links=2, native=True, atomics=False, link=replace(BOARD, registers=True))
GEARED_AND_FAR = LinkConfig(4, lane_bits=40, tx_clock=True, max_cable=300, watchdog=1 << 16)
LONG = pytest.mark.long


@pytest.fixture
def check(run, tmp_path):
    def check(config, *options):
        (tmp_path / "design.v").write_text(verilog_of(config))
        report = run("design.v", "--top", top_of(config), *options)
        assert report["ok"], report["error"]
        return report

    return check


def skipped(report):
    return {case["name"] for case in report["cases"] if case["status"] == "skipped"}


DRIFT = {"fast_far_clock", "slow_far_clock"}
WATCHDOG = {"serdes_watchdog", "serdes_left_alone"}
REACH = {"longest_cable", "longer_silence", "too_long_for_the_partner"}
SLOW = {"many_errors", "flawed_sync"}


@pytest.mark.parametrize("simulator", ["verilator", pytest.param("icarus", marks=LONG)])
def test_the_generated_link_passes_every_case(check, tmp_path, simulator):
    report = check(LINK, "--simulator", simulator, "--junit", "j.xml")
    assert skipped(report) == DRIFT | WATCHDOG | REACH | (SLOW if simulator == "icarus" else set())
    cases = ElementTree.parse(tmp_path / "j.xml").iter("testcase")
    assert [(case.get("name"), bool(len(case))) for case in cases] == [
        (case["name"], case["status"] == "skipped") for case in report["cases"]
    ]


@pytest.mark.parametrize(
    ("config", "kind", "cases"),
    [
        (replace(BOARD, frames=True), "frames", ["likeness", "any_pattern_of_tkeep"]),
        (NARROW, "frames", ["traffic", "too_long_a_cable", "abandon"]),
        (WIDE, "frames", ["headers_in_every_slot"]),
        (WINDOWED, "endpoint", ["wiring_reversed", "b_follows", "only_the_window"]),
        (replace(ENDPOINT, native=True), "native", ["a_native_chain"]),
        (SwitchConfig(2), "switch", ["late_opening", "void_requests_stay_void"]),
    ],
    ids=["frames", "narrow", "wide", "endpoint", "native", "switch"],
)
def test_each_kind_is_recognised(check, config, kind, cases):
    report = check(config, *(f"--test={case}" for case in cases))
    assert (report["kind"], len(report["cases"]), skipped(report)) == (kind, len(cases), set())


@LONG
@pytest.mark.parametrize(
    ("config", "most_skipped"),
    [
        (SMALL, 5),
        (LinkConfig(lanes=1, max_cable=1024, rx_clock=True, watchdog=1 << 18), 0),
        (replace(BOARD, frames=True, registers=True), 5),
        (replace(ECP5, watchdog=1 << 16), 4),
        (NARROW, 6),
        (WIDE, 7),
        (QSFP, 5),
        (WIDE_GEARED, 6),
        (WINDOWED, 11),
        (replace(WINDOWED, link=GEARED_AND_FAR, timeout=2 * TIMEOUT), 5),
        (GANG, 15),
        (replace(ENDPOINT, links=2, sole_writer=True), 18),
        (SwitchConfig(4, timeout=TIMEOUT), 7),
        (NodeConfig(1, window="all"), 7),
    ],
    ids=lambda value: label(value) if not isinstance(value, int) else "",
)
def test_a_generated_module_passes_its_whole_suite(check, config, most_skipped):
    assert len(skipped(check(config, "--simulator", "verilator"))) <= most_skipped


def test_the_suites_hold_the_benches():
    """But for those that count cycles, or need one build."""
    modules = ["frames"]
    modules += [f"switch.{name}" for name in ("closing", "epochs", "forwarding", "routes")]
    modules += [
        f"endpoint.{name}"
        for name in [
            "completer",
            "epochs",
            "exclusives",
            "gangs",
            "hardware",
            "malformed",
            "native",
            "requester",
            "stalls",
        ]
    ]
    benches = {bench for module in modules for bench in benches_in(module)}
    assert benches - set(CASES) == {
        "a_long_frame_fills_the_link",
        "the_vectors_are_answered_as_listed",
    }
