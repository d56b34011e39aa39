import json
import re
import shlex
import tempfile
from xml.etree import ElementTree

import pytest
from tests.support.designs import ENDPOINT, WIDE, verilog_of
from tests.support.wrappers import stub, wrapper

from nvbrick_tools.checking.design import Pin, read_design
from nvbrick_tools.checking.sources import Sources
from nvbrick_tools.commands import check


def test_lanes_and_skew_come_from_a_generated_link(run, verilog, tmp_path):
    (tmp_path / "link.v").write_text(verilog(lanes=4, max_skew=0, rx_clock=True, registers=True))
    report = run("link.v", "--top", "nvbrick_link", "--test", "skewed")
    assert (report["ok"], report["lanes"], report["max_skew"]) == (True, 4, 0)


def test_a_wrong_guess_at_the_lanes_says_so(run, verilog, tmp_path):
    link = verilog(lanes=4, max_skew=0, rx_clock=True, registers=True)
    (tmp_path / "mine.v").write_text(wrapper(link) + link)
    arguments = "mine.v", "--top", "mine", "--test", "traffic"
    assert re.search("T1: .*; if it has fewer than 8 lanes, add --lanes", run(*arguments)["error"])
    assert "add --lanes" not in run(*arguments, "--lanes", 8)["error"]


def test_several_patterns_run_each_of_their_cases_once(run, tmp_path):
    (tmp_path / "mine.v").write_text(stub(""))
    report = run("mine.v", "--top", "mine", "--test=silence", "--test=traffic", "--test=traf")
    assert [case["name"] for case in report["cases"]] == ["traffic", "silence"]


STALLED = "reg stalled = 0; always @(posedge clk) stalled <= m_axis_tvalid & !m_axis_tready;"


@pytest.mark.parametrize(
    ("case", "faults", "body", "rule", "message"),
    [
        (
            "traffic",
            {"m_axis_tdata": "real_m_axis_tdata ^ 4"},
            "",
            "R2",
            r"corrupted.*\(bit 2 differs",
        ),
        ("traffic", {"phy_tx": "real_phy_tx ^ link_up"}, "", "L3|T9|C2", "expected"),
        ("traffic", {"m_axis_tvalid": "0"}, "", "progress", "packet 0 to reach .* no traffic"),
        ("traffic", {"s_axis_tready": "1'bx"}, "", "unknown", "on s_axis_tready, saw X"),
        ("traffic", {"phy_tx": "{128{1'bz}}"}, "", "unknown", "on phy_tx, saw X or Z in 128"),
        ("traffic", {}, "initial #200 $finish;", "stopped", "saw it end"),
        ("traffic", {}, 'initial #200 $fatal(1, "oh no");', "stopped", "saw FATAL: oh no"),
        ("traffic", {}, "reg r = 0; initial #200 forever r = !r;", "hang", "stuck for 2 s"),
        (
            "pauses",
            {"m_axis_tvalid": "real_m_axis_tvalid & !stalled"},
            STALLED,
            "AXI-hold",
            "m_axis_tvalid to stay 1",
        ),
        (
            "reader_stalls",
            {"m_axis_tlast": "real_m_axis_tlast ^ stalled"},
            STALLED,
            "AXI-stable",
            "m_axis_tlast to stay",
        ),
        (
            "reader_stalls",
            {"m_axis_tvalid": "real_m_axis_tvalid & m_axis_tready"},
            "",
            "AXI-wait",
            "while tready is low",
        ),
        ("stranger", {"link_up": "1"}, "", "I6", "stranger .* link_up to fall"),
    ],
    ids=[
        "data",
        "wire",
        "no_traffic",
        "x",
        "z",
        "finish",
        "fatal",
        "hang",
        "hold",
        "stable",
        "wait",
        "stranger",
    ],
)
def test_a_broken_link_fails(run, link, tmp_path, monkeypatch, case, faults, body, rule, message):
    monkeypatch.setattr(check, "PATIENCE_CYCLES", 1500)
    (tmp_path / "mine.v").write_text(wrapper(link, faults, body))
    timeout = ["--timeout", 2] if rule == "hang" else []
    report = run("mine.v", "link.v", "--top", "mine", "--test", case, *timeout)
    assert not report["ok"]
    finding = report["cases"][0]["finding"]
    assert re.fullmatch(rule, finding["rule"]) and re.search(message, finding["message"]), finding


def test_a_failure_is_reported_everywhere_and_repeats(nvbrick, link, tmp_path):
    (tmp_path / "it's $mine.v").write_text(wrapper(link, {"phy_tx": "real_phy_tx ^ 1"}))
    result = nvbrick("check", "it's $mine.v", "link.v", "--top", "mine", "--junit", "j", "--json")
    assert result.returncode == 1
    first, *others = json.loads(result.stdout)["cases"]
    assert [case["status"] for case in others] == ["skipped"] * len(others) != []
    line = "cycle {cycle}: {rule}: {message}".format(**first["finding"])
    assert line in result.stderr.splitlines()[-1]
    assert [f.get("message") for f in ElementTree.parse(tmp_path / "j").iter("failure")] == [line]

    again = nvbrick(*shlex.split(first["repeat"])[1:])
    assert again.returncode == 1 and line in again.stdout
    assert "Building" not in again.stderr
    waves = (tmp_path / "traffic.vcd").read_text()
    assert " phy_tx " in waves and "real_phy_tx" not in waves
    nvbrick(*shlex.split(first["repeat"])[1:], "--all-signals")
    assert "real_phy_tx" in (tmp_path / "traffic.vcd").read_text()


def test_a_failure_shows_its_bits_and_its_past_in_the_cycle_that_decode_gives(
    run, decode, link, tmp_path
):
    (tmp_path / "mine.v").write_text(wrapper(link, {"phy_tx": "real_phy_tx ^ m_axis_tvalid"}))
    report = run("mine.v", "link.v", "--top", "mine", "--test", "traffic", "--waves", "w.vcd")
    finding = report["cases"][0]["finding"]
    assert finding["rule"] == "C2" and "against that CRC, " in finding["message"]
    events = decode(tmp_path / "w.vcd")["events"]
    violation = next(event for event in events if event["kind"] == "violation")
    assert violation["cycle"] == finding["cycle"]
    decoded = [f"cycle {event['cycle']}: {event['kind']}: " for event in events]
    assert len(finding["events"]) == 8
    assert all(line.startswith(tuple(decoded)) for line in finding["events"])


def test_a_design_that_never_sends_is_told_what_was_tied(run, link, tmp_path, monkeypatch):
    monkeypatch.setattr(check, "PATIENCE_CYCLES", 1500)
    gated = wrapper(link, {"phy_tx": "enable ? real_phy_tx : 0"}, more_ports=", input enable")
    (tmp_path / "mine.v").write_text(gated)
    arguments = "mine.v", "link.v", "--top", "mine", "--test", "wiring_reversed"
    error = run(*arguments)["error"]
    assert re.search(r"silent: .* never send anything; tied to 0, .*: unused, enable;", error)
    assert run(*arguments, "--tie", "enable=1'b1")["ok"]


@pytest.mark.parametrize(
    ("name", "inside", "options"),
    [
        ("aresetn", "!aresetn", []),
        ("rst_n", "rst_n", ["--reset-active=high"]),
    ],
)
def test_either_level_of_reset(run, link, tmp_path, name, inside, options):
    (tmp_path / "mine.v").write_text(wrapper(link, {"rst": inside}, names={"rst": name}))
    arguments = "mine.v", "link.v", "--top", "mine", "--test", "wiring_reversed"
    report = run(*arguments, f"--port=rst={name}", *options)
    assert report["ok"], report
    assert report["tied_inputs"] == ["unused"] and "crc_errors" in report["absent_outputs"]


def test_a_memory_file_that_is_not_found_gives_no_verdict(run, tmp_path):
    (tmp_path / "mine.v").write_text(stub('reg rom [0:1]; initial $readmemh("rom.hex", rom);'))
    assert "cannot open rom.hex; give an absolute path" in run("mine.v", "--top", "mine")["error"]


def test_waves_are_written_whatever_the_tmpdir(run, tmp_path, monkeypatch):
    (odd := tmp_path / 'café "$x"').mkdir()
    monkeypatch.setenv("TMPDIR", str(odd))
    monkeypatch.setattr(tempfile, "tempdir", None)
    (tmp_path / "mine.v").write_text(stub(""))
    assert run("mine.v", "--top", "mine", "--waves", "w.vcd")["error"].startswith("traffic failed")
    assert "phy_tx" in (tmp_path / "w.vcd").read_text()


def test_waves_that_were_not_written_are_missed(run, tmp_path):
    (tmp_path / "mine.v").write_text(stub('initial begin $dumpfile("own"); $dumpvars; end'))
    error = run("mine.v", "--top", "mine", "--waves", "w.vcd", "--reset-active", "high")["error"]
    assert "w.vcd was not written" in error and "--reset-active high --simulator" in error


def test_renamed_ports_odd_files_and_a_changed_include(run, link, tmp_path):
    folder = tmp_path / "my $design"
    folder.mkdir()
    names = {"clk": "clock", "phy_tx": "phy_rx", "phy_rx": "\\lanes.in "}
    text = '`include "up.vh"\n// é\n' + wrapper(link, {"link_up": "`UP"}, names=names)
    (folder / "mine.sv").write_text(text, encoding="utf-8-sig", newline="\r\n")
    ports = [f"--port={name}={actual.strip(chr(92) + ' ')}" for name, actual in names.items()]
    arguments = folder / "mine.sv", "link.v", "--top", "mine", "--test", "wiring_reversed", *ports

    (folder / "up.vh").write_text("`define UP real_link_up\n", encoding="utf-8-sig", newline="\r\n")
    report = run(*arguments)
    assert report["ok"], report
    (folder / "up.vh").write_text("`define UP 1'bx\n")
    assert "on link_up, saw X" in run(*arguments)["error"]


@pytest.mark.parametrize("simulator", ["icarus", "verilator"])
def test_ports_come_from_the_simulator(tmp_path, simulator):
    (tmp_path / "width.vh").write_text("localparam W = 64;\n", encoding="utf-8-sig")
    (tmp_path / "a b.v").write_text(
        'module top(a__b, \\c.d , delete /* , input no */);\n`include "width.vh"\n'
        "input [2*W-1:0] a__b; output [0:2] \\c.d ; inout delete; part p(a__b[0]); endmodule\n"
        "module part(input inner); endmodule\n"
    )
    pins = read_design(Sources([tmp_path / "a b.v"]), "top", simulator).pins
    assert pins == {"a__b": Pin("input", 128), "c.d": Pin("output", 3), "delete": Pin("inout", 1)}


@pytest.mark.parametrize("simulator", ["icarus", "verilator"])
@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (
            "module mine;\nwire = ;\nendmodule",
            r"do not compile on \w+: .*my file.v:2:.*syntax error",
        ),
        ('`include "gone.vh"\nmodule mine; endmodule', "do not compile .*gone.vh"),
        ("module other; endmodule", "no module named mine"),
        ("module mine(input clk); endmodule", "mine lacks the ports rst, .* --port rst=NAME"),
    ],
    ids=["syntax", "include", "top", "ports"],
)
def test_unusable_sources_are_explained(run, tmp_path, simulator, text, cause):
    (tmp_path / "my file.v").write_text(text)
    assert re.search(cause, run("my file.v", "--top", "mine", "--simulator", simulator)["error"])


@pytest.mark.parametrize(
    ("more_ports", "arguments", "cause"),
    [
        (", input [15:0] s_axis_tkeep", [], "m_axis_tkeep; it was taken for a link with frames"),
        (", output m_axi_awvalid", [], "more; it was taken for a native endpoint"),
        (", output m_axi_awvalid", ["--kind=link", "--test=x_y"], "matches none of: traffic, pau"),
        ("", ["--tie", "clk=1"], "the suite has to drive"),
        ("", ["--tie", "link_up=1"], "has no input link_up"),
        (", input [1:0] mode", ["--tie", "mode=4"], "does not fit its width of 2"),
        ("", ["--tie", "mode"], "PORT=VALUE"),
        ("", ["--tie", "mode=1);"], "needs a value such as"),
        ("", ["-G", "NONE=1"], "mine has no such parameter"),
        ("", ["-G", 'A=");$finish;//'], "neither a number nor a plain string"),
        ("", ["-D", "A B"], "not a macro"),
        ("", ["-I", "gone"], "the include folder gone does not exist"),
        ("", ["-f", "gone.f"], "gone.f: No such file"),
        ("", ["--window", "0:100"], "multiples of 4 KiB"),
        ("", ["--all-signals"], "needs --waves"),
        (", input [7:0] abandon", [], "width 8, but abandon must be an input of width 1"),
        (", output [2:0] lane_polarity", [], "add --lanes"),
        (", output [3:0] lane_polarity", ["--lanes", 8], "does not fit"),
        ("", ["--port", "clk"], "DOCUMENTED=ACTUAL"),
        ("", ["--port", "clock=clk"], "not a documented port"),
        ("", ["--port", "clk=a);b"], "has no port a);b"),
        ("", ["--port", "abandon=rst"], "lacks the port rst;"),
        ("", ["--port", "abandon=rst", "--port", "rst=rst"], "more than one meaning"),
        ("", ["--top", "mine; x"], "the name of a module"),
        ("", ["--test", "nothing"], "matches none of: traffic"),
        ("", ["--test", "nothing", "--test", "traffic"], "'nothing' matches none"),
        ("", ["--tset", "traffic"], "--tset traffic (see nvbrick check --help)"),
        ("", ["--test", "abandon"], "needs the port abandon"),
        ("", ["--waves", "w.txt"], ".vcd or .fst"),
        ("", ["--junit", "mine.v"], "would overwrite"),
        ("", ["--junit", "no/j.xml"], "folder does not exist"),
        ("", ["gone.v"], "gone.v: No such file"),
    ],
)
def test_bad_input_is_refused(run, tmp_path, more_ports, arguments, cause):
    (tmp_path / "mine.v").write_text(stub("", more_ports))
    assert cause in run("--top", "mine", "mine.v", *arguments)["error"]


@pytest.mark.parametrize(
    ("phy", "data", "cause"),
    [
        (256, 128, "phy_tx has 256 bits, which does not go with the 128 of s_axis_tdata"),
        (128, 512, "phy_tx has 128 bits, which does not go with the 512 of s_axis_tdata"),
        (1024, 512, "must be an output of width 128 or 256 or 512"),
    ],
)
def test_a_wide_port_on_clk_has_the_width_of_the_streams(run, tmp_path, phy, data, cause):
    text = stub("", f", input [{data // 8 - 1}:0] s_axis_tkeep")
    text = text.replace(");", f", output [{data // 8 - 1}:0] m_axis_tkeep);")
    text = text.replace("[127:0] phy", f"[{phy - 1}:0] phy")
    (tmp_path / "mine.v").write_text(re.sub(r"127(?=:0] ._axis)", str(data - 1), text))
    assert cause in run("--top", "mine", "mine.v")["error"]


@pytest.mark.long
@pytest.mark.parametrize("slot", [0, 1])
def test_check_and_decode_blame_the_same_flit_of_a_wide_word(run, decode, tmp_path, slot):
    link = verilog_of(WIDE)
    counter = "reg [15:0] n = 0; always @(posedge clk) n <= n + 1;"
    fault = {"phy_tx": f"real_phy_tx ^ (n == 720) << {16 * slot}"}
    (tmp_path / "mine.v").write_text(wrapper(link, fault, counter) + link)
    error = run("mine.v", "--top", "mine", "--test", "traffic", "--waves", "w.vcd")["error"]
    assert f"at cycle {2 * 720 + slot}: " in error
    assert decode(tmp_path / "w.vcd")["error"].startswith(f"cycle {2 * 720 + slot}: ")


def test_a_design_is_built_once_on_verilator_for_runs_with_and_without_waves(nvbrick, tmp_path):
    fatal = 'always @(posedge clk) if (n == 30) $fatal(1, "oh no"); else n <= n + 1;'
    (tmp_path / "mine.v").write_text(stub(f"reg [7:0] n = 0; {fatal}"))
    command = ["check", "mine.v", "--top", "mine", "--simulator", "verilator", "--test", "traffic"]
    assert re.search(r"saw %Fatal: Assertion failed in \S+: oh no", nvbrick(*command).stderr)
    assert "Building" not in nvbrick(*command, "--waves", "w.vcd").stderr
    assert "phy_tx" in (tmp_path / "w.vcd").read_text()


@pytest.mark.parametrize("simulator", ["icarus", pytest.param("verilator", marks=pytest.mark.long)])
def test_macros_parameters_and_arguments_reach_the_design(run, tmp_path, simulator):
    (tmp_path / "in c").mkdir()
    (tmp_path / "in c/shown.vh").write_text("`define SHOWN `TEXT, `FLAG, `BUILT, W, NAME, mode")
    body = """`include "shown.vh"
        always @(posedge clk) if ($test$plusargs("loud"))
            $fatal(1, "%s %0d %0d %0d %s %0d", `SHOWN);
    """
    parameters = '#(parameter W = 1, NAME = "") '
    (tmp_path / "mine.v").write_text(stub(f"\n{body}", ", input [W-1:0] mode", parameters))
    options = ["-I", "in c", "-D", 'TEXT="it\'s $x"', "-DFLAG", "--build-arg=-DBUILT=3", "-GW=0x9"]
    options += ["-G", "NAME=a b", "--tie", "mode=300", "--run-arg=+loud", "--simulator", simulator]
    report = run("mine.v", "--top", "mine", "--test", "traffic", *options)
    assert "it's $x 1 3 9 a b 300" in report["error"]
    again = run(*shlex.split(report["cases"][0]["repeat"])[2:])
    assert again["cases"][0]["finding"] == report["cases"][0]["finding"]


def test_fail_fast_skips_the_rest_however_many_run_at_once(run, tmp_path):
    (tmp_path / "mine.v").write_text(stub())
    arguments = "mine.v", "--top", "mine", "--test", "wiring_[ri]*ed", "--jobs"
    for jobs in (1, 3):
        statuses = [case["status"] for case in run(*arguments, jobs, "--fail-fast")["cases"]]
        assert statuses == ["failed", "skipped"]
    assert [case["status"] for case in run(*arguments, 2)["cases"]] == ["failed", "failed"]


def test_a_benchs_assertion_is_told_with_its_values(run, tmp_path):
    text, right = verilog_of(ENDPOINT), "assign s_axi_bresp = "
    assert text.count(right) == 1
    (tmp_path / "mine.v").write_text(text.replace(right, f"{right}2'd2 | "))
    finding = run("mine.v", "--top", "nvbrick_endpoint", "--test=b_follows")["cases"][0]["finding"]
    assert finding["rule"] == "X3" and "assert 2 == <Status.OKAY: 0>" in finding["message"]
    assert finding["cycle"] > 1500 and "received" in finding["events"][-1]
