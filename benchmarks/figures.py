"""Prints the tables of docs/performance.md. Run it on an otherwise idle machine."""

import json
import os
import random
import subprocess
import sys
import time
from collections.abc import Iterable, Iterator
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from nvbrick import EndpointConfig
from nvbrick.verilog import endpoint_verilog, link_verilog
from nvbrick_model import Channel, Monitor, Packet, Partner, Wiring
from nvbrick_tools.batch import EndpointPair, Library, Pair
from nvbrick_tools.rates import share_of_raw_rate

Row = Iterable[object]
WIRING = Wiring(delay=8, skew=(3, 43, 5, 9, 40, 31, 20, 30), reverse=True, invert=0xA5)
GOODPUT_CYCLES = 2_000_000


def nvbrick(*arguments: object) -> tuple[Any, float, float]:
    """The command's JSON, its seconds, and the MiB of its largest process."""
    command = [str(Path(sys.executable).with_name("nvbrick")), *map(str, arguments), "--json"]
    began = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        assert process.stdout
        result = json.load(process.stdout)
        *_, usage = os.wait4(process.pid, 0)
    if not result["ok"]:
        sys.exit(result["error"])
    return result, time.perf_counter() - began, usage.ru_maxrss / 1024


def send_bytes(size: int, simulator: str) -> tuple[Any, float, float]:
    with TemporaryDirectory() as scratch:
        file = Path(scratch, "in")
        with file.open("wb") as writer:
            rng = random.Random(1)
            writer.writelines(rng.randbytes(1000) for _ in range(size // 1000))
        return nvbrick("send", file, "-o", os.devnull, "--seed", 1, "--simulator", simulator)


def loaded_pair(library: Library, wiring: Wiring, sizes: Iterable[int], ber: float = 0) -> Pair:
    pair = Pair(library, 1, wiring)
    for end in pair.ends:
        end.offer(sizes)
    pair.train()
    pair.run(5000)
    pair.ab.ber = pair.ba.ber = ber
    return pair


def share_of_cycles(pair: Pair, cycles: int) -> float:
    before = pair.a.beats + pair.b.beats
    pair.run(cycles)
    return float(pair.a.beats + pair.b.beats - before) / (2 * cycles)


def synthesis() -> Iterator[Row]:
    default = nvbrick("synth", "--xilinx")[0]
    board = "--lanes", 4, "--rx-clock", "--frames", "--registers"
    yield "Build", "Device", "LUTs", "Flip-flops", "Block RAMs", "MHz, by seed"
    for label, found in (
        ("default", default),
        ("default", nvbrick("synth", "--device", "85k")[0]),
        (f"`{' '.join(map(str, board))}`", nvbrick("synth", *board)[0]),
    ):
        area = found["luts"], found["flip_flops"], found["block_rams"]
        rates = ", ".join(map(str, found["mhz_by_seed"]))
        yield label, found["device"].partition(",")[0], *area, rates
    yield (
        "`synth_xilinx`",
        ", ".join(f"{n:,} {kind}" for kind, n in default["xilinx_cells"].items()),
    )
    yield "Tools", default["tools"]


def link() -> Iterator[Row]:
    library = Library(link_verilog(), "nvbrick_link")
    yield "Figure", "Measured"
    pair = Pair(library, 1)
    yield "Training from reset, cycles", pair.run_until(lambda: pair.a.ports["link_up"], 20_000, 1)
    for flits in (1, 17):
        pair.run(100)
        pair.a.offer([flits], packets=1)
        pair.run(100)
        yield f"Latency of {flits}, cycles", pair.b.latency
    mixed = loaded_pair(library, Wiring(delay=32), range(1, 19))
    yield "Cycles that carry a flit", f"{share_of_cycles(mixed, 100_000):.2%}"
    for ber in (1e-6, 1e-5, 1e-4, 3e-4):
        noisy = loaded_pair(library, Wiring(delay=8), [17], ber)
        yield f"Goodput at {ber:.0e}", f"{share_of_cycles(noisy, GOODPUT_CYCLES):.3f}"


def endpoint_area() -> Iterator[Row]:
    yield "Build", "LUTs", "Flip-flops", "Block RAMs", "MHz, by seed"
    for options in (("--seeds", 3), ("--seeds", 0, "--links", 4)):
        found = nvbrick("synth", "--top", "endpoint", *options)[0]
        area = found["luts"], found["flip_flops"], found["block_rams"]
        links = found["options"]["links"]
        yield f"`--links {links}`", *area, ", ".join(map(str, found.get("mhz_by_seed", ())))


def endpoint() -> Iterator[Row]:
    def shares(links: int, **load: int) -> Iterator[str]:
        library = Library(endpoint_verilog(EndpointConfig(links, window="all")), "nvbrick_endpoint")
        for kind, both_ways in product(("write", "read"), (False, True)):
            pair = EndpointPair(library, 1, links, Wiring(delay=32))
            pair.train()
            yield f"{share_of_raw_rate(pair, kind, both_ways=both_ways, **load) / links:.2%}"

    columns = "Writes", "Writes both ways", "Reads", "Reads both ways"
    yield "Links", *columns
    for links in (1, 2, 3, 4, 18):
        yield links, *shares(links)
    yield "Burst, bytes", *columns
    for size in (16, 32, 64, 128, 256):
        yield size, *shares(1, burst_bytes=size)


def machines() -> Iterator[Row]:
    yield "Machine", "Workload", "rtl, GB/s", "estimate, GB/s", "Seconds, once built"
    runs = [
        ("dgx1", "copy"),
        ("s822lc", "copy"),
        *(("dgx1", f"all-reduce --gpus 0-{last}") for last in (1, 2, 3, 7)),
        ("hgx-a100-8", "copy"),
        ("hgx-a100-8", "all-reduce"),
    ]
    for machine, workload in runs:
        command = "system", machine, "--workload", *workload.split()
        nvbrick(*command, "--size", 16)
        (found, seconds, _), (guess, *_) = (
            nvbrick(*command, "--engine", e) for e in ("rtl", "estimate")
        )
        rates = (f"{one['bandwidth_gb_s']:.2f}" for one in (found, guess))
        yield f"`{machine}`", f"`{workload}`", *rates, round(seconds)


def simulators() -> Iterator[Row]:
    yield "Simulator", "Cycles a second"
    for simulator, size in (("icarus", 100_000), ("verilator", 1_000_000)):
        send_bytes(0, simulator)
        # The difference between two runs leaves out start-up and training.
        (short, short_time, _), (long, long_time, _) = (send_bytes(n, simulator) for n in (0, size))
        rate = (long["cycles"] - short["cycles"]) / (long_time - short_time)
        yield f"cocotb on {simulator}", int(round(rate, -1))

    pair = loaded_pair(Library(link_verilog(), "nvbrick_link"), WIRING, [17])
    began = time.perf_counter()
    pair.run(2_000_000)
    yield "batch engine", int(round(2_000_000 / (time.perf_counter() - began), -3))
    yield "model alone", int(round(model_rate(60_000), -2))


def model_rate(cycles: int) -> float:
    rng = random.Random(1)
    a, b, ab, ba, monitor = Partner(), Partner(), Channel(WIRING), Channel(WIRING), Monitor()
    for end in (a, b):
        for _ in range(cycles // 17):
            end.send(Packet.random(rng, 17))
    a_rx = b_rx = 0
    began = time.perf_counter()
    for _ in range(cycles):
        a_tx, b_tx = a.step(a_rx), b.step(b_rx)
        a_rx, b_rx = ba.step(b_tx), ab.step(a_tx)
        monitor.step(a_tx, a_rx, b_tx, b_rx)
    return cycles / (time.perf_counter() - began)


def send() -> Iterator[Row]:
    yield "File", "Seconds", "MiB"
    send_bytes(0, "verilator")
    for megabytes in (1, 10):
        _, seconds, memory = send_bytes(megabytes * 1_000_000, "verilator")
        yield f"{megabytes} MB", f"{seconds:.1f}", round(memory)


def main() -> None:
    tables = {
        table.__name__: table
        for table in (synthesis, link, endpoint_area, endpoint, machines, simulators, send)
    }
    for name in sys.argv[1:] or tables:
        if name not in tables:
            sys.exit(f"no table {name}; there are: {', '.join(tables)}")
        for row in tables[name]():
            cells = (f"{cell:,}" if isinstance(cell, int) else str(cell) for cell in row)
            print(f"| {' | '.join(cells)} |", flush=True)
        print()


if __name__ == "__main__":
    main()
