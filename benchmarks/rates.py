"""Latencies and rates of the generated Verilog on the batch engine, exact to the cycle."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from itertools import product

from nvbrick import EndpointConfig, LinkConfig, SwitchConfig
from nvbrick.verilog import endpoint_verilog, link_verilog
from nvbrick_model import Wiring
from nvbrick_tools.batch import EndpointPair, Library, Pair
from nvbrick_tools.batch.rates import Star, any_port, share_of_raw_rate, share_through_switch
from nvbrick_tools.eda.exports import exported
from nvbrick_tools.system.assembly import switch_library

from .pages import Row, table

GOODPUT_CYCLES = 4_000_000
# 8 flit times, and 64 bit times of skew.
SHORT_CABLE = {8: (3, 64, 5, 9, 40, 0, 20, 30), 4: (3, 64, 0, 40)}
FRAMED = {
    "`--frames`": LinkConfig(frames=True),
    "two flits": LinkConfig(lane_bits=32),
    "four flits": LinkConfig(lanes=4, lane_bits=128, rx_clock=True),
}
SWITCH_LOAD_BYTES = 2 << 20
LONGEST_CABLE = 256
TRAFFIC: dict[str, Sequence[int]] = {
    "18 flits": [18],
    "1 to 18 flits, at random": range(1, 19),
    "1 flit": [1],
    "1 flit, and one in 31 of 18": [1] * 30 + [18],
}
# By the bytes of a burst: one way, and with a flit back for each packet.
SECOND_HAND = {64: "80%, 66.7%", 256: "94.12%, 88.9%"}


def link_library(buffer_depth: int = LinkConfig().buffer_depth) -> Library:
    return library_of(LinkConfig(buffer_depth=buffer_depth))


@cache
def _endpoint_library(links: int) -> Library:
    return Library(endpoint_verilog(EndpointConfig(links, window="all")), "nvbrick_endpoint")


def loaded_pair(
    library: Library, wiring: Wiring, sizes: Iterable[int], *, unlike_marks: bool = False
) -> Pair:
    """Random data now and then resembles a mark, which costs an idle (F5)."""
    pair = Pair(library, 1, wiring)
    for end in pair.ends:
        end.offer(sizes)
        if unlike_marks:
            end.imitate(0, 1)
    pair.train()
    pair.run(5000)
    return pair


def _share_of_cycles(pair: Pair, cycles: int) -> float:
    before = pair.a.beats + pair.b.beats
    pair.run(cycles)
    return float(pair.a.beats + pair.b.beats - before) / (2 * cycles)


def _link_rows(library: Library) -> Iterator[Row]:
    pair = Pair(library, 1)
    cycles = pair.run_until(lambda: pair.a.ports["link_up"], 20_000, 1)
    yield "Training from reset", "no cable delay", f"{cycles:,} cycles"
    for flits, name in ((1, "1 flit"), (17, "17 flits")):
        pair.run(100)
        pair.a.offer([flits], packets=1)
        pair.run(100)
        yield f"Latency of {name}", "no cable delay, idle link", f"{pair.b.latency} cycles"

    share = _share_of_cycles(loaded_pair(library, Wiring(delay=32), range(1, 19)), 100_000)
    yield "Cycles that carry a flit", "1 to 18 flits, 32-cycle cable", f"{share:.2%}"
    pair = loaded_pair(library, Wiring(delay=32), [17])
    payload = pair.b.beats - pair.b.packets
    pair.run(8500)
    share = (pair.b.beats - pair.b.packets - payload) / 8500
    yield "Payload, as a share of the raw rate", "17 flits, 32-cycle cable", f"{share:.2%}"


def link() -> str:
    return table(("Figure", "Conditions", "Simulated"), _link_rows(link_library()))


@cache
def library_of(config: LinkConfig) -> Library:
    return Library(exported(link_verilog, config), "nvbrick_link")


def frames() -> str:
    def share(config: LinkConfig, size: int) -> str:
        pair = loaded_pair(library_of(config), Wiring(config.lanes, 32), [-(-size // 16)])
        return f"{_share_of_cycles(pair, 340_000) * size / (size + -size % 16):.1%}"

    def first_beat(config: LinkConfig, size: int) -> str:
        pair = Pair(library_of(config), 1, Wiring(config.lanes))
        pair.train()
        pair.run(500)
        pair.a.offer([size // 16], packets=1)
        pair.run(1000)
        return f"{pair.b.first_latency} cycles"

    builds = FRAMED.values()
    sizes = 16, 32, 64, 80, 128, 256, 1500, 4096, 65_536
    rows = [(f"Share, {size:,} bytes", *(share(it, size) for it in builds)) for size in sizes]
    rows += [
        (f"First beat, {size:,} bytes", *(first_beat(it, size) for it in builds))
        for size in (16, 4096)
    ]
    return table(("Frames", *FRAMED), rows)


def errors() -> str:
    def goodput(config: LinkConfig, ber: str) -> str:
        wiring = Wiring(config.lanes, 8, SHORT_CABLE[config.lanes])
        pair = loaded_pair(library_of(config), wiring, [256 if config.frames else 17])
        pair.ab.ber = pair.ba.ber = float(ber)
        return f"{_share_of_cycles(pair, GOODPUT_CYCLES) * (17 / 16 if config.frames else 1):.3f}"

    builds = {"default": LinkConfig(), **FRAMED}
    rows = [
        (ber, *(goodput(config, ber) for config in builds.values()))
        for ber in ("1e-6", "1e-5", "1e-4", "3e-4")
    ]
    return table(("Bit error rate", *builds), rows)


def geared() -> str:
    def row(config: LinkConfig, clk_ratio: float) -> Row:
        pair = Pair(library_of(config), 1, Wiring(config.lanes))
        pair.a.clk_ratio = pair.b.clk_ratio = clk_ratio
        pair.a.ppm, pair.b.ppm = 150, -150
        pair.train()
        pair.run(200)
        pair.a.offer([1], packets=1)
        pair.run(200)
        latency = pair.b.latency
        for end in pair.ends:
            end.offer([256])
        pair.run(5000)
        share = f"{_share_of_cycles(pair, 340_000):.2%}"
        return f"{config.lanes} x {config.lane_bits}", config.data_width, clk_ratio, share, latency

    builds = ((2, 20, 128, 1.13), (4, 32, 128, 1.13), (4, 32, 64, 2), (4, 40, 32, 4))
    rows = [
        row(LinkConfig(lanes, frames=True, lane_bits=bits, tx_clock=True, data_width=width), ratio)
        for lanes, bits, width, ratio in builds
    ]
    heads = "SerDes word", "`--data-width`", "`clk` / flit rate", "Share of the raw rate", "Latency"
    return table(heads, rows)


def is_full_rate(library: Library, sizes: Iterable[int], cable: int) -> bool:
    pair = loaded_pair(library, Wiring(delay=cable), sizes, unlike_marks=True)
    return _share_of_cycles(pair, 20_000) == 1


def reach() -> str:
    def longest(depth: int, sizes: Iterable[int]) -> int:
        library, cables = link_library(depth), range(LONGEST_CABLE + 1)
        return bisect_left(cables, True, key=lambda n: not is_full_rate(library, sizes, n)) - 1

    depths = 256, 512, 1024
    rows = [(name, *(longest(depth, sizes) for depth in depths)) for name, sizes in TRAFFIC.items()]
    return table(("Packets", *(f"`--buffer-depth {depth}`" for depth in depths)), rows)


def endpoint() -> str:
    def shares(links: int, **options: int) -> Iterator[str]:
        for kind, both_ways in product(("write", "read"), (False, True)):
            pair = EndpointPair(_endpoint_library(links), 1, links, Wiring(delay=32))
            pair.train()
            yield f"{share_of_raw_rate(pair, kind, both_ways=both_ways, **options) / links:.2%}"

    columns = "Writes", "Writes both ways", "Reads", "Reads both ways"
    by_links = [(links, *shares(links)) for links in (1, 2, 3, 4, 18)]
    by_size = [
        (size, *shares(1, burst_bytes=size), SECOND_HAND.get(size, ""))
        for size in (16, 32, 64, 128, 256)
    ]
    return "\n\n".join(
        [
            table(("Links, with 4 KiB bursts", *columns), by_links),
            table(("Burst, bytes", *columns, "NVLink 1.0, second-hand"), by_size),
        ]
    )


def switch() -> str:
    config = SwitchConfig()
    ports, hub = config.ports, switch_library(config)

    def share(destination: Callable[[int], int], size: int, senders: int = ports) -> str:
        star = Star(hub, _endpoint_library(1), ports, 1)
        return f"{share_through_switch(star, destination, size, SWITCH_LOAD_BYTES, senders):.1%}"

    def row(size: int) -> Row:
        random_ports = (share(any_port(ports, 1), size, senders) for senders in (ports, 1))
        return size, *random_ports, share(lambda port: (port + 1) % ports, size)

    heading = "Burst, bytes", "Random", "Random, one sender alone", "Each to the next port"
    return table(heading, map(row, (64, 128, 256, 1024, 4096)))
