"""One piece of a soak: a fresh pair of links, run from a seed. Any worker can run any piece."""

import random
from dataclasses import astuple, dataclass
from functools import cache
from typing import Self

from nvbrick import LinkConfig
from nvbrick.verilog import DEFAULT_NAME, link_verilog
from nvbrick_model import Wiring

from ..batch import End, Fill, Library, Pair, Recovery
from ..eda.exports import exported

MIXED = 0
# Bit times, until a fault rewires a cable with the most that the link tolerates.
SKEW = 64
MEAN_CYCLES_BETWEEN_FAULTS = 100_000
FAULTS = ("cut", "lane", "replug", "stall", "phy_restart", "abandon", "rst")
CLOCK_FAULTS = ("tx_clock", "recovery")
# The two boards differ by twice this.
DRIFT_PPM = 150


@dataclass(frozen=True)
class Point:
    ber: float
    size: int
    """Flits a packet, or `MIXED`."""
    delay: int


@dataclass(frozen=True)
class Tally:
    """Both directions together. `cycles` are flit times."""

    cycles: int = 0
    flits: int = 0
    packets: int = 0
    bit_errors: int = 0
    faults: int = 0
    dropped_by_resets: int = 0

    def __add__(self, other: Self) -> Self:
        return type(self)(*map(sum, zip(astuple(self), astuple(other), strict=True)))

    @property
    def goodput(self) -> float:
        """The share of flit times that deliver a flit."""
        return self.flits / (2 * self.cycles)


@cache
def library(config: LinkConfig) -> Library:
    return Library(exported(link_verilog, config), DEFAULT_NAME)


@dataclass(frozen=True)
class Shard:
    config: LinkConfig
    point: Point
    cycles: int
    faults: bool
    seed: int
    clk_ratio: float = 1

    def run(self) -> Tally:
        """Raises `ScoreboardError` if anything is lost, repeated, reordered, corrupted or stuck."""
        rng = random.Random(self.seed)
        there, back = (self._wiring(rng, min(SKEW, self.config.max_skew)) for _ in range(2))
        pair = Pair(library(self.config), self.seed, there, back=back)
        reach = self.config.dimensions.reach
        for end, ppm in zip(pair.ends, (DRIFT_PPM, -DRIFT_PPM), strict=True):
            end.offer([self.point.size] if self.point.size else range(1, 19))
            end.ragged = 0 if self.point.size else 0.5
            end.clk_ratio, end.ppm = self.clk_ratio, ppm * self.config.tx_clock
            self._shift_clock(end, rng)
        pair.train(20_000 * reach)
        pair.run(self.point.delay + 500)
        before = self._tally(pair, 0)

        pair.ab.ber = pair.ba.ber = self.point.ber
        faults, stop = 0, pair.a.flit_times + self.cycles
        while (left := stop - pair.a.flit_times) > 0:
            quiet = rng.randrange(2 * MEAN_CYCLES_BETWEEN_FAULTS) if self.faults else left
            pair.run(min(quiet, left))
            if quiet < left:
                self._strike(pair, rng)
                faults += 1
        after = self._tally(pair, faults)

        pair.ab.ber = pair.ba.ber = 0
        if faults:
            # Let the far end notice any reset first, or the reset could drop the last packet.
            pair.run(8000 * reach)
        pair.drain(50_000 * reach)
        return Tally(*(b - a for a, b in zip(astuple(before), astuple(after), strict=True)))

    def _wiring(self, rng: random.Random, spread: int) -> Wiring:
        from nvbrick_cocotb import random_skew  # slow to import, since it brings cocotb

        lanes = self.config.lanes
        skew = random_skew(rng, spread, lanes)
        return Wiring(lanes, self.point.delay, skew, rng.random() < 0.5, rng.getrandbits(lanes))

    def _strike(self, pair: Pair, rng: random.Random) -> None:
        end, cable = rng.choice(pair.ends), rng.choice(pair.cables)
        cycles = rng.choice([2, 40, 700, 5000 * self.config.dimensions.reach])
        match fault := rng.choice(FAULTS + CLOCK_FAULTS * self.config.tx_clock):
            case "cut" | "lane" | "replug":
                lanes = 1 << rng.randrange(self.config.lanes) if fault == "lane" else 0xFF
                cable.cut(rng.choice(list(Fill)), lanes)
                pair.run(cycles)
                if fault == "replug":
                    cable.rewire(self._wiring(rng, self.config.max_skew))
                cable.restore()
            case "tx_clock" | "recovery":
                setattr(cable, fault, rng.choice([Recovery.STOPS, Recovery.GLITCHES]))
                pair.run(cycles)
                setattr(cable, fault, Recovery.RUNS)
            case "stall":
                end.stall = 1
                pair.run(cycles)
                end.stall = 0
            case port:
                pair.pulse(port, end, cycles=cycles)
                self._shift_clock(end, rng)

    @staticmethod
    def _shift_clock(end: End, rng: random.Random) -> None:
        """Otherwise the cable's length would fix the slot of a word in which a restart arrives."""
        if end.pace > 1:
            end.slot = rng.randrange(end.pace)

    @staticmethod
    def _tally(pair: Pair, faults: int) -> Tally:
        a, b = pair.a, pair.b
        errors = pair.ab.bit_errors + pair.ba.bit_errors
        return Tally(
            a.flit_times,
            a.beats + b.beats,
            a.packets + b.packets,
            errors,
            faults,
            a.dropped + b.dropped,
        )
