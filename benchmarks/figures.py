"""Prints the tables of docs/reference/performance.md. Run it on an otherwise idle machine."""

import json
import os
import random
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import product
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory
from typing import Any

from nvbrick import EndpointConfig, SwitchConfig
from nvbrick.verilog import endpoint_verilog, link_verilog
from nvbrick_model import Channel, Monitor, Packet, Partner, Wiring
from nvbrick_tools.batch import EndpointPair, Library, Pair
from nvbrick_tools.batch.rates import Star, any_port, share_of_raw_rate, share_through_switch
from nvbrick_tools.system import Job, estimate, run_rtl
from nvbrick_tools.system.assembly import switch_library
from nvbrick_tools.topology import Routes, load

Row = Iterable[object]
WIRING = Wiring(delay=8, skew=(3, 43, 5, 9, 40, 31, 20, 30), reverse=True, invert=0xA5)
GOODPUT_CYCLES = 2_000_000
SWITCH_LOAD_BYTES = 2 << 20
SEEDS = range(11, 15)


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


def clock_rates(found: dict[str, Any]) -> Row:
    return found.get("mhz", "not placed"), ", ".join(map(str, found.get("mhz_by_seed", ())))


def synthesis() -> Iterator[Row]:
    default = nvbrick("synth", "--xilinx")[0]
    board = "--lanes", 4, "--rx-clock", "--frames", "--registers"
    yield "Build", "Device", "LUTs", "Flip-flops", "Block RAMs", "MHz", "By seed"
    for label, found in (
        ("default", default),
        ("default", nvbrick("synth", "--device", "85k")[0]),
        (f"`{' '.join(map(str, board))}`", nvbrick("synth", *board)[0]),
    ):
        area = found["luts"], found["flip_flops"], found["block_rams"]
        yield label, found["device"].partition(",")[0], *area, *clock_rates(found)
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
    yield "Build", "LUTs", "Flip-flops", "Block RAMs", "MHz", "By seed"
    for options in (("--seeds", 3), ("--seeds", 0, "--links", 4)):
        found = nvbrick("synth", "--top", "endpoint", "--window", "all", *options)[0]
        area = found["luts"], found["flip_flops"], found["block_rams"]
        links = found["options"]["links"]
        yield f"`--links {links}`", *area, *clock_rates(found)


def endpoint() -> Iterator[Row]:
    def shares(links: int, **options: int) -> Iterator[str]:
        library = Library(endpoint_verilog(EndpointConfig(links, window="all")), "nvbrick_endpoint")
        for kind, both_ways in product(("write", "read"), (False, True)):
            pair = EndpointPair(library, 1, links, Wiring(delay=32))
            pair.train()
            yield f"{share_of_raw_rate(pair, kind, both_ways=both_ways, **options) / links:.2%}"

    columns = "Writes", "Writes both ways", "Reads", "Reads both ways"
    yield "Links", *columns
    for links in (1, 2, 3, 4, 18):
        yield links, *shares(links)
    yield "Burst, bytes", *columns
    for size in (16, 32, 64, 128, 256):
        yield size, *shares(1, burst_bytes=size)


def switch() -> Iterator[Row]:
    config = SwitchConfig()
    ports, hub = config.ports, switch_library(config)
    endpoint = Library(endpoint_verilog(EndpointConfig(window="all")), "nvbrick_endpoint")

    def share(destination: Callable[[int], int], size: int, senders: int = ports) -> str:
        star = Star(hub, endpoint, ports, 1)
        return f"{share_through_switch(star, destination, size, SWITCH_LOAD_BYTES, senders):.1%}"

    yield "Burst, bytes", "Random", "Random, one sender", "Each to the next port"
    for size in (64, 128, 256, 1024, 4096):
        random_ports = (share(any_port(ports, 1), size, senders) for senders in (ports, 1))
        yield size, *random_ports, share(lambda port: (port + 1) % ports, size)


def bandwidth(machine: str, workload: str, engine: str, *more: object) -> tuple[float, float]:
    """In GB/s, and the seconds that the command took."""
    options = "--workload", *workload.split(), "--engine", engine, *more
    found, seconds, _ = nvbrick("system", machine, *options)
    return found["bandwidth_gb_s"], seconds


def machines() -> Iterator[Row]:
    yield "Machine", "Workload", "rtl", "estimate", "Seconds, once built", "Large size", "estimate"
    runs = [
        ("dgx1", "copy", "256MiB"),
        ("s822lc", "copy", "256MiB"),
        *(("dgx1", f"all-reduce --gpus 0-{last}", "1GiB") for last in (1, 2, 3, 7)),
        ("hgx-a100-8", "copy", "1GiB"),
        ("hgx-a100-8", "all-reduce", "1GiB"),
    ]
    for machine, workload, size in runs:
        bandwidth(machine, workload, "rtl", "--size", 16)
        (found, seconds), (guess, _) = (
            bandwidth(machine, workload, e) for e in ("rtl", "estimate")
        )
        large, _ = bandwidth(machine, workload, "estimate", "--size", size)
        rates = f"{found:.2f}", f"{guess:.2f}"
        yield f"`{machine}`", f"`{workload}`", *rates, round(seconds), size, f"{large:.2f}"


def agreement() -> Iterator[Row]:
    yield (
        "Machine",
        "Workload",
        "MiB",
        "Error rate",
        "rtl, mean",
        "rtl, range",
        "estimate",
        "Off by",
    )
    for machine, workload, gpus, failed, mebibytes, ber in (
        ("dgx1", "copy", 2, [], 1, 1e-5),
        ("dgx1", "all-reduce", 4, [], 1, 1e-5),
        ("hgx-a100-4", "all-reduce", 4, [], 2, 1e-5),
        ("hgx-a100-8", "all-reduce", 8, [], 4, 1e-5),
        ("hgx-a100-8", "all-to-all", 8, [], 4, 1e-5),
        ("hgx-a100-4", "all-reduce", 4, [], 1, 1e-5),
        ("dgx1", "all-reduce", 4, [], 1, 1e-4),
        ("hgx-a100-8", "all-to-all", 8, [16], 4, 0),
    ):
        routes = Routes(load(machine), failed)
        job = Job.on(routes, workload, mebibytes << 20, routes.topology.nodes[:gpus], ber=ber)
        found = [run_rtl(replace(job, seed=n)).bandwidth_gb_s for n in SEEDS[: None if ber else 1]]
        mean, guess = fmean(found), estimate(job).bandwidth_gb_s
        rates = f"{mean:.1f}", f"{min(found):.1f} to {max(found):.1f}", f"{guess:.1f}"
        what = f"{workload}, {gpus} GPUs" + "".join(f", link {link} cut" for link in failed)
        yield f"`{machine}`", what, mebibytes, f"{ber:g}", *rates, f"{guess / mean - 1:+.1%}"


def largest_machines() -> Iterator[Row]:
    def links(*entries: tuple[object, object, int]) -> str:
        return ", ".join(f'{{ a = "{a}", b = "{b}", count = {n} }}' for a, b, n in entries)

    def own_switches(count: int) -> list[tuple[object, object, int]]:
        return [(n, f"sw{n}", count) for n in range(128)]

    def processor_seconds(file: Path, workload: str) -> str:
        before = os.times()
        bandwidth(str(file), workload, "estimate")
        after = os.times()
        user = after.children_user - before.children_user
        return f"{user + after.children_system - before.children_system:.1f}"

    nearest = [(n, (n + stride) % 128, 1) for n in range(128) for stride in range(1, 10)]
    chain = [(f"sw{n}", f"sw{n + 1}", 55) for n in range(127)]
    wirings = {
        "a mesh of 12 GPUs": (12, 0, links(("0..11", "0..11", 1))),
        "128 GPUs, each linked to 18 others": (128, 0, links(*nearest)),
        "a mesh of 128 switches": (128, 128, links(*own_switches(1), ("sw0..127", "sw0..127", 1))),
        "a chain of 128 switches": (128, 128, links(*own_switches(18), *chain)),
    }
    yield "Machine", "All-reduce, seconds", "All-to-all, seconds"
    with TemporaryDirectory() as scratch:
        file = Path(scratch, "machine.toml")
        for label, (gpus, switches, entries) in wirings.items():
            sizes = f"gpus = {gpus}\nswitches = {switches}"
            file.write_text(f"format = 1\ngeneration = 4\n{sizes}\nlinks = [{entries}]")
            yield label, *(processor_seconds(file, w) for w in ("all-reduce", "all-to-all"))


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
        for table in (
            synthesis,
            link,
            endpoint_area,
            endpoint,
            switch,
            machines,
            agreement,
            largest_machines,
            simulators,
            send,
        )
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
