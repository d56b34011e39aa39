"""The chains that a switch may close with a FLUSH of its own (S5)."""

from ..fields import Kind
from .passage import Departure, Passage
from .port import PortWatch


class UnendedChains:
    """Those that have no response yet. The switch need not know which are still open onward."""

    def __init__(self) -> None:
        self._latest: dict[tuple[tuple[int, int], int, PortWatch | None], Passage] = {}

    def on_posted(self, passage: Passage) -> None:
        self._latest[self._key(passage)] = passage

    def forget(self, passage: Passage | None) -> None:
        """The chain whose latest POSTED this is needs no FLUSH any more."""
        if passage and self._latest.get(self._key(passage)) is passage:
            del self._latest[self._key(passage)]

    def closed_by(self, departure: Departure) -> list[Passage]:
        """The latest POSTED of each chain whose FLUSH this may be."""
        request = departure.request
        if request.kind != Kind.FLUSH or not request.chained:
            return []
        return [
            posted
            for posted in self._latest.values()
            if posted.may_be_orphan and not posted.expired
            if posted.request.destination == request.destination
            if posted.may_leave_by(departure.port)
        ]

    @staticmethod
    def _key(passage: Passage) -> tuple[tuple[int, int], int, PortWatch | None]:
        return passage.sender, passage.request.destination, passage.egress
