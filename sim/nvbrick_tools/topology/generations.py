"""What each generation of NVLink gives a GPU, as NVIDIA publishes it."""

from dataclasses import dataclass

FLIT_BITS = 128


@dataclass(frozen=True)
class Generation:
    number: int
    gpu: str
    lanes: int
    lane_gbit_s: int
    links: int
    """The most that one GPU has."""

    @property
    def link_gb_s(self) -> float:
        """One way."""
        return self.lanes * self.lane_gbit_s / 8

    @property
    def flit_ghz(self) -> float:
        return self.lanes * self.lane_gbit_s / FLIT_BITS

    def cycles(self, nanoseconds: float) -> int:
        return round(nanoseconds * self.flit_ghz)

    def __str__(self) -> str:
        return f"generation {self.number} ({self.gpu})"


GENERATIONS = {
    1: Generation(1, "P100", lanes=8, lane_gbit_s=20, links=4),
    2: Generation(2, "V100", lanes=8, lane_gbit_s=25, links=6),
    3: Generation(3, "A100", lanes=4, lane_gbit_s=50, links=12),
    4: Generation(4, "H100", lanes=2, lane_gbit_s=100, links=18),
    5: Generation(5, "B200", lanes=2, lane_gbit_s=200, links=18),
}
