"""The rule for the idles that a far end with a slower clock may drop (F6)."""

from ..flit import SKIP_INTERVAL
from ..pace import spare_flits
from .report import Report


class SkipRule:
    """Lasts while the end is up, and begins with its first header."""

    def __init__(self, report: Report, far_pace: int) -> None:
        self._report = report
        self._interval, self._spare = SKIP_INTERVAL * far_pace, spare_flits(far_pace)
        self._in_a_row = 0
        self._lacking_from = report.cycle  # no stretch that begins here or later has them all

    def on_header(self, length: int) -> None:
        now = self._report.cycle
        self._in_a_row = 0 if length else self._in_a_row + 1
        if self._in_a_row >= self._spare:
            self._lacking_from = now - self._spare + 2
        elif (lacking := now + max(length, 1) - self._lacking_from) >= self._interval:
            owed = f"{self._spare} idles or marks in a row"
            owed = owed if self._spare > 1 else "an idle or a mark"
            expected = f"{owed} in every {self._interval} flits"
            self._report.violation("F6", expected, f"none in {lacking}")
