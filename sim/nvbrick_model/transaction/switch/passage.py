"""What is known of one request on its way through a switch."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from ..fields import Status
from ..messages import Request, Response
from .port import Port


def contents(request: Request) -> Request:
    """Without the fields that a switch may change (S1)."""
    return replace(request, tag=0, source=0, status=Status.OKAY)


def describe(request: Request) -> str:
    return f"{request.kind.name} at {request.address:#x} with source {request.source}"


@dataclass(eq=False, slots=True)
class Departure:
    request: Request
    port: Port
    response: Response | None = None


@dataclass(eq=False)
class Passage:
    request: Request
    """As it arrived, but void if it is broken (X4)."""
    ingress: Port
    egress: Port | None
    """By the routes at its arrival."""
    too_wide: bool
    """Its `source` may be too large for the switch (S3)."""
    previous: "Passage | None"
    """In its chain."""
    departures: list[Departure] = field(default_factory=list)
    """Those that may be this request."""
    rerouted: bool = False
    """Its route changed while it was in the switch, or while its chain was open."""

    def __post_init__(self) -> None:
        self.contents = contents(self.request)
        self.sender = self.ingress.number, self.request.source
        self._epoch = self.ingress.epoch
        self._overrun = self.ingress.overrun
        self._service = self.egress and self.egress.service

    def __str__(self) -> str:
        return f"the {describe(self.request)} from link {self.ingress.number}"

    def chain(self) -> Iterator["Passage"]:
        """Itself, and all before it."""
        passage: Passage | None = self
        while passage:
            yield passage
            passage = passage.previous

    def errors(self) -> set[Status]:
        """Those that the switch has cause to give it (S2, S3, X4)."""
        errors = {error for passage in self.chain() for error in passage._own_errors()}
        return {max(error, self.request.status) for error in errors}

    @property
    def owed(self) -> bool:
        """It has surely not left, and the switch has no cause to drop it."""
        orphan = self._epoch != self.ingress.service
        return not (self.departures or orphan or self.errors())

    def _own_errors(self) -> Iterator[Status]:
        if self.request.status != Status.OKAY:
            yield self.request.status
        if self.egress is None or self.rerouted or self.too_wide:
            yield Status.DECERR
        outage = self.egress and (self._service is None or self._service != self.egress.service)
        if outage or self.rerouted or self._overrun:
            yield Status.SLVERR
