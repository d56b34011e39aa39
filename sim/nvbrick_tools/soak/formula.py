"""What the textbook go-back-N formula predicts for this link."""

from nvbrick.dimensions import STANDARD

from .shard import Point

# From a receiver's lanes to its own transmitter's, at both ends.
TURNAROUND_CYCLES = 2 * 11
MEAN_MIXED_FLITS = 9.5


def answer_cycles(flits: float, delay: int) -> float:
    """The damaged packet, half a packet's wait at each end, the cable both ways, and the run."""
    return 2 * flits + 2 * delay + TURNAROUND_CYCLES + STANDARD.run_marks + 1


def go_back_n(point: Point) -> float:
    """Goodput if each damaged packet costs one answer's time, and requests are never damaged."""
    flits = point.size or MEAN_MIXED_FLITS
    intact = float((1 - point.ber) ** (128 * flits))
    cost = answer_cycles(flits, point.delay)
    return intact * flits / (intact * flits + (1 - intact) * cost)
