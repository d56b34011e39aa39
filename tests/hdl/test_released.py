"""Today's modules, cabled to those of the release, which is exported from the git history."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from nvbrick_model import Wiring
from nvbrick_tools import cli
from nvbrick_tools.batch import Bench, Burst, Library, Machine, Pair
from nvbrick_tools.batch.endpoints import Side

RELEASE = "29b82ab"
pytestmark = pytest.mark.long


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    folder = tmp_path_factory.mktemp("release")
    command = ["git", "archive", RELEASE, "hdl"]
    archive = subprocess.check_output(command, cwd=Path(__file__).parents[2])
    subprocess.run(["tar", "-x"], input=archive, cwd=folder, check=True)

    def verilog(top):
        program = f"from nvbrick.verilog import *; print({top}_verilog(), end='')"
        environment = os.environ | {"PYTHONPATH": str(folder / "hdl")}
        text = subprocess.check_output([sys.executable, "-c", program], env=environment, text=True)
        assert "identity" not in text
        return text

    return verilog


def test_a_released_link_passes_the_check(released, tmp_path, seed, capsys):
    (tmp_path / "link.v").write_text(released("link"))
    options = ["--top", "nvbrick_link", "--simulator", "verilator", "--seed", str(seed)]
    assert cli.main(["check", str(tmp_path / "link.v"), *options]) == 0
    skipped = re.findall(
        r"(?m)^skipped +(\S+) +needs a design that sets identify", capsys.readouterr().out
    )
    assert {"stranger", "tag_idles"} <= set(skipped)


def test_links_trade_packets_through_errors_outages_and_resets(released, library, seed, rng):
    old = Library(released("link"), "nvbrick_link")
    pair = Pair(library(), seed, Wiring(delay=32), far_library=old)
    for end, cable in zip(pair.ends, pair.cables, strict=True):
        end.offer(range(1, 19))
        cable.ber = 3e-5
    for _ in range(20):
        pair.run(8000)
        (cable := rng.choice(pair.cables)).cut()
        pair.run(rng.choice([10, 5000]))
        cable.restore()
    pair.drain()
    assert pair.a.epochs_begun == pair.b.epochs_begun == 1
    for end in pair.ends:
        pair.pulse("abandon", end)
        pair.run(6000)
        pair.drain()
    assert pair.a.ports["peer_resets"] == pair.b.ports["peer_resets"] == 1


@pytest.mark.parametrize("gap", [0, 3000])
def test_an_end_of_the_other_kind_is_a_stranger(released, library, seed, gap):
    bench = Bench(seed)
    old = Library(released("link"), "nvbrick_link")
    ends = [bench.add_end(kind) for kind in (library(), library(), old, old)]
    cables = [bench.connect(ends[n ^ 1], ends[n], Wiring(delay=20)) for n in range(4)]
    bench.pulse("rst", *ends)
    for end in ends:
        end.offer([1, 18])
    bench.run(2000)
    for cable in cables:
        cable.cut()
    bench.run(gap)
    for n, cable in enumerate(cables):
        bench.move(cable, ends[3 - n])
        cable.restore()
    bench.run(10_000)
    bench.drain()
    assert [end.ports["peer_resets"] for end in ends] == [1] * 4


def test_endpoints_serve_each_other_across_epochs(released, endpoint_text, seed, rng):
    machine = Machine(seed)
    texts = endpoint_text(), released("endpoint")
    sides = [Side(machine, Library(text, "nvbrick_endpoint"), 1) for text in texts]
    machine.join(sides[0].chip, "", sides[1].chip, "", Wiring(delay=32))
    machine.pulse("rst", *machine.chips)
    for count in range(1, 9):
        machine.run(6000)
        data, reads = rng.randbytes(4096), []
        for side in sides:
            side.targets[0].latency = rng.choice([1, 3000])
            (write,) = side.managers[0].write(4096, data)
            reads.append(side.managers[0].submit(Burst.of(4096, 256, after=write.job)))
            side.managers[0].submit(Burst.of(0, 1, bytes([1] * 16), [1], size=2, atop=32, id=1))
        machine.finish(50_000)
        assert all((read.job.status, read.lanes) == (0, data) for read in reads)
        assert [side.memory.read(0, 1)[0] for side in sides] == [count] * 2

        for manager in machine.managers:
            manager.write(8192, bytes(32 << 10))
        machine.run(rng.randrange(1000))
        machine.pulse("abandon", sides[count % 2].chip)
        machine.finish(50_000)
    assert not any(side.chip["malformed_packets"] or side.chip["timeouts"] for side in sides)
