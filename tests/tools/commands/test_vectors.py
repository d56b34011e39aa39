import hashlib
import json
from pathlib import Path

import pytest
from crccheck.crc import Crc

from nvbrick_model import Monitor
from nvbrick_model.vectors import known_answers
from nvbrick_tools.eda.toolchain import ICARUS, find

# By format and protocol version, the file up to each key. Never change an entry: add a key after
# the last one, or take a new version.
SHA256 = {
    (1, 1): {
        "exchange": "9897b478bdcd3bdc5ae6b8be33a1a0a0fe13cc4a050445c32de63e8ebc6da3d4",
        "tagged": "94deca481b02903fa307ccfec5148aa492055e5e1469f3cad5d3650302926dd7",
        "transactions": "859709d10bd316e1165f984ca2a7c5d897219a5fb40e11bb616f14232402988e",
    }
}
# What `identify` changes in a frame's words: bits 3:2 of m3, which is symbol 4 of every row.
IDENTIFY = [0, 0, 0, 0, int("000c" * 8, 16), 0, 0, 0] * 4


@pytest.fixture(scope="module")
def vectors():
    return json.loads(json.dumps(known_answers()))


def numbers(texts):
    return [int(text, 16) for text in texts]


def sent(exchange, end, more_frames=0):
    return [
        word
        for step in exchange[end]["steps"]
        for word in numbers(step["words"])
        * (step["repeat"] + more_frames * step["what"].startswith("frames"))
    ]


def damaged(words, exchange, to):
    words = list(words)
    for error in exchange["errors"]:
        if error["to"] == to:  # from the end, since training may have been made longer
            words[error["cycle"] - exchange["cycles"]] ^= int(error["mask"], 16)
    return words


def test_the_file_is_pinned(nvbrick, tmp_path):
    report = json.loads(nvbrick("vectors", "-o", "v.json", "--json").stdout)
    content = (tmp_path / "v.json").read_bytes()
    versions = report["format_version"], report["protocol_version"]
    *earlier, last = SHA256[versions].values()
    assert hashlib.sha256(content).hexdigest() == last
    later_keys = list(SHA256[versions])[1:]
    for digest, next_key in zip(earlier, later_keys, strict=True):
        head, _ = content.split(f',\n "{next_key}":'.encode())
        assert hashlib.sha256(head + b"\n}\n").hexdigest() == digest
    assert nvbrick("vectors").stdout == content.decode()


def test_the_values_that_the_protocol_quotes(vectors):
    assert vectors["crc"][0] == {"bytes": b"123456789".hex(), "crc": "039d435"}
    assert vectors["codewords"][0]["flits"] == ["74a74e00000000000000000000000000"]
    assert vectors["keystream"][0]["flits"][:2] == [
        "8eafdd05a855192e80bd821eda3c96e1",
        "3bb8737f8780f9c7f125589c6fbd1352",
    ]
    assert vectors["striping"][0]["flits"][0] == "a" * 32
    assert vectors["striping"][0]["words"][0] == "ffff0000" * 4
    assert vectors["training"][0]["words"][0] == "18dd" * 8


def test_another_crc_library_agrees(vectors):
    crc = Crc(25, 0x172313B, 0x1FFFFFF, reflect_input=True, reflect_output=True)
    assert [
        crc.calc(bytes.fromhex(case["bytes"]), 0x1FFFFFF) for case in vectors["crc"]
    ] == numbers(case["crc"] for case in vectors["crc"])
    for case in vectors["codewords"]:
        octets = b"".join(flit.to_bytes(16, "little") for flit in numbers(case["flits"]))
        assert crc.calc(octets, 0x1FFFFFF) == 0


def test_the_tagged_cases_are_laid_out_as_the_protocol_says(vectors):
    crc = Crc(25, 0x172313B, 0x1FFFFFF, reflect_input=True, reflect_output=True)
    for case in vectors["tagged"]["codewords"]:
        *payload, header = numbers(case["flits"])
        tag = int(case["tag"], 16)
        if "echo" in case:
            echo = 1 << 80 | int(case["echo"], 16) << 32 if case["echo"] else 0
            assert header % (1 << 88) == 0x34680D71 << 48 | echo | tag
        else:
            header ^= tag % (1 << 16) << 103
        assert crc.calc(b"".join(f.to_bytes(16, "little") for f in (*payload, header))) == 0
    plain, asking = (numbers(v["training"][0]["words"]) for v in (vectors, vectors["tagged"]))
    changes = [word ^ other for word, other in zip(plain, asking, strict=True)]
    assert changes == IDENTIFY


def test_the_monitor_accepts_the_exchange(vectors):
    exchange = vectors["exchange"]
    a, b = sent(exchange, "a"), sent(exchange, "b")
    assert len(a) == exchange["cycles"]
    events = []
    monitor = Monitor(exchange["lanes"], on_event=events.append)
    for words in zip(a, damaged(b, exchange, "a"), b, damaged(a, exchange, "b"), strict=True):
        monitor.step(*words)
    monitor.check()
    assert (monitor.b.framing_losses, monitor.a.replayed_packets) == (1, 2)
    for sender, receiver in ("ab", "ba"):
        received = [e.packet.beats for e in events if (e.end, e.kind) == (receiver, "received")]
        assert received == [tuple(numbers(beats)) for beats in exchange[sender]["packets"]]


@pytest.mark.parametrize(("sender", "receiver", "errors"), [("a", "b", 1), ("b", "a", 0)])
def test_the_hardware_agrees(vectors, verilog, tmp_path, sender, receiver, errors):
    exchange = vectors["exchange"]
    # An end waits for as long as it hears frames, so more of them make its timing irrelevant.
    # Too many would look like a cable that is too long (T12).
    words = damaged(sent(exchange, sender, more_frames=8), exchange, receiver)
    (tmp_path / "words.hex").write_text("".join(f"{word:x}\n" for word in words))
    (tmp_path / "link.v").write_text(verilog())
    icarus = find(ICARUS)
    bench = Path(__file__).with_name("vector_bench.v")
    icarus.run(["iverilog", f"-DWORDS={len(words)}", "-o", "bench.vvp", bench, "link.v"], tmp_path)
    lines = [line.split() for line in icarus.run(["vvp", "bench.vvp"], tmp_path).splitlines()]

    def printed(what):
        return [line[1] for line in lines if line[0] == what]

    assert printed("beat") == [beat for beats in exchange[sender]["packets"] for beat in beats]
    assert printed("errors") == [str(errors)]
    # Its own words match too, for as long as it has no choice in them.
    own_words = " ".join(printed("tx"))
    reset, *frames, start = exchange[receiver]["steps"][:5]
    for step in (reset, start):
        assert " ".join(step["words"][:32]) in own_words, step["what"]
    # It sets `identify`, which the script's ends do not.
    for step in frames:
        words = zip(numbers(step["words"]), IDENTIFY, strict=True)
        assert " ".join(f"{word ^ bit:032x}" for word, bit in words) in own_words, step["what"]
