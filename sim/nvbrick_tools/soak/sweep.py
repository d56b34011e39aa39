"""Spreading a soak over workers, in constant memory and with a result that no split changes."""

import random
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from dataclasses import dataclass
from itertools import islice

from nvbrick import LinkConfig

from .shard import Point, Shard, Tally

SHARD_CYCLES = 1_000_000
# Enough to keep a large cluster busy.
IN_FLIGHT = 1024


@dataclass(frozen=True)
class Sweep:
    config: LinkConfig
    points: Sequence[Point]
    cycles: int
    """For each point."""
    faults: bool
    seed: int
    clk_ratio: float = 1
    """Cycles of `clk` in `pace` flit times, for links with `tx_clock`."""

    def shards(self) -> Iterator[Shard]:
        for point in self.points:
            # A point's result does not depend on which others are swept with it.
            seeds = random.Random(f"{self.seed} {point}")
            for done in range(0, self.cycles, SHARD_CYCLES):
                cycles = min(SHARD_CYCLES, self.cycles - done)
                seed = seeds.getrandbits(63)
                yield Shard(self.config, point, cycles, self.faults, seed, self.clk_ratio)


def run_sweep(
    sweep: Sweep, executor: Executor, advance: Callable[[int], object]
) -> dict[Point, Tally]:
    """Calls `advance` with the cycles of each finished shard."""
    totals = dict.fromkeys(sweep.points, Tally())
    shards = sweep.shards()
    running: dict[Future[Tally], Shard] = {}
    try:
        while True:
            for shard in islice(shards, IN_FLIGHT - len(running)):
                running[executor.submit(Shard.run, shard)] = shard
            if not running:
                return totals
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                shard = running.pop(future)
                totals[shard.point] += future.result()
                advance(shard.cycles)
    finally:
        for future in running:
            future.cancel()
