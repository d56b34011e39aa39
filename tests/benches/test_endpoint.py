"""The endpoint's cocotb benches."""

import json
from dataclasses import replace

import pytest
from tests.support.benches import Build
from tests.support.designs import BOARD, ENDPOINT, TIMEOUT

from nvbrick_tools import cli

WINDOW = range(0x1234_5678_9000, 0x1234_5678_C000)


def on_verilator(pair=False, **options):
    return Build(replace(ENDPOINT, **options), "verilator", pair)


def on_icarus(**options):
    return Build(replace(ENDPOINT, **options), "icarus", blank_ram=True)


MAIN = on_verilator(timeout=TIMEOUT)
# Being the sole writer needs atomics, so the remaining options take two builds.
GUARDED = on_icarus(window=WINDOW, sole_writer=True, link=BOARD)
NATIVE = on_icarus(native=True, atomics=False)

BENCHES = [
    *MAIN.benches("endpoint.requester"),
    *MAIN.benches("endpoint.completer"),
    *MAIN.benches("endpoint.exclusives"),
    *MAIN.benches("endpoint.hardware"),
    *MAIN.benches("endpoint.malformed"),
    *MAIN.benches("endpoint.epochs"),
    *MAIN.benches("endpoint.stalls"),
    *on_verilator(timeout=TIMEOUT, pair=True).benches("endpoint.hardware", quick=False),
    *on_icarus().benches(
        "endpoint.unknowns", "unknown_bytes_from_the_memory_stay_off_the_wire", fresh=True
    ),
    *GUARDED.benches(
        "endpoint.options",
        "only_the_window_can_be_touched",
        "a_sole_writer_needs_no_exclusives",
    ),
    *NATIVE.benches("endpoint.options", "a_completer_without_atomics_refuses_them"),
    *NATIVE.benches(
        "endpoint.native",
        "native_requests_come_back_with_their_tags",
        "a_malformed_native_request_gets_slverr",
    ),
    *on_verilator(native=True).benches("endpoint.native", quick=False),
    *on_icarus(native=True).benches("endpoint.native_unknowns", quick=False, fresh=True),
    *on_icarus(atomics=False).benches(
        "endpoint.options", "a_completer_without_atomics_refuses_them", quick=False
    ),
    *on_icarus(link=replace(BOARD, registers=True)).benches(
        "endpoint.options", "four_lanes_with_a_receive_clock_and_registers", quick=False
    ),
    *on_icarus(links=2).benches("endpoint.gangs", quick=False),
]


@pytest.mark.parametrize("bench", BENCHES)
def test_endpoint(run, bench):
    run(bench)


@pytest.mark.parametrize("bench", on_icarus().benches("endpoint.unknowns", "no_output_is_unknown"))
def test_the_waves_decode_as_transactions(run, bench, capfd):
    waves = run(bench, waves=True).waves
    capfd.readouterr()
    options = ["--transactions", "--json", "--scope", "nvbrick_endpoint"]
    status = cli.main(["decode", str(waves), *options])
    report = json.loads(capfd.readouterr().out)
    assert status == 0 and report["ok"]
    sent = [event["transaction"] for event in report["events"] if event["kind"] == "packet"]
    writes = [(t["kind"], t["address"], t["be"]) for t in sent if t["kind"] in ("POSTED", "WRITE")]
    assert writes == [("POSTED", "0x123456789af0", True), ("WRITE", "0x123456789b00", False)]
    assert [t["operation"] for t in sent if t["kind"] == "ATOMIC"] == ["ADD"]
    statuses = sorted(t["status"] for t in sent if t["kind"] == "RESPONSE")
    assert statuses == 4 * ["OKAY"] + 2 * ["SLVERR"]
