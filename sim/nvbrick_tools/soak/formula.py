"""What the textbook go-back-N formula predicts for this link."""

from nvbrick.dimensions import STANDARD

from .shard import Point

# From a receiver's lanes to its own transmitter's, at both ends.
TURNAROUND_CYCLES = 2 * 11
MEAN_MIXED_FLITS = 9.5


def answer_cycles(flits: float, delay: int, pace: int = 1) -> float:
    """The flit times from the start of a damaged packet to the start of its replay.

    They are the packet, a wait of half a packet at each end, the cable both ways, the turnaround,
    and the run of marks with the idle that closes it. The turnaround is in cycles of `pace` flits.
    """
    return 2 * flits + 2 * delay + TURNAROUND_CYCLES * pace + STANDARD.run_marks + 1


def go_back_n(point: Point, pace: int = 1) -> float:
    """Goodput if each damaged packet costs `answer_cycles`, and no request for a replay is lost."""
    flits = point.size or MEAN_MIXED_FLITS
    intact = float((1 - point.ber) ** (128 * flits))
    cost = answer_cycles(flits, point.delay, pace)
    return intact * flits / (intact * flits + (1 - intact) * cost)
