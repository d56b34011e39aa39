"""How long the simulators and the commands take. These need an idle machine."""

import os
import random
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import chdir
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from nvbrick import LinkConfig
from nvbrick_model import Channel, Monitor, Packet, Partner, Wiring
from nvbrick_tools.eda.toolchain import ICARUS, VERILATOR, find

from .command import NVBRICK, Run, host, nvbrick
from .pages import ROOT, Row, table
from .rates import library_of, loaded_pair

WIRING = Wiring(delay=8, skew=(3, 43, 5, 9, 40, 31, 20, 30), reverse=True, invert=0xA5)
BATCH_CYCLES = 2_000_000
MODEL_CYCLES = 60_000
DECODED_CYCLES = 80_000
STARTS = 11
WIDTHS = 128, 256, 512
RELEASE = "29b82ab"


def _host_and_simulators() -> str:
    icarus = find(ICARUS).version.replace("_", ".")
    return host(f"Icarus {icarus}", f"Verilator {find(VERILATOR).version}")


def _send(size: int, simulator: str, *link: object, **variables: str) -> Run:
    with TemporaryDirectory() as scratch:
        file = Path(scratch, "in")
        with file.open("wb") as writer:
            rng = random.Random(1)
            writer.writelines(rng.randbytes(1000) for _ in range(size // 1000))
        options = "-o", os.devnull, "--seed", 1, "--simulator", simulator, *link
        return nvbrick("send", file, *options, **variables)


def _busy_partners(cycles: int) -> Iterator[tuple[int, int, int, int]]:
    """The words on the ports of two golden partners, as `Monitor.step` takes them."""
    rng = random.Random(1)
    a, b, ab, ba = Partner(), Partner(), Channel(WIRING), Channel(WIRING)
    for end in (a, b):
        for _ in range(cycles // 17):
            end.send(Packet.random(rng, 17))
    a_rx = b_rx = 0
    for _ in range(cycles):
        a_tx, b_tx = a.step(a_rx), b.step(b_rx)
        a_rx, b_rx = ba.step(b_tx), ab.step(a_tx)
        yield a_tx, a_rx, b_tx, b_rx


def _send_rate(simulator: str, size: int, width: int) -> int:
    link = "--data-width", width
    _send(0, simulator, *link)
    # The difference between two runs leaves out start-up and training.
    short, long = _send(0, simulator, *link), _send(size, simulator, *link)
    rate = (long.found["cycles"] - short.found["cycles"]) / (long.seconds - short.seconds)
    return int(round(rate, -1))


def _batch_rate(width: int) -> int:
    config = LinkConfig(data_width=width)
    pair = loaded_pair(library_of(config), WIRING, [16 if config.frames else 17])
    began = time.perf_counter()
    pair.run(BATCH_CYCLES)
    return int(round(BATCH_CYCLES / (time.perf_counter() - began), -3))


def _simulator_rows() -> Iterator[Row]:
    for simulator, size in (("icarus", 100_000), ("verilator", 1_000_000)):
        rates = (_send_rate(simulator, size, width) for width in WIDTHS)
        yield f"`send` on {simulator.title()}, with the monitor", *rates
    yield "batch engine", *map(_batch_rate, WIDTHS)

    monitor, began = Monitor(), time.perf_counter()
    for words in _busy_partners(MODEL_CYCLES):
        monitor.step(*words)
    rate = MODEL_CYCLES / (time.perf_counter() - began)
    yield "the model alone: two partners and the monitor", int(round(rate, -2)), "", ""


def simulators() -> str:
    rates = table(
        ("Flit times a second", *(f"{width} bits" for width in WIDTHS)), _simulator_rows()
    )
    return f"{rates}\n\n{_host_and_simulators()}"


def _release() -> dict[str, str]:
    """The variables with which `nvbrick` is the release."""
    folder = ROOT / "build/release"
    if not (folder / "filelock").exists():
        folder.mkdir(parents=True, exist_ok=True)
        archive = subprocess.check_output(["git", "archive", RELEASE], cwd=ROOT)
        subprocess.run(["tar", "-x"], input=archive, cwd=folder, check=True)
        # Only the release needs this.
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--target", str(folder)]
        subprocess.run([*pip, "filelock"], check=True)
    paths = (str(folder / name) for name in ("hdl", "sim", "cocotb_tests", ""))
    return {"PYTHONPATH": os.pathsep.join(paths), "NVBRICK_CACHE": str(folder / "cache")}


def send() -> str:
    release = _release()

    def row(simulator: str, size: int) -> Row:
        _send(0, simulator, **release), _send(0, simulator)
        old, new = _send(size, simulator, **release), _send(size, simulator)
        times = f"{old.seconds:.1f}", f"{new.seconds:.1f}", f"{old.seconds / new.seconds:.1f}"
        return simulator.title(), size, *times, new.mebibytes

    sizes = {"icarus": (10_000, 100_000, 300_000), "verilator": (10_000, 1_000_000, 4_000_000)}
    rows = [row(simulator, size) for simulator in sizes for size in sizes[simulator]]
    heading = "Simulator", "Bytes", "Release, seconds", "Now, seconds", "Times as fast", "MiB"
    return f"{table(heading, rows)}\n\n{_host_and_simulators()}"


def commands() -> str:
    """With a cache of its own, which holds the simulators and nothing else at first."""
    fetch = "from nvbrick_tools.eda.toolchain import *; find(ICARUS); find(VERILATOR)"
    with TemporaryDirectory() as scratch, chdir(scratch):
        cache = {"NVBRICK_CACHE": f"{scratch}/cache"}
        subprocess.run([sys.executable, "-c", fetch], env=os.environ | cache, check=True)

        def row(command: str, *larger: str) -> Iterator[Row]:
            def seconds(more: str = "") -> str:
                return f"{nvbrick(*command.split(), *more.split(), **cache).seconds:.1f}"

            yield f"`{command}`", seconds(), seconds()
            yield from ((f"the same with `{more}`", "", seconds(more)) for more in larger)

        check = "check link.v --top nvbrick_link --seed 1"
        rows = [
            *row("verilog -o link.v"),
            *row("verilog --top endpoint --window all -o endpoint.v"),
            *row(f"{check} --test traffic"),
            (f"`{check}`", "", f"{nvbrick(*check.split(), **cache).seconds:.1f}"),
            *row(f"{check} --simulator verilator --test traffic", "--test *"),
            *row(
                "check endpoint.v --top nvbrick_endpoint --simulator verilator --test traffic",
                "--test *",
            ),
            *row("soak --ber 1e-5 --cycles 1e5", "--cycles 1e7"),
            *row("system dgx1 --workload copy --size 64KiB", "--size 16MiB"),
        ]
    return (
        f"{table(('Command', 'Cold, seconds', 'Warm, seconds'), rows)}\n\n{_host_and_simulators()}"
    )


def decode(cycles: int = DECODED_CYCLES) -> str:
    heading = "Busy cycles", "VCD, MB", "Processor seconds", "Largest process, MiB"
    return f"{table(heading, map(_decode, (cycles // 20, cycles)))}\n\n{host()}"


def _decode(cycles: int) -> Row:
    with TemporaryDirectory() as scratch:
        file = Path(scratch, "link.vcd")
        with file.open("w") as vcd:
            vcd.write("$timescale 1ns $end\n$scope module link $end\n$var wire 1 c clk $end\n")
            vcd.write("$var wire 128 t phy_tx $end\n$var wire 128 r phy_rx $end\n")
            vcd.write("$upscope $end\n$enddefinitions $end\n")
            for cycle, (tx, rx, _, _) in enumerate(_busy_partners(cycles)):
                vcd.write(f"#{4 * cycle}\n0c\nb{tx:b} t\nb{rx:b} r\n#{4 * cycle + 2}\n1c\n")
        run, megabytes = nvbrick("decode", file), round(file.stat().st_size / 1e6)
    return cycles, megabytes, f"{run.processor_seconds:.1f}", run.mebibytes


def startup() -> str:
    def seconds(command: str) -> float:
        began = time.perf_counter()
        subprocess.run([NVBRICK, *command.split()], stdout=subprocess.DEVNULL, check=True)
        return time.perf_counter() - began

    def row(command: str) -> Row:
        return f"`nvbrick {command}`", f"{median(seconds(command) for _ in range(STARTS)):.2f}"

    commands = "--version", "check --help", "registers", "topology dgx1"
    return f"{table(('Command', 'Seconds'), map(row, commands))}\n\n{host()}"
