"""What a scenario measures, and the bounds that the documents put on it."""

from dataclasses import dataclass
from math import inf


@dataclass(frozen=True)
class Figure:
    name: str
    value: float
    least: float
    most: float
    reason: str
    """The rule of the protocol, or the documented figure, from which the bounds follow."""

    def check(self) -> None:
        assert self.least <= self.value <= self.most, (
            f"{self.name}: {self.value} is not from {self.least} to {self.most} ({self.reason})"
        )


def exactly(name: str, value: float, expected: float, reason: str) -> Figure:
    return Figure(name, value, expected, expected, reason)


def at_least(name: str, value: float, least: float, reason: str) -> Figure:
    return Figure(name, value, least, inf, reason)


def at_most(name: str, value: float, most: float, reason: str) -> Figure:
    return Figure(name, value, -inf, most, reason)
