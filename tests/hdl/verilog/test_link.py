import json
import os
import re
import resource
from pathlib import Path

import pytest

from nvbrick_tools.eda.toolchain import ICARUS, VERILATOR, find

PORTS = {
    "input": "clk rst s_axis_tdata[127:0] s_axis_tvalid s_axis_tlast m_axis_tready"
    " phy_rx[127:0] abandon phy_restart identity[31:0]",
    "output": "s_axis_tready m_axis_tdata[127:0] m_axis_tvalid m_axis_tlast m_axis_tuser"
    " phy_tx[127:0] link_up epoch_ended lane_reversed lane_polarity[7:0] crc_errors[15:0]"
    " replays[15:0] recoveries[15:0] peer_resets[15:0] oversize_packets[15:0]"
    " phy_reset_request version_mismatch lanes_mismatch cable_too_long",
}


def test_the_command_writes_what_the_tests_simulate_and_needs_no_tool(nvbrick, verilog, tmp_path):
    bare = {"PATH": "", "PYTHONHASHSEED": "1", "NVBRICK_CACHE": str(tmp_path / "cache")}
    result = nvbrick("verilog", "-o", "link.v", env={**os.environ, **bare})
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")
    assert (tmp_path / "link.v").read_text() == verilog()
    assert [path.name for path in tmp_path.iterdir()] == ["link.v"]


def test_it_goes_to_standard_output_under_a_limit_on_address_space_too(nvbrick, verilog):
    limit = 4_000_000 << 10
    result = nvbrick(
        "verilog", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
    )
    assert (result.returncode, result.stderr) == (0, "")
    assert result.stdout == verilog()


def test_the_options_reach_the_file(nvbrick, verilog):
    result = json.loads(
        nvbrick("verilog", "--buffer-depth", 64, "--max-skew", 240, "--json").stdout
    )
    assert result["verilog"] == verilog(buffer_depth=64, max_skew=240)
    assert "--buffer-depth 64 --max-skew 240" in result["verilog"][:400]


def test_the_ports_are_declared_and_described(verilog):
    comment, _, rest = verilog().partition("module nvbrick_link(")
    top = rest.partition("endmodule")[0]
    for direction, ports in PORTS.items():
        declared = re.findall(rf"^ *{direction} (\[\d+:0\])? ?(\w+);", top, flags=re.MULTILINE)
        assert {name + width for width, name in declared} == set(ports.split())
        assert set(re.findall(rf"//   {direction} +(\S+) +\w", comment)) == set(ports.split())


def test_the_file_names_no_path_and_needs_no_escapes(verilog):
    assert not re.search(r"\w/\w|\.py\b|\\", verilog())


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"buffer_depth": 64, "max_skew": 0},
        {"buffer_depth": 4096, "max_skew": 240},
        {"lanes": 1, "registers": True, "rx_clock": True, "frames": True},
        {"lanes": 2, "lane_bits": 20, "tx_clock": True},
        {"lanes": 4, "lane_bits": 40, "tx_clock": True, "data_width": 32},
        {"lanes": 4, "tx_clock": True, "frames": True, "registers": True},
        {"max_cable": 1024},
    ],
)
def test_verilator_finds_nothing_to_warn_of(verilog, tmp_path, options):
    (tmp_path / "link.v").write_text(verilog(**options))
    lint = ["verilator", "--lint-only", "-Wall", "link.v"]
    assert "%" not in find(VERILATOR).run(lint, tmp_path)


@pytest.mark.parametrize("generation", ["-g2005", "-g2012"])
@pytest.mark.parametrize("initial_values", [True, False])
@pytest.mark.parametrize("rx_clock", [False, True])
def test_icarus_shows_no_x_after_reset(verilog, tmp_path, generation, initial_values, rx_clock):
    text = verilog(rx_clock=rx_clock)
    if not initial_values:
        text = re.sub(r"^( *reg .*?) += \S+;", r"\1;", text, flags=re.MULTILINE)
    (tmp_path / "link.v").write_text(text)
    bench = Path(__file__).with_name("reset_bench.v")
    icarus = find(ICARUS)
    icarus.run(
        ["iverilog", generation, *["-DRX_CLOCK"] * rx_clock, "-o", "bench.vvp", bench, "link.v"],
        tmp_path,
    )
    assert icarus.run(["vvp", "bench.vvp"], tmp_path).splitlines()[:3] == ["traffic flows"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--buffer-depth", "100"], "power of two from 64 to 4096 flits, not 100"),
        (["--buffer-depth", "32"], "not 32"),
        (["--buffer-depth", "8192"], "not 8192"),
        (["--buffer-depth", "many"], "--buffer-depth"),
        (["--max-skew", "-1"], "0 to 240 bit times, not -1"),
        (["--max-skew", "241"], "not 241"),
        (["--lanes", "3"], "--lanes"),
        (["--lanes", "2", "--max-skew", "200"], "0 to 192 bit times"),
        (["--lane-bits", "20"], "8 x 20 bits are not the 128 that the link moves in a clock"),
        (["--top", "endpoint", "--window", "all", "--lane-bits", "32"], "handles 2 flits a clock"),
        (["--data-width", "512", "--buffer-depth", "128"], "from 256 to 16384 flits, not 128"),
        (["--lane-bits", "24", "--tx-clock"], "--lane-bits"),
        (["--data-width", "16"], "--data-width"),
        (["--top", "switch", "--data-width", "64"], "only a link has a data width"),
        (["--max-cable", "2049"], "1 to 2,048 flit times, not 2,049"),
        (["--max-cable", "0"], "not 0"),
        (["--top", "switch", "--max-cable", "512", "--timeout", "5000"], "must be 8,192 to"),
        (["--watchdog", "1000"], "waits 65,536 to"),
        (["--constraints", "link.tcl"], "ends in .xdc or .sdc"),
        (["--constraints", "no/such/link.xdc"], "folder does not exist"),
        (["--name", "a b);"], "a module name is a letter"),
        (["--name", "1st"], "a module name is a letter"),
        (["--name", "class"], "keyword"),
        (["--name", "clk"], "one of its ports"),
        (["-o", "no/such/link.v"], "folder does not exist"),
        (["-o", "."], "is a folder"),
    ],
)
def test_impossible_options_are_refused(refuses, tmp_path, arguments, cause):
    (tmp_path / "link.v").write_text("kept")
    result = refuses("verilog", "-o", "link.v", *arguments, cause=cause)
    assert len(result.stderr.splitlines()) == 1
    assert (tmp_path / "link.v").read_text() == "kept"


def test_every_module_takes_the_name(nvbrick):
    text = nvbrick("verilog", "--name", "uplink", "--registers", "--rx-clock", "--frames").stdout
    modules = re.findall(r"^module (\w+)", text, flags=re.MULTILINE)
    assert modules[0] == "uplink"
    assert len(modules) > 30 and all(module.startswith("uplink_") for module in modules[1:])
    assert "nvbrick_link" not in text


def test_an_option_that_is_not_given_leaves_nothing_behind(verilog):
    with_options = verilog(registers=True, rx_clock=True, frames=True)
    for trace in ("s_axil", "prbs", "loopback", "rx_clk", "elastic", "cutter", "tkeep"):
        assert trace in with_options
        assert trace not in verilog()


def test_every_combinational_block_runs_at_time_zero(verilog):
    text = verilog(registers=True, rx_clock=True, frames=True)
    assert text.count("always @*") == len(re.findall(r"always @\* begin\s+if \(wake_up", text)) > 0
