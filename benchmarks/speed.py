"""How long the simulators and the commands take. These need an idle machine."""

import os
import random
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from nvbrick_model import Channel, Monitor, Packet, Partner, Wiring
from nvbrick_tools.eda.toolchain import ICARUS, VERILATOR, find

from .command import NVBRICK, Run, host, nvbrick
from .pages import Row, table
from .rates import link_library, loaded_pair

WIRING = Wiring(delay=8, skew=(3, 43, 5, 9, 40, 31, 20, 30), reverse=True, invert=0xA5)
BATCH_CYCLES = 2_000_000
MODEL_CYCLES = 60_000
DECODED_CYCLES = 80_000
STARTS = 11


def _host_and_simulators() -> str:
    icarus = find(ICARUS).version.replace("_", ".")
    return host(f"Icarus {icarus}", f"Verilator {find(VERILATOR).version}")


def _send(size: int, simulator: str) -> Run:
    with TemporaryDirectory() as scratch:
        file = Path(scratch, "in")
        with file.open("wb") as writer:
            rng = random.Random(1)
            writer.writelines(rng.randbytes(1000) for _ in range(size // 1000))
        return nvbrick("send", file, "-o", os.devnull, "--seed", 1, "--simulator", simulator)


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


def _simulator_rows() -> Iterator[Row]:
    for simulator, size in (("icarus", 100_000), ("verilator", 1_000_000)):
        _send(0, simulator)
        # The difference between two runs leaves out start-up and training.
        short, long = _send(0, simulator), _send(size, simulator)
        rate = (long.found["cycles"] - short.found["cycles"]) / (long.seconds - short.seconds)
        yield f"cocotb on {simulator.title()}, with the monitor", int(round(rate, -1))

    pair = loaded_pair(link_library(), WIRING, [17])
    began = time.perf_counter()
    pair.run(BATCH_CYCLES)
    yield "batch engine", int(round(BATCH_CYCLES / (time.perf_counter() - began), -3))

    monitor, began = Monitor(), time.perf_counter()
    for words in _busy_partners(MODEL_CYCLES):
        monitor.step(*words)
    rate = MODEL_CYCLES / (time.perf_counter() - began)
    yield "the model alone: two partners and the monitor", int(round(rate, -2))


def simulators() -> str:
    rates = table(("Simulator", "Cycles a second"), _simulator_rows())
    return f"{rates}\n\n{_host_and_simulators()}"


def send() -> str:
    _send(0, "verilator")
    runs = {f"{size} MB": _send(size * 1_000_000, "verilator") for size in (1, 10)}
    rows = [(size, f"{run.seconds:.1f}", run.mebibytes) for size, run in runs.items()]
    return f"{table(('File', 'Seconds', 'Largest process, MiB'), rows)}\n\n{host()}"


def check() -> str:
    with TemporaryDirectory() as scratch:
        file = Path(scratch, "link.v")
        nvbrick("verilog", "-o", file)

        def row(simulator: str) -> Row:
            command = "check", file, "--top", "nvbrick_link", "--simulator", simulator, "--seed", 1
            nvbrick(*command, "--test", "traffic")  # builds the design
            return simulator.title(), round(nvbrick(*command).seconds)

        times = table(("Simulator", "Seconds"), map(row, ("icarus", "verilator")))
    return f"{times}\n\n{_host_and_simulators()}"


def decode(cycles: int = DECODED_CYCLES) -> str:
    with TemporaryDirectory() as scratch:
        file = Path(scratch, "link.vcd")
        with file.open("w") as vcd:
            vcd.write("$timescale 1ns $end\n$scope module link $end\n$var wire 1 c clk $end\n")
            vcd.write("$var wire 128 t phy_tx $end\n$var wire 128 r phy_rx $end\n")
            vcd.write("$upscope $end\n$enddefinitions $end\n")
            for cycle, (tx, rx, _, _) in enumerate(_busy_partners(cycles)):
                vcd.write(f"#{4 * cycle}\n0c\nb{tx:b} t\nb{rx:b} r\n#{4 * cycle + 2}\n1c\n")
        run, megabytes = nvbrick("decode", file), round(file.stat().st_size / 1e6)
    heading = "Busy cycles", "VCD, MB", "Processor seconds", "Largest process, MiB"
    row = cycles, megabytes, f"{run.processor_seconds:.1f}", run.mebibytes
    return f"{table(heading, [row])}\n\n{host()}"


def startup() -> str:
    def seconds(command: str) -> float:
        began = time.perf_counter()
        subprocess.run([NVBRICK, *command.split()], stdout=subprocess.DEVNULL, check=True)
        return time.perf_counter() - began

    def row(command: str) -> Row:
        return f"`nvbrick {command}`", f"{median(seconds(command) for _ in range(STARTS)):.2f}"

    commands = "--version", "check --help", "registers", "topology dgx1", "verilog"
    return f"{table(('Command', 'Seconds'), map(row, commands))}\n\n{host()}"
