"""Links, cables and traffic, set up from Python and run in C++."""

import ctypes
from collections.abc import Iterable

from nvbrick_model import Wiring

from .library import Instance, Library
from .runner import Runner
from .shared import (
    CLK_RATIO,
    MAX_CABLE_CYCLES,
    MAX_SIZES,
    MAX_SKEW_CYCLES,
    CableState,
    EndState,
    Fill,
)
from .trace import Trace

ENDLESS = 1 << 62


class Cable(CableState):
    """One direction of a cable. Any field may change between runs."""

    def rewire(self, wiring: Wiring) -> None:
        if wiring.delay > MAX_CABLE_CYCLES:
            raise ValueError(f"a cable can delay by at most {MAX_CABLE_CYCLES} cycles")
        if max(wiring.skew, default=0) * wiring.lanes // 128 >= MAX_SKEW_CYCLES:
            raise ValueError(f"a cable's skew must be under {MAX_SKEW_CYCLES} cycles")
        self.lanes, self.delay, self.skew = wiring.lanes, wiring.delay, wiring.skew
        self.reverse, self.invert = wiring.reverse, wiring.invert

    def cut(self, fill: Fill = Fill.ZEROS, lanes: int = 0xFF) -> None:
        self.fill, self.cut_lanes = fill, lanes

    def restore(self) -> None:
        self.cut_lanes = 0

    def damage(self, mask: int) -> None:
        """Inverts these bits of the next word that arrives."""
        self.flip = _halves(mask)


class End(EndState):
    """A link with its source and reader. `ports` gives its other ports, by name."""

    ports: Instance

    def offer(self, sizes: Iterable[int], packets: int = ENDLESS) -> None:
        """Offers packets whose sizes in flits are drawn from `sizes`."""
        sizes = tuple(sizes)
        if not 1 <= len(sizes) <= MAX_SIZES or min(sizes) < 1:
            raise ValueError(f"give 1 to {MAX_SIZES} sizes, each of at least one beat")
        self.sizes, self.size_count, self.packets_left = sizes, len(sizes), packets

    def imitate(self, low_bits: int, chance: float) -> None:
        """Gives every flit of some packets these lowest 80 bits."""
        self.mimic_flit, self.mimic = _halves(low_bits), chance


def _halves(word: int) -> tuple[int, int]:
    return word & (1 << 64) - 1, word >> 64


class Bench(Runner):
    """Any number of ends and cables. Every cycle checks every delivered beat.

    An end with `rx_clk` gets it from its cable. Such ends may differ in `ppm` and `next_edge`.
    Time goes in flit times. In `pace` of them an end has one cycle of `clk`, or with `tx_clk`
    `clk_ratio` cycles.
    """

    def __init__(self, seed: int) -> None:
        super().__init__("bench", seed, step=16)
        self.ends: list[End] = []
        self.cables: list[Cable] = []
        # The engine points into these.
        self._traces: list[Trace] = []

    def add_end(self, library: Library) -> End:
        end = End(clk_ratio=CLK_RATIO)
        end.ports = ports = Instance(library, self._seeds.getrandbits(31))
        module = ports.handle, ports.code.module_eval, ports.code.module_port
        if not self._engine.bench_add_end(self._handle, *module, ctypes.byref(end), self._draw()):
            raise ValueError(self._failure())
        self.ends.append(end)
        return end

    def connect(self, source: End, destination: End, wiring: Wiring) -> Cable:
        cable = Cable()
        cable.rewire(wiring)
        places = self.ends.index(source), self.ends.index(destination)
        self._engine.bench_connect(self._handle, *places, ctypes.byref(cable), self._draw())
        self.cables.append(cable)
        return cable

    def move(self, cable: Cable, source: End) -> None:
        """Feeds a cable from `source` instead, whose first packet on it must begin an epoch."""
        self._engine.bench_move(self._handle, self.cables.index(cable), self.ends.index(source))

    def record(self, end: End, cycles: int) -> Trace:
        """Keeps the end's next words. A monitor needs them from the reset on."""
        trace = Trace(cycles)
        self._engine.bench_record(self._handle, self.ends.index(end), ctypes.byref(trace))
        self._traces.append(trace)
        return trace

    def pulse(self, port: str, *ends: End, cycles: int = 1) -> None:
        """Holds a port high for at least `cycles` flit times, and as many of each end's `clk`."""
        for end in ends:
            end.ports[port] = 1
        # A slow or wide end's clock can miss a nominal cycle.
        until = [end.cycles + cycles for end in ends]
        self.run(cycles)
        while any(end.cycles < count for end, count in zip(ends, until, strict=True)):
            self.run(1)
        for end in ends:
            end.ports[port] = 0

    def outstanding(self, source: End) -> int:
        """Packets that `source` took and its reader has not begun."""
        return int(self._engine.bench_outstanding(self._handle, self.ends.index(source)))

    def train(self, limit: int = 20_000) -> int:
        return self.run_until(lambda: all(end.ports["link_up"] for end in self.ends), limit)

    def drain(self, limit: int = 50_000) -> None:
        """Sends a last packet from each end, and waits for everything that is owed."""
        for end in self.ends:
            end.offer([1], packets=1)
            end.pause = end.stall = 0
        self.run_until(lambda: not any(end.packets_left or end.busy for end in self.ends), limit)
        self.run_until(lambda: not any(self.outstanding(end) for end in self.ends), limit)
        # Time for the last packet to end, and for anything unwanted to follow it.
        self.run(64 * max(end.pace for end in self.ends))


class Pair(Bench):
    """Ends `a` and `b`, joined by the cables `ab` and `ba`, and just out of reset."""

    def __init__(
        self,
        library: Library,
        seed: int,
        wiring: Wiring | None = None,
        *,
        back: Wiring | None = None,
        far_library: Library | None = None,
    ) -> None:
        super().__init__(seed)
        wiring = wiring or Wiring()
        self.a, self.b = self.add_end(library), self.add_end(far_library or library)
        self.ab = self.connect(self.a, self.b, wiring)
        self.ba = self.connect(self.b, self.a, back or wiring)
        self.pulse("rst", self.a, self.b)
