"""The entry to the endpoint's cocotb benches. Those of one module share a simulator process."""

import json

import pytest

from nvbrick import LinkConfig
from nvbrick.bringup import c_header
from nvbrick_cocotb.benches.endpoint.epochs import TIMEOUT
from nvbrick_cocotb.benches.endpoint.options import WINDOW
from nvbrick_tools import cli
from nvbrick_tools.eda.pair import PAIR_TOP, pair_verilog

TOP = "nvbrick_endpoint"
BOARD = LinkConfig(lanes=4, rx_clock=True, registers=True)
long = pytest.mark.long


@pytest.fixture
def run(endpoint_text, without_ram_contents, run_benches, tmp_path):
    def run(simulator, module, name=None, *, top=TOP, dump=False, **options):
        def source():
            text = endpoint_text(**options)
            if simulator == "icarus":
                text = without_ram_contents(text)
            return pair_verilog(text, TOP) if top == PAIR_TOP else text

        header = tmp_path / "nvbrick.h"
        header.write_text(c_header())
        variables = {"NVBRICK_C_HEADER": str(header)}
        return run_benches(
            source, top, simulator, f"endpoint.{module}", name, dump=dump, variables=variables
        )

    return run


# A Verilator build costs more than all of these together, so they share one.
@pytest.mark.parametrize(
    "module",
    [
        *("requester", "completer", "exclusives", "hardware", "malformed", "epochs"),
        pytest.param("stalls", marks=long),
    ],
)
def test_endpoint(run, module):
    run("verilator", module, timeout=TIMEOUT)


def test_no_output_is_unknown_and_the_waves_decode_as_transactions(run, capfd):
    waves = run("icarus", "unknowns", "no_output_is_unknown", dump=True).waves
    capfd.readouterr()
    status = cli.main(["decode", str(waves), "--transactions", "--json", "--scope", TOP])
    report = json.loads(capfd.readouterr().out)
    assert status == 0 and report["ok"]
    sent = [event["transaction"] for event in report["events"] if event["kind"] == "packet"]
    writes = [(t["kind"], t["address"], t["be"]) for t in sent if t["kind"] in ("POSTED", "WRITE")]
    assert writes == [("POSTED", "0x123456789af0", True), ("WRITE", "0x123456789b00", False)]
    assert [t["operation"] for t in sent if t["kind"] == "ATOMIC"] == ["ADD"]
    statuses = sorted(t["status"] for t in sent if t["kind"] == "RESPONSE")
    assert statuses == 4 * ["OKAY"] + 2 * ["SLVERR"]


def test_unknown_bytes_from_the_memory(run):
    # With waves, to share the build above.
    run("icarus", "unknowns", "unknown_bytes_from_the_memory_stay_off_the_wire", dump=True)


@long
def test_unknown_bits_in_native_requests(run):
    run("icarus", "native_unknowns", native=True)


@long
def test_two_endpoints(run):
    run("verilator", "hardware", top=PAIR_TOP, timeout=TIMEOUT)


@long
def test_native_streams(run):
    run("verilator", "native", native=True)


OPTIONS = {
    "only_the_window_can_be_touched": {"window": WINDOW},
    "a_completer_without_atomics_refuses_them": {"atomics": False},
    "a_sole_writer_needs_no_exclusives": {"sole_writer": True},
    "four_lanes_with_a_receive_clock_and_registers": {"link": BOARD},
    "each_link_of_a_gang_has_a_driver": {"links": 2},
}


QUICK_OPTIONS = {"only_the_window_can_be_touched", "a_sole_writer_needs_no_exclusives"}


@pytest.mark.parametrize(
    "name", [name if name in QUICK_OPTIONS else pytest.param(name, marks=long) for name in OPTIONS]
)
def test_option(run, name):
    run("icarus", "options", name, **OPTIONS[name])
