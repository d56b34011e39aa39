"""Any file gives a machine that the rest of the tool can use, or an error of one line."""

import json
import re
from collections import Counter

import pytest

from nvbrick_tools.errors import ToolError
from nvbrick_tools.topology import Routes, load, write_toml
from nvbrick_tools.topology.report import describe, fields
from nvbrick_tools.topology.toml_file import read_toml

CASES = 250
DUMP = """GPU 0: NVIDIA H100
\tGPU0\tGPU1\tGPU2\tNIC0\tCPU Affinity\tNUMA Affinity
GPU0\t X \tNV18\tNV18\tPIX\t0-7,16-23\t0
GPU1\tNV18\t X \tNV18\tNODE\t0-7,16-23\t0
GPU2\tNV17\tNV17\t X \tSYS\t8-15\t1
NIC0\tPIX\tNODE\tSYS\t X
"""
TOML = """format = 1
name = "mine"
generation = 3
gpus = 3
cpus = 1
switches = 2
notes = ["a note"]
links = [{a = "gpu0..2", b = "sw0..1", count = 2}, {a = "sw0", b = "sw1"}, {a = 0, b = "cpu0"}]
[pcie]
gb_s = 16.0
cpu_link = "UPI"
places = ["cpu0/pcie0", "cpu0/pcie0", "cpu1"]
"""
ODD = ["", "\n", "\r", "\t", "\0", "\x1b[", "\u2028", "\u0663", "\xb2", "\xdf", "9" * 5000, "-1"]
SMI_PARTS = "X NV0 NV1 NV18 NV9999 SYS PXB OK GPU0 GPU1 GPU3 NIC1 N/A 0-7 GB200"
TOML_PARTS = "= [ ] { } , [pcie] [[links]] links gpus a"
SHORT_VALUES = """0 1 2 128 129 1.5 nan inf true [] {} [[]] [1] {a=1} 1979-05-27 07:32:00 "" "sw1"
"0..0" "gpu0.." ".." "\\n" "\\u0000" "cpu0/pcie0/pcie0" "0..\u0663" "0..\xb2"
"""
HUGE_VALUES = ["0x" + "f" * 5000, "[" * 2000 + "]" * 2000, "{" + ".".join("a" * 1500) + " = 1}"]
DUMP_WORDS = [*ODD, *SMI_PARTS.split()]
TOML_VALUES = [*SHORT_VALUES.split(), *HUGE_VALUES]
TOML_WORDS = [*ODD, *TOML_VALUES, *TOML_PARTS.split()]


def mutated(rng, text, words):
    parts = re.findall(r"\w+|\W", text)
    for _ in range(rng.choice((1, 1, 2, 5))):
        at, other = rng.randrange(len(parts)), rng.randrange(len(parts))
        span = parts[at : at + rng.choice((1, 1, 10))]
        parts[at : at + len(span)] = rng.choice(
            [[""], [rng.choice(words)], [*span, rng.choice(words)], span * 2, [parts[other]]]
        )
    return "".join(parts).encode()


def mutated_dump(rng):
    return mutated(rng, DUMP, DUMP_WORDS)


def mutated_toml(rng):
    return mutated(rng, TOML, TOML_WORDS)


def toml_with_another_value(rng):
    value = rng.choice(list(re.finditer(r'(?<== )[0-9.]+|"[^"]*"|(?<== )\[.*', TOML)))
    return (TOML[: value.start()] + rng.choice(TOML_VALUES) + TOML[value.end() :]).encode()


def random_matrix(rng):
    """Mostly well formed, so that it reaches the guesses."""
    gpus = range(rng.choice((1, 2, 2, 3, 4, 9)))
    labels = rng.sample(["SYS", "PIX", "PXB", "PHB", *(f"NV{n}" for n in range(1, 20))], 2)
    own = [rng.choice(labels) for _ in gpus]
    pairs = {frozenset((a, b)): rng.choice(labels) for a in gpus for b in gpus}
    cell = rng.choice([lambda a, _: own[a], lambda *pair: pairs[frozenset(pair)]])
    lines = [rng.choice(("", "P100", "V100 A40", "H800", "GB200")), *(f"GPU{n}" for n in gpus)]
    lines += [f"GPU{a} " + " ".join("X" if a == b else cell(a, b) for b in gpus) for a in gpus]
    return "\n".join(lines).encode()


def noise(rng):
    words = rng.choices(rng.choice((DUMP_WORDS, TOML_WORDS)), k=rng.randrange(40))
    return rng.choice((" ".join(words).encode(), rng.randbytes(rng.randrange(60))))


@pytest.mark.parametrize(
    "make", [mutated_dump, random_matrix, mutated_toml, toml_with_another_value, noise]
)
def test_any_file_gives_a_machine_or_one_line(make, rng, tmp_path):
    file, seen = tmp_path / "mine", Counter()
    for _ in range(CASES):
        file.write_bytes(data := make(rng))
        options = rng.choice([{}, {}, {}, {"switched": True}, {"switched": False}])
        try:
            machine = load(file, generation=rng.choice((None, None, None, 1, 2, 5)), **options)
            routes = Routes(machine)
        except ToolError as error:
            assert str(error).isprintable() and len(str(error)) < 500, data
            seen["refused"] += 1
        else:
            assert describe(routes) and json.dumps(fields(machine), allow_nan=False), data
            assert read_toml(write_toml(machine), "") == machine, data
            seen["read"] += 1
    assert seen["refused"] and (seen["read"] or make is noise)
