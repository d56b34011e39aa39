"""Playing a scenario: its figures are held to their bounds, and its words to the monitor."""

import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from nvbrick_model import Monitor, Wiring
from nvbrick_tools.batch import Pair, Trace, replay

from .figures import Figure

MakePair = Callable[[Wiring], Pair]
Scenario = Callable[[MakePair], Iterator[Figure]]
Sample = list[tuple[Trace, Trace]]

# The monitor is far slower than the engine, so it sees this much of each scenario.
SAMPLE_CYCLES = 20_000
# These figures are our link's own. A slower one would still conform.
SPEEDS = (
    *("cycles to train", "cycles to retrain", "cycles that an error costs", "retry time"),
    *("latency", "beats in", "goodput", "packets held up, if unlike marks"),
    "losses in a run of our length",
)


@dataclass(frozen=True)
class Performance:
    figures: list[Figure]
    pairs: list[Pair]
    sample: Sample


def check_sample(sample: Sample) -> None:
    """Raises `ProtocolError` if the monitor sees a broken rule."""
    for traces in sample:
        monitor = Monitor()
        replay(monitor, *traces)
        monitor.check()


def play(scenario: Scenario, make: MakePair, *, at_any_speed: bool = False) -> Performance:
    """Raises `AssertionError` at the first figure that is out of bounds."""
    figures, pairs, traces = [], [], []

    def make_recorded(wiring: Wiring) -> Pair:
        pairs.append(pair := make(wiring))
        traces.append((pair.record(pair.a, SAMPLE_CYCLES), pair.record(pair.b, SAMPLE_CYCLES)))
        return pair

    for figure in scenario(make_recorded):
        if not (at_any_speed and figure.name.startswith(SPEEDS)):
            figure.check()
        figures.append(figure)
    assert figures, f"{scenario.__name__} measures nothing"

    sample, cycles = [], 0
    for both in random.Random(1).sample(traces, len(traces)):
        if cycles < SAMPLE_CYCLES:
            sample.append(both)
            cycles += both[0].count // 2
    return Performance(figures, pairs, sample)
