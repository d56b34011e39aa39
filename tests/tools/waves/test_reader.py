"""Any file gives a result or a one-line error. The `decode` fixture checks that for each."""

import re

import pytest

from nvbrick_model import Partner
from nvbrick_tools.eda.toolchain import ICARUS, find
from nvbrick_tools.waves import reader
from nvbrick_tools.waves.vcd_text import is_cut_short

BENCH = """
module top;
  reg clk = 0, rst = 1;
  reg [127:0] words [0:39], phy_tx = 0, phy_rx;
  real cycle = 0;
  always #2 clk = !clk;
  always @(posedge clk) begin
    rst <= 0; phy_tx <= words[$rtoi(cycle)]; phy_rx <= phy_tx; cycle <= cycle + 1;
  end
  initial begin $readmemh("words", words); $dumpfile(`FILE); $dumpvars; #160 $finish; end
endmodule
"""
RUST = re.compile(r"panic|assertion|unwrap|out of bounds|not yet implemented|\.rs\b|no entry found")
TOKENS = [
    b"",
    b"0",
    b"x",
    b"#1.5",
    b"#" + b"9" * 30,
    b"999999999",
    b"real",
    b"r1.5",
    b"$end",
    b"\r",
]
TRIALS = 25


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    folder, partner, icarus = tmp_path_factory.mktemp("samples"), Partner(), find(ICARUS)
    (folder / "words").write_text("".join(f"{partner.step(0):x}\n" for _ in range(40)))
    (folder / "bench.v").write_text(BENCH)
    for kind in "vcd", "fst":
        icarus.run(["iverilog", f'-DFILE="w.{kind}"', "bench.v"], folder)
        icarus.run(["vvp", "a.out", f"-{kind}"], folder)
    return {kind: (folder / f"w.{kind}").read_bytes() for kind in ("vcd", "fst")}


@pytest.fixture
def verdict(decode, monkeypatch):
    """The error, or None for a pass, which must rest on something that was decoded."""
    monkeypatch.setattr(reader, "PATIENCE_SECONDS", 0.5)

    def run(content):
        report = decode(content)
        if report["ok"]:
            assert any(event["kind"] == "training" for event in report["events"])
            return None
        assert not RUST.search(report["error"])
        return report["error"]

    return run


def change_bytes(content, rng):
    place = rng.randrange(len(content))
    new = rng.choice([b"", b"\0", b"\xff", rng.randbytes(1), rng.randbytes(8)])
    return content[:place] + new + content[place + rng.choice([len(new), 0, 20, len(content)]) :]


def change_word(content, rng):
    words = re.split(rb"(\s+)", content)
    # Half of the changes fall in the header.
    place = rng.randrange(0, rng.choice([words.index(b"$enddefinitions"), len(words)]), 2)
    words[place] = rng.choice([*TOKENS, *rng.choices(words, k=len(TOKENS))])
    return b"".join(words)


def random_tail(content, rng):
    return content[: rng.choice([0, 1, 9, 330])] + rng.randbytes(rng.randrange(300))


@pytest.mark.parametrize(
    ("kind", "changes"),
    [
        ("vcd", [change_word]),
        ("vcd", [change_bytes, change_bytes, random_tail]),
        ("fst", [change_bytes, change_bytes, random_tail]),
    ],
    ids=["vcd_words", "vcd_bytes", "fst_bytes"],
)
def test_any_file_gives_a_result_or_one_line(verdict, samples, rng, kind, changes):
    assert verdict(samples[kind]) is None
    errors = [verdict(rng.choice(changes)(samples[kind], rng)) for _ in range(TRIALS)]
    assert any(errors)


def test_files_that_make_the_library_panic_abort_or_loop(verdict, samples):
    vcd, fst = samples["vcd"], samples["fst"]
    # An FST is a series of blocks, each a type and a 64-bit length. The first has 330 bytes.
    block = 330
    end = block + 1 + int.from_bytes(fst[block + 1 : block + 9])
    panics = vcd.replace(b"\nb0 ", b"\nb? ", 1)
    aborts = fst[: end - 8] + (1 << 56).to_bytes(8) + fst[end:]
    loops = fst[: block + 1] + (-1).to_bytes(8, signed=True) + fst[block + 9 :]
    for content in panics, aborts, loops:
        assert re.search("is (truncated or damaged|not a VCD or FST file)$", verdict(content))


@pytest.mark.parametrize(
    ("end", "cut"), [("b10 r# b1", True), ("b10 b1", False), ("b10 r# b11 b1", False)]
)
def test_a_cut_is_seen_among_codes_that_look_like_values(tmp_path, end, cut):
    header = "$var wire 2 r# x $end $var wire 2 b1 y $end $enddefinitions $end"
    (tmp_path / "w.vcd").write_text(f"{header}\n#0\n{end}")
    assert is_cut_short(tmp_path / "w.vcd") == cut
