import json
import os
import re
from pathlib import Path

import pytest

from nvbrick_model import Channel, Gearbox, Packet, Partner, Wiring
from nvbrick_model.transaction import Kind, Operation, Peer, Request, encode
from nvbrick_tools import cli
from nvbrick_tools.eda.toolchain import ICARUS, find

ROOT = Path(__file__).parents[3]
PACKETS = [Packet(0x100 + number, (number, 2, 3)) for number in range(4)]
RESET = 3
PORTS = {"clk": 1, "rst": 1, "phy_tx": 128, "phy_rx": 128}


def record(lanes, pace=1):
    """One end's `phy_tx` and `phy_rx`, as both ends send PACKETS and one bit is lost each way."""
    a, b = Partner(lanes, pace=pace), Partner(lanes)
    ab, ba = (Channel(Wiring(lanes, delay=10, reverse=True, invert=1)) for _ in "ab")
    for packet in PACKETS:
        a.send(packet)
        b.send(packet)
    words, a_rx, b_rx, flipped = [], 0, 0, False
    while a.pending or b.pending:
        if a._sender.inside_packet and not flipped:
            ab.flip(1)
            ba.flip(1)
            flipped = True
        a_tx = a.step(a_rx)
        a_rx, b_rx = ba.step(b.step(b_rx)), ab.step(a_tx)
        words.append((a_tx, a_rx))
    return words


@pytest.fixture(scope="module")
def cycles():
    """The values of PORTS in each cycle."""
    return [(1, "x", "z"), *[(1, 0, "z")] * (RESET - 1), *[(0, *words) for words in record(8)]]


def vcd(cycles, stems=("top.link.",), names=PORTS):
    """Values change at the very time of the rising edge, and before the clock in the file."""
    lines = ["$timescale 100ps $end"]
    for index, stem in enumerate(stems):
        *scopes, prefix = stem.split(".")
        lines += [f"$scope module {scope} $end" for scope in scopes]
        for code, name, bits in zip("abcd", names, PORTS.values(), strict=True):
            if name:
                lines.append(f"$var wire {bits} {code}{index} {prefix}{name} $end")
        lines += ["$upscope $end"] * len(scopes)
    lines.append("$enddefinitions $end")
    for cycle, values in enumerate([*cycles, cycles[-1]]):
        lines.append(f"#{40 * cycle}")
        for index in range(len(stems)):
            for code, value in zip("bcd", values, strict=True):
                lines.append(f"b{value if isinstance(value, str) else f'{value:b}'} {code}{index}")
        lines += [f"1a{index}" for index in range(len(stems))]
        lines += [f"#{40 * cycle + 20}", *(f"0a{index}" for index in range(len(stems)))]
    return "\n".join(lines) + "\n"


def events(report, kind):
    return [event for event in report["events"] if event["kind"] == kind]


def packets(report, kind):
    return [Packet.from_beats(int(beat, 16) for beat in e["beats"]) for e in events(report, kind)]


def test_one_link_on_a_bad_cable_is_told_in_full_and_not_blamed(decode, cycles):
    report = decode(vcd(cycles))
    assert report["ok"]
    assert packets(report, "packet") == packets(report, "replay") == PACKETS
    assert packets(report, "received") == PACKETS
    assert len(events(report, "error")) == 1
    assert events(report, "lanes")[0]["detail"] == "reversed, polarity 0x01, skew 0 bits"


def test_a_broken_rule_fails_at_its_cycle_and_keeps_the_events(decode, nvbrick, tmp_path, cycles):
    cycle = len(cycles) - 3
    _, tx, rx = cycles[cycle]
    report = decode(vcd([*cycles[:cycle], (0, tx ^ 1, rx), *cycles[cycle + 1 :]]))
    assert f"cycle {cycle}: top.link: C2: expected" in report["error"]
    # The edge that samples a value is the one after the edge that launched it.
    (broken,) = events(report, "violation")
    assert (broken["cycle"], broken["time"]) == (cycle, f"{4 * (cycle + 1)} ns")
    assert packets(report, "packet") == PACKETS

    result = nvbrick("decode", "waves")
    assert result.returncode == 1
    assert re.search(rf"^ +{cycle} +{broken['time']}  top.link  violation  C2", result.stdout, re.M)
    assert result.stdout.endswith("errors 1, restarts 0, violations 1\n")


@pytest.mark.parametrize(
    ("simulator", "name"),
    [("icarus", "w.vcd"), pytest.param("verilator", "w.fst", marks=pytest.mark.long)],
)
def test_the_waves_of_send(decode, nvbrick, tmp_path, rng, seed, simulator, name):
    content = rng.randbytes(1024)
    (tmp_path / "in").write_bytes(content)
    options = "--simulator", simulator, "--waves", name, "--seed", seed, "--json"
    cable = "--ber", "1e-4", "--reverse", "--invert", "0xA5", "--skew", 40
    sent = json.loads(nvbrick("send", "in", "-o", "out", *options, *cable).stdout)
    report = decode(tmp_path / name)
    assert report["ok"], report["error"]
    assert list(report["links"]) == ["nvbrick_pair.a", "nvbrick_pair.b"]
    flits = [flit for packet in packets(report, "received") for flit in packet.payload]
    assert b"".join(flit.to_bytes(16, "little") for flit in flits) == content
    assert len(events(report, "error")) >= sent["crc_errors"]
    assert events(report, "lanes")[-1]["detail"] == "reversed, polarity 0xA5, skew 40 bits"

    whole = (tmp_path / name).read_bytes()
    # A VCD that is cut between lines looks whole, so cut it inside a vector.
    cut = whole.index(b"\nb", len(whole) // 2) + 3 if name == "w.vcd" else len(whole) // 2
    assert "truncated" in decode(whole[:cut])["error"]


def test_two_boards_with_their_own_clocks_and_four_lanes(decode, verilog, tmp_path):
    bench = (ROOT / "examples/verilog/two_boards.v").read_text()
    dump = 'initial begin $dumpfile("w.fst"); $dumpvars(2, two_boards); end endmodule'
    bench = re.sub(r"\b(camera|host)_link\b", "nvbrick_link", bench).replace("endmodule", dump)
    # Half a cycle behind, the slower clock loses a whole one while packets flow.
    bench = bench.replace("always #2.0006", "initial #2 forever #2.0006")
    (tmp_path / "bench.v").write_text(bench + verilog(lanes=4, rx_clock=True, frames=True))
    icarus = find(ICARUS)
    icarus.run(["iverilog", "-o", "bench.vvp", "bench.v"], tmp_path)
    icarus.run(["vvp", "bench.vvp", "-fst"], tmp_path)
    report = decode(tmp_path / "w.fst")
    assert report["ok"], report["error"]
    camera, host = report["links"].values()
    assert (host["lanes"], host["errors"]) == (4, 1)
    # A sender may cut its frames into more packets than they need.
    assert host["received"] == camera["sent"] >= 70
    assert camera["replayed"] > 0
    wrong_clock = decode(tmp_path / "w.fst", "--scope", "host", "--rx-clk", "host.clk")
    assert wrong_clock["links"]["two_boards.host"]["received"] < host["received"]


@pytest.mark.parametrize(
    ("stems", "options", "links"),
    [
        (["top."], [], ["top"]),
        (["top.", "top.dut.", "top.dut.u.", "top.dut.u.core."], [], ["top.dut"]),
        (["top.", "top.u.", "top.v."], [], ["top.u", "top.v"]),
        (["$rootio.a_", "top.a_", "top.b_"], [], ["top.a", "top.b"]),
        (["top.a_", "top.b_", "top.a.", "top.b."], ["--scope", "b"], ["top.b"]),
    ],
)
def test_each_link_is_found_once(decode, cycles, stems, options, links):
    assert list(decode(vcd(cycles[:50], stems), *options)["links"]) == links


def damaged_at(waves, stem_index, cycle):
    """Flips bit 0 of one stem's `phy_tx` in a file from `vcd`."""
    flip = re.compile(rf"(?s)(#{40 * cycle}\n.*?)([01])( c{stem_index}\n)")
    return flip.sub(lambda found: f"{found[1]}{int(found[2]) ^ 1}{found[3]}", waves, count=1)


def test_a_wrapper_that_breaks_a_rule_is_listed_in_its_links_place(decode, cycles):
    waves = damaged_at(vcd(cycles, ["top.", "top.mine.", "top.mine.link."]), 1, cycle=100)
    report = decode(waves)
    assert list(report["links"]) == ["top.mine"]
    assert report["error"].startswith("cycle 102: top.mine: T1")
    assert report == decode(waves, "--scope", "mine")
    assert decode(waves, "--scope", "link")["ok"]


def test_a_wrapper_is_read_with_its_links_clock_and_lanes(decode):
    words = [(0, *words) for words in [(0, 0), *record(2)]]
    waves = vcd(words, ["top.", "top.link."]).replace("a0 clk", "a0 aclk")
    waves = waves.replace("a1 clk $end", "a1 clk $end\n$var wire 2 p lane_polarity $end")
    assert decode(waves)["ok"]
    assert decode(damaged_at(waves, 0, cycle=100))["error"].startswith("cycle 100: top: T1")


def test_a_rule_that_a_link_breaks_is_not_blamed_on_its_wrapper(decode, cycles):
    waves = vcd(cycles, ["top.", "top.link."])
    waves = damaged_at(damaged_at(waves, 0, cycle=100), 1, cycle=100)
    assert list(decode(waves)["links"]) == ["top.link"]


def test_a_scope_with_two_links_is_no_wrapper(decode, cycles):
    assert decode(damaged_at(vcd(cycles, ["top.", "top.a.", "top.b."]), 0, cycle=100))["ok"]


def test_a_bench_that_names_the_wires_from_the_far_end_is_no_wrapper(decode, cycles):
    waves = vcd(cycles, ["top.", "top.link."])
    waves = waves.replace("c0 phy_tx", "d1 phy_tx").replace("d0 phy_rx", "c1 phy_rx")
    assert decode(re.sub(r"(?m)^b\w+ [cd]0\n", "", waves))["ok"]


def wide_vcd(words, pace):
    """Of an end that has `pace` flits in each cycle of `clk`."""
    tx, rx = (Gearbox(8, 16, 16 * pace) for _ in range(2))
    wide = [(0, *both) for a, b in words for both in zip(tx.push(a), rx.push(b), strict=True)]
    return vcd([(1, 0, 0)] * RESET + wide).replace("wire 128", f"wire {128 * pace}")


@pytest.mark.parametrize("pace", [2, 4])
def test_a_wide_end_is_read_on_clk_and_its_cycles_are_flit_times(decode, pace):
    words = record(8, pace)
    report = decode(wide_vcd(words, pace))
    assert report["ok"] and packets(report, "packet") == packets(report, "received") == PACKETS
    for bad in range(100, 100 + pace):
        spoilt = [(tx ^ (cycle == bad), rx) for cycle, (tx, rx) in enumerate(words)]
        found = events(decode(wide_vcd(spoilt, pace)), "violation")[0]
        plain = events(decode(vcd([(1, 0, 0)] * RESET + [(0, *w) for w in spoilt])), "violation")[0]
        assert found["detail"] == plain["detail"]
        assert found["cycle"] - RESET * pace == plain["cycle"] - RESET


@pytest.mark.parametrize(("bits", "stream"), [(160, None), (256, 128), (1024, None)])
def test_other_serdes_words_need_their_clock(decode, cycles, bits, stream):
    text = vcd(cycles).replace("wire 128", f"wire {bits}")
    if stream:
        text = text.replace("$upscope", f"$var wire {stream} e0 s_axis_tdata $end\n$upscope", 1)
    assert "name it with --tx-clk" in decode(text)["error"]


def test_signals_and_lanes_can_be_named(decode):
    waves = vcd([(0, *words) for words in [(0, 0), *record(2)]], names=["ck", "", "out", "in"])
    options = "--clk", "ck", "--phy-tx", "link.out", "--phy-rx", "top.link.in"
    assert packets(decode(waves, *options, "--lanes", "2"), "received") == PACKETS
    assert re.search("T1.* add --lanes", decode(waves, *options)["error"])


@pytest.mark.parametrize(
    ("layout", "options", "cause"),
    [
        ({"names": ["clk", "rst", "", "phy_rx"]}, [], "no signal is called phy_tx"),
        ({"names": ["clk", "rst", "phy_tx", ""]}, [], "no signal top.link.phy_rx"),
        ({"names": ["aclk", "", "phy_tx", "phy_rx"]}, [], "--clk, perhaps as one of top.link.aclk"),
        ({}, ["--phy-rx", "clk"], "top.link.clk has 1 bits, not 128"),
        ({}, ["--clk", "rst"], "top.link.rst never rises"),
        ({}, ["--scope", "other"], "matches nothing; the file has top.link"),
        ({"stems": ["a.x.", "b.x."]}, ["--scope", "x"], "ambiguous; choose from a.x, b.x"),
        ({"stems": ["a.", "b."]}, ["--phy-rx", "a.phy_rx"], "ambiguous; add one --scope of a, b"),
    ],
)
def test_missing_and_ambiguous_signals(decode, cycles, layout, options, cause):
    assert cause in decode(vcd(cycles[:50], **layout), *options)["error"]


def test_a_dump_must_hold_a_reset(decode, cycles):
    assert "begins after top.link began training" in decode(vcd(cycles[-100:]))["error"]
    assert "never leaves reset" in decode(vcd(cycles[:RESET]))["error"]
    report = decode(vcd(cycles[-100:] + cycles))
    assert report["ok"]
    assert packets(report, "packet") == PACKETS
    assert "before this reset" in events(report, "unknown")[0]["detail"]


def inverted(cycles):
    return [(1 - rst, tx, rx) for rst, tx, rx in cycles]


@pytest.mark.parametrize(
    ("name", "options"),
    [
        *((name, []) for name in ("aresetn", "resetn", "rst_n", "rstn", "reset_n")),
        ("S_AXI_ARESETN", ["--rst", "S_AXI_ARESETN"]),
        ("rst", ["--reset-active", "low"]),
    ],
)
def test_an_active_low_reset(decode, cycles, name, options):
    report = decode(vcd(inverted(cycles[:50]), names=["clk", name, "phy_tx", "phy_rx"]), *options)
    assert report["ok"] and report == decode(vcd(cycles[:50]))
    assert report["links"]["top.link"]["cycles"] == 50 - RESET


def test_a_reset_is_active_high_by_option_or_any_other_name(decode, cycles):
    for name, options in ("rst_n", ["--reset-active", "high"]), ("burstn", ["--rst", "burstn"]):
        waves = vcd(cycles[:50], names=["clk", name, "phy_tx", "phy_rx"])
        assert decode(waves, *options)["links"]["top.link"]["cycles"] == 50 - RESET
    waves = vcd(cycles[:50], names=["clk", "", "phy_tx", "phy_rx"])
    assert "name it with --rst" in decode(waves, "--reset-active", "low")["error"]


def test_a_trace_in_which_nothing_was_decoded_never_passes(decode, cycles):
    assert "add --reset-active low" in decode(vcd(inverted(cycles[1:])))["error"]
    assert "nothing was decoded" in decode(vcd([*cycles[:RESET], *[(0, 0, 0)] * 20]))["error"]
    assert "nothing was decoded" in decode(vcd(cycles[:20]))["error"]


def test_the_silence_of_a_retraining_is_not_taken_for_a_reset(decode, cycles):
    a, b, a_rx, b_rx, words = Partner(), Partner(), 0, 0, []
    for cycle in range(len(cycles) + 100):
        if cycle == len(cycles):
            a.retrain()
        b_rx, a_rx = a.step(a_rx), b.step(b_rx)
        words.append((0, b_rx, a_rx))
    retraining = [(0, 0, 0), *words[len(cycles) :]]
    assert "begins after top.link began training" in decode(vcd(retraining))["error"]
    report = decode(vcd(retraining + cycles))
    assert report["ok"] and packets(report, "packet") == PACKETS


def capture(cycles, ticks=1):
    """As a logic analyser writes it: no clock, and only the samples in which something changed."""
    lines = ["$timescale 1ps $end", "$scope module ila $end"]
    for code, name in zip("bcd", list(PORTS)[1:], strict=True):
        lines.append(f"$var reg {PORTS[name]} {code} board/link_0/{name} $end")
    lines += ["$upscope $end", "$enddefinitions $end"]
    for cycle, values in enumerate(cycles):
        if not cycle or values != cycles[cycle - 1]:
            lines.append(f"#{cycle * ticks}")
            lines += [f"b{value:b} {code}" for code, value in zip("bcd", values, strict=True)]
    return "\n".join(lines) + "\n"


def test_a_capture_with_no_clock_has_one_sample_a_cycle(decode, cycles):
    samples = [(1, 0, 0)] * RESET + cycles[RESET:]
    report, clocked = decode(capture(samples), "--scope", "link_0"), decode(vcd(samples))
    assert report["ok"] and packets(report, "received") == PACKETS
    assert report["links"] == {"ila.board/link_0": clocked["links"]["top.link"]}
    assert [e["cycle"] for e in report["events"]] == [e["cycle"] for e in clocked["events"]]
    for waves in capture(samples, ticks=4000), capture(samples) + f"#{10**12}\nb1 c\n":
        assert "has no clk, and is no capture" in decode(waves)["error"]


@pytest.mark.parametrize("form", ["{:.2f}", "{:g}", "{:.17f}"])
def test_times_with_fractions(decode, cycles, form):
    whole = vcd(cycles[:50])
    waves = re.sub(r"#(\d+)", lambda time: "#" + form.format(int(time[1]) / 1000), whole)
    report, expected = decode(waves.replace("100ps", "100ns")), decode(whole)
    assert report["ok"] and report["links"] == expected["links"]
    times = [
        [float(e["time"].removesuffix(" ns")) for e in r["events"]] for r in (report, expected)
    ]
    assert times[0] == pytest.approx(times[1])


def test_x_is_a_fault_only_on_phy_tx_after_reset(decode, cycles):
    before = [(0, 0, "x"), (0, "x", "x")]
    assert "phy_tx is X or Z in cycle 1" in decode(vcd(before))["error"]
    report = decode(vcd([*before, *cycles[:50], (0, cycles[50][1], "1x"), *cycles[51:]]))
    assert report["ok"]
    assert [event["cycle"] for event in events(report, "unknown")] == [52]
    assert "cycle 50: top.link: phy_tx is X" in decode(vcd([*cycles[:50], (0, "x", 0)]))["error"]


@pytest.mark.parametrize("edge", ["", "1a0\n"])  # Icarus may still write that time's changes
def test_a_pause_in_the_dump_breaks_no_rule(decode, capfd, tmp_path, cycles, edge):
    pause = f"#4000\nxa0\n{edge}#4400\n"
    report = decode(re.sub(r"#4000\n.*#4400\n", pause, vcd(cycles), flags=re.S))
    assert report["ok"]
    assert "clk is X" in report["events"][-1]["detail"]
    assert report["unknowns"] == 1
    assert cli.main(["decode", str(tmp_path / "waves")]) == 0
    assert capfd.readouterr().out.endswith("in what could be read; see the 1 unknown event\n")


def test_a_truncated_vcd_is_decoded_as_far_as_it_goes(decode, cycles):
    whole = vcd(cycles)
    for length in (len(whole) - 2, whole.rindex("#") + 2, whole.rindex(" d0") - 9):
        report = decode(whole[:length])
        assert "is truncated" in report["error"]
        assert packets(report, "packet") == PACKETS


@pytest.mark.parametrize(
    "last", ["", "\nUb0", "\n#999999.5", "\n#999999", "\nb101 c0", "\n$comment x $end", " ", "\n "]
)
def test_a_whole_vcd_needs_no_final_newline(decode, cycles, last):
    whole = vcd(cycles[:50])
    report = decode(whole.rstrip() + last)
    assert report["ok"] and report == decode(whole)


@pytest.mark.parametrize("line_end", ["\r", "\r\n"])
def test_other_line_ends(decode, cycles, line_end):
    whole = vcd(cycles[:50])
    report = decode(whole.replace("\n", line_end))
    assert report["ok"] and report == decode(whole)
    assert "waves is truncated" in decode(whole.replace("\n", line_end) + "b10")["error"]


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text.replace("\n", "\r").replace("\r", "\n", 1),
        lambda text: text.replace("$enddefinitions $end\n", "$enddefinitions $end\r"),
        lambda text: text.replace("\n", " "),
        lambda text: "\ufeff" + text,
    ],
    ids=["cr_after_one_lf", "one_cr", "one_line", "byte_order_mark"],
)
def test_other_layouts(decode, cycles, change):
    # Its only reset is at time 0, so that a reader that skips a line is found out.
    whole = vcd([(1, 1, 0), *cycles[RESET:50]]).replace("#0\nb1 b0\n", "#0 b1 b0\n")
    report = decode(change(whole))
    assert report["ok"] and report == decode(whole)


def test_a_name_that_is_not_utf_8(decode, cycles, tmp_path):
    waves = tmp_path / os.fsdecode(b"caf\xe9.vcd")
    waves.write_text(vcd(cycles[:50]))
    assert decode(waves)["ok"]


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda text: "", "not a VCD or FST file"),
        (lambda text: "some text\n", "not a VCD or FST file"),
        (lambda text: b"GHDLwave\n\x10\0\1\1\4\1\0STR\0", "a GHW file, which cannot be read"),
        (lambda text: text[:100], "truncated or damaged"),
        (lambda text: text + "#1\n1a0\n", "time goes backwards"),
        (lambda text: text + "b1?1 c0\n", "truncated or damaged"),
    ],
)
def test_a_bad_file_gets_one_line(decode, cycles, spoil, cause):
    assert cause in decode(spoil(vcd(cycles[:50])))["error"]


def test_no_file(decode, tmp_path):
    assert "No such file" in decode(tmp_path / "missing")["error"]
    assert "not a regular file" in decode(tmp_path)["error"]


FAR = 0x0612_3000_0040


def record_peers(traffic, **far_options):
    """As `cycles`, for a peer that sends `traffic` and loses a bit of its first payload."""
    a, b = Peer(), Peer(**far_options)
    ab, ba = Channel(Wiring(delay=10)), Channel(Wiring(delay=10))
    traffic(a)
    words, a_rx, b_rx = [(1, 0, 0)] * RESET, 0, 0
    while not a.idle:
        if a._sender.inside_packet and not ab.bit_errors:
            ab.flip(1)
        a_tx = a.step(a_rx)
        a_rx, b_rx = ba.step(b.step(b_rx)), ab.step(a_tx)
        words.append((0, a_tx, a_rx))
    return words


@pytest.fixture(scope="module")
def transactions():
    def traffic(peer):
        peer.write(FAR, b"abc", source=5)
        peer.read(FAR, 32)
        peer.atomic(FAR, Operation.XOR, 1)

    return record_peers(traffic)


def test_packets_are_listed_as_transactions(decode, capfd, tmp_path, transactions):
    report = decode(vcd(transactions), "--transactions")
    assert report["ok"]

    def listed(kind):
        found = (event["transaction"] for event in events(report, kind))
        return [transaction for transaction in found if transaction["kind"] != "CREDIT"]

    write, read, atomic = listed("packet")
    assert write == {
        **{"kind": "WRITE", "address": "0x061230000040", "length": 4, "source": 5, "tag": 0},
        **{"status": "OKAY", "chained": False, "ae": True, "be": True},
        "credits": write["credits"],
    }
    assert (read["address"], read["length"], read["ae"]) == ("0x061230000040", 32, False)
    assert atomic["operation"] == "XOR"
    assert listed("replay")[1:] == [read, atomic]
    assert [(r["tag"], r["length"]) for r in listed("received")] == [(0, 0), (1, 32), (2, 16)]
    assert sum(e["transaction"]["credits"]["request"] for e in events(report, "packet")) == 256

    assert cli.main(["decode", str(tmp_path / "waves"), "--transactions"]) == 0
    line = "WRITE 0x061230000040, length 4, source 5, tag 0, OKAY, AE, BE, credits "
    assert line in capfd.readouterr().out
    assert "transaction" not in json.dumps(decode(vcd(transactions))["events"])


def test_busy_is_shown(decode):
    waves = vcd(record_peers(lambda a: a.write(0, bytes(1024)), access_cycles=200))
    report = decode(waves, "--transactions")
    credits = [e for e in events(report, "received") if e["transaction"]["kind"] == "CREDIT"]
    shown = {(event["transaction"]["busy"], ", busy, " in event["detail"]) for event in credits}
    assert report["ok"] and shown == {(False, False), (True, True)}


def test_transaction_rules_are_checked_only_on_request(decode):
    waves = vcd(record_peers(lambda a: a.send_raw(encode(Request(Kind.READ, 0xF0, beats=2)))))
    assert decode(waves)["ok"]
    report = decode(waves, "--transactions")
    assert "top.link: P4: expected no request to cross" in report["error"]
    assert any("malformed" in event["transaction"] for event in events(report, "packet"))


def test_the_links_of_a_gang_share_its_clock_and_reset(decode, transactions):
    stems = [f"gang.link{index}_" for index in (0, 1, 11)]
    waves = vcd(transactions, stems).replace("link0_clk", "clk").replace("link0_rst", "rst")
    waves = re.sub(r"link\d+_(clk|rst)", r"other_\g<0>", waves)
    report = decode(waves, "--transactions")
    assert report["ok"]
    assert sorted(report["links"]) == ["gang.link0", "gang.link1", "gang.link11"]
    for options in (["--scope", "link1"], ["--phy-tx", "link1_phy_tx"]):
        links = decode(waves, "--transactions", *options)["links"]
        assert links == {"gang.link1": report["links"]["gang.link0"]}
