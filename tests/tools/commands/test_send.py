import hashlib
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from nvbrick_tools import cli
from nvbrick_tools.commands import send

ROOT = Path(__file__).parents[3]
BAD_CABLE = ["--ber", "1e-4", "--reverse", "--invert", "0xA5", "--skew", "40"]


@pytest.mark.parametrize("size", [0, 1, 255, 256, 257])
def test_a_file_of_any_size_crosses(nvbrick, tmp_path, rng, size):
    # Trailing zeros are what padding would be confused with.
    content = rng.randbytes(size // 2).ljust(size, b"\0")
    (tmp_path / "it's $a file").write_bytes(content)
    result = nvbrick("send", "it's $a file", "-o", "out")
    assert result.returncode == 0, result.stderr
    assert (tmp_path / "out").read_bytes() == content
    assert result.stdout.count(hashlib.sha256(content).hexdigest()) == 2


def test_both_simulators_tell_the_same_story(nvbrick, tmp_path, rng, seed):
    content = rng.randbytes(8000)
    (tmp_path / "in").write_bytes(content)
    reports = []
    for simulator in ("icarus", "verilator"):
        options = ["--simulator", simulator, "--seed", seed, "--json", *BAD_CABLE]
        reports.append(json.loads(nvbrick("send", "in", "-o", simulator, *options).stdout))
        assert (tmp_path / simulator).read_bytes() == content
    report = reports[0]
    assert report == reports[1]
    assert (report["lane_reversed"], report["lane_polarity"]) == (True, 0xA5)
    assert report["bit_errors"] >= report["crc_errors"] > 0 < report["replays"]


@pytest.mark.parametrize("delay", [0, 1, 6, 7, 8, 100])
def test_a_block_of_cycles_leaves_the_cable_its_length(nvbrick, tmp_path, delay):
    (tmp_path / "in").write_bytes(bytes(16))
    result = nvbrick("send", "in", "-o", "out", "--delay", delay, "--seed", 1, "--json")
    assert json.loads(result.stdout)["cycles"] == 26 + delay


def test_fewer_lanes(nvbrick, tmp_path):
    (tmp_path / "in").write_text("four lanes")
    options = "--lanes", 4, "--reverse", "--invert", 5, "--skew", 64, "--simulator", "icarus"
    assert "lanes reversed, polarity 0x05" in nvbrick("send", "in", "-o", "out", *options).stdout
    assert (tmp_path / "out").read_text() == "four lanes"


def test_the_readme_shows_what_the_demo_prints(tmp_path):
    command = ["make", "--silent", "--no-print-directory", "--file", ROOT / "Makefile", "demo"]
    # With this environment, as it stands.
    options = f"BIN={Path(sys.executable).parent}", "INSTALLED=ready", "--assume-old=ready"
    output = subprocess.check_output([*command, *options], cwd=tmp_path, text=True)
    assert f"cable\n{output}```" in (ROOT / "README.md").read_text()


@pytest.mark.parametrize(
    ("simulator", "name"),
    [
        ("icarus", "w.vcd"),
        ("icarus", "w.fst"),
        pytest.param("verilator", "w.fst", marks=pytest.mark.long),
    ],
)
def test_waves_are_written_in_the_format_named_whatever_the_tmpdir(
    nvbrick, tmp_path, simulator, name
):
    (tmp_path / "café").mkdir()
    options = "-o", os.devnull, "--simulator", simulator, "--waves", name
    environment = {**os.environ, "TMPDIR": str(tmp_path / "café")}
    result = nvbrick("send", os.devnull, *options, env=environment)
    assert result.returncode == 0, result.stderr
    waves = (tmp_path / name).read_bytes()
    assert len(waves) > 10_000
    assert (b"a_phy_tx" in waves and b"$enddefinitions" in waves) == name.endswith(".vcd")
    assert Path(os.devnull).is_char_device()


def test_a_hopeless_cable_fails_and_keeps_the_old_output(refuses, tmp_path):
    (tmp_path / "in").write_bytes(bytes(1000))
    (tmp_path / "out").write_text("kept")
    result = refuses(
        "send", "in", "-o", "out", "--ber", "0.2", "--json", cause="training took more"
    )
    assert json.loads(result.stdout)["ok"] is False
    assert (tmp_path / "out").read_text() == "kept"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in", "out"]


@pytest.mark.parametrize(
    ("port", "fault", "cause"),
    [
        ("m_axis_tdata", "real_m_axis_tdata ^ 128'h10000", "corrupted"),
        ("phy_tx", "real_phy_tx ^ link_up", "breaks"),
        ("m_axis_tvalid", "1'b0", "no packet arrived"),
        ("phy_tx", "link_up ? 128'bx : real_phy_tx", "cycle 1369: X or Z on the sender's phy_tx"),
        ("m_axis_tdata", "128'bx", "X or Z on the receiver's m_axis"),
    ],
)
def test_a_broken_link_fails_and_leaves_no_output(
    verilog, monkeypatch, capsys, tmp_path, port, fault, cause
):
    top, end, rest = verilog().partition("endmodule")
    declarations, instance, body = top.partition("  nvbrick_link_u ")
    body = re.sub(rf"(?<![.\w]){port}\b", f"real_{port}", body)
    width = "[127:0]" if "valid" not in port else ""
    patch = f"wire {width} real_{port};\nassign {port} = {fault};\n"
    broken = verilog().edited(declarations + patch + instance + body + end + rest)
    monkeypatch.setattr(send, "exported", lambda *_: broken)
    monkeypatch.setattr(send, "PATIENCE_CYCLES", 500)
    monkeypatch.chdir(tmp_path)
    Path("in").write_bytes(bytes(100))
    assert cli.main(["send", "in", "-o", "out", "--simulator", "icarus"]) == 1
    assert cause in capsys.readouterr().err
    assert not Path("out").exists()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["missing"], "missing: No such file"),
        (["."], "Is a directory"),
        (["huge"], "over the limit of 256 MiB"),
        (["in", "--ber", "2"], "between 0 and 0.5"),
        (["in", "--ber", "nan"], "between 0 and 0.5"),
        (["in", "--invert", "0x100"], "between 0 and 255"),
        (["in", "--lanes", "2", "--invert", "4"], "more than 2 lanes"),
        (["in", "--skew", "225"], "add --max-skew 225"),
        (["in", "--simulator", "other"], "invalid choice"),
        (["in", "--waves", "w.txt"], ".vcd or .fst"),
        (["in.vcd", "--waves", "in.vcd"], "would overwrite"),
        (["in", "-o", "no/out"], "folder does not exist"),
    ],
)
def test_bad_input_is_refused(refuses, tmp_path, arguments, cause):
    (tmp_path / "in").touch()
    with (tmp_path / "huge").open("wb") as huge:
        huge.truncate(257 << 20)
    result = refuses("send", "-o", "out", *arguments, cause=cause)
    assert len(result.stderr.splitlines()) == 1
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("options", "size"),
    [
        ("--lanes 2 --lane-bits 20 --tx-clock --clk-ratio 1.5", 3001),
        ("--lanes 4 --lane-bits 40 --tx-clock --data-width 32", 3001),
        ("--lanes 4 --lane-bits 40 --tx-clock --data-width 32", 0),
        ("--lane-bits 32", 3001),
        pytest.param("--lanes 4 --lane-bits 128", 3001, marks=pytest.mark.long),
        pytest.param("--data-width 64", 3001, marks=pytest.mark.long),
        pytest.param("--max-cable 1024 --delay 1000", 3001, marks=pytest.mark.long),
    ],
)
def test_any_widths_and_decode_reads_their_waves(nvbrick, tmp_path, rng, seed, options, size):
    (tmp_path / "in").write_bytes(content := rng.randbytes(size))
    more = "--reverse --skew 150 --ber 2e-5 --simulator icarus --waves w.fst --json"
    sent = nvbrick("send", "in", "-o", "out", "--seed", seed, *f"{options} {more}".split())
    assert sent.returncode == 0, sent.stderr
    assert (tmp_path / "out").read_bytes() == content
    found = json.loads(nvbrick("decode", "w.fst", "--json").stdout)
    a, b = found["links"].values()
    assert found["ok"] and a["sent"] == b["received"] >= json.loads(sent.stdout)["packets"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--delay 257", "add --max-cable 257"),
        ("--clk-ratio 2", "needs --tx-clock"),
        ("--tx-clock --clk-ratio 0.9", "not between 1.001 and 32"),
        ("--lane-bits 20", "add --tx-clock"),
    ],
)
@pytest.mark.parametrize("command", [["send", os.devnull, "-o", "out"], ["soak"]])
def test_a_cable_or_a_clock_that_the_link_cannot_use_is_refused(refuses, command, options, cause):
    refuses(*command, *options.split(), cause=cause)
