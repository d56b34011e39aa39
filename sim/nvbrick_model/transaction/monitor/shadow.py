"""A copy of a completer's memory, which says what each request should read (X5, X6)."""

from collections import defaultdict
from dataclasses import dataclass

from ..fields import Kind, Status
from ..memory import Memory
from ..messages import Request


@dataclass(slots=True)
class Forecast:
    data: list[int | None]
    """Each covered byte of the response, or None where it is not known."""
    writes: list[int]
    """The addresses that an OKAY response confirms."""


class Shadow:
    """A write that is not confirmed leaves its bytes unknown, until they are written again (X8)."""

    def __init__(self, memory: Memory) -> None:
        self._memory = memory
        self._unknown: set[int] = set()
        self._posted: defaultdict[int, list[int]] = defaultdict(list)  # by `source`

    def execute(self, request: Request) -> Forecast:
        status, flits = self._memory.execute(request)
        addresses = request.enabled if status == Status.OKAY else []
        values = zip(addresses, request.bytes_in(flits), strict=False)
        data = [None if address in self._unknown else value for address, value in values]
        if request.kind == Kind.ATOMIC and None in data:
            self._unknown.update(addresses)
        elif request.kind.is_write:
            self._unknown.difference_update(addresses)
        writes = [] if request.kind == Kind.READ else addresses
        if request.kind.is_chainable:
            if not request.chained:  # no response will ever speak for the chain before
                self._unknown.update(self._posted.pop(request.source, []))
            self._posted[request.source] += writes
            writes = [] if request.kind == Kind.POSTED else self._posted.pop(request.source)
        return Forecast(data, writes)

    def doubt(self, forecast: Forecast) -> None:
        self._unknown.update(forecast.writes)

    def doubt_posted(self) -> None:
        while self._posted:
            self._unknown.update(self._posted.popitem()[1])
