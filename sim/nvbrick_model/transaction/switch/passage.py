"""What is known of one request on its way through a switch."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from ..fields import Status
from ..messages import Request, Response
from ..padding import zeroed_request
from .port import PortWatch


def contents(request: Request, void: bool) -> Request:
    """Without the fields that a switch may change (S1), and the bits that mean nothing (P7)."""
    status = Status.SLVERR if void else Status.OKAY
    return zeroed_request(replace(request, tag=0, source=0, status=status))


def describe(request: Request) -> str:
    return f"{request.kind.name} at {request.address:#x} with source {request.source}"


@dataclass(eq=False)
class Departure:
    request: Request
    port: PortWatch
    response: Response | None = None

    def __post_init__(self) -> None:
        self.epoch = self.port.epoch
        self.void = self.request.status != Status.OKAY
        self.contents = {void: contents(self.request, void) for void in (False, True)}


@dataclass(eq=False)
class Passage:
    request: Request
    """As it arrived, but void if it is broken (X4)."""
    ingress: PortWatch
    route: PortWatch | None
    """By the routes at its arrival."""
    too_wide: bool
    """Its `source` may be too large for the switch (S3)."""
    previous: "Passage | None"
    """In its chain."""
    departures: list[Departure] = field(default_factory=list)
    """Those that may be this request."""
    sure_departure: Departure | None = None
    """One that can be no other."""
    rerouted: bool = False
    """Its route changed while it was in the switch, so `route` may not be the one that it met."""
    chain_rerouted: bool = False
    """The route changed while this was the latest request of an open chain."""
    cut_short: bool = False
    """Its sender began another chain while its own was open (X4)."""

    def __post_init__(self) -> None:
        request, previous = self.request, self.previous
        self.void = request.status != Status.OKAY
        self.contents = {void: contents(request, void) for void in (False, True)}
        self.sender = self.ingress.number, request.source
        self.epoch = self.ingress.epoch
        self.head: Passage = self
        """The first of its chain, whose route it keeps (S2)."""
        if previous and previous.request.destination == request.destination:
            self.head = previous.head
        elif previous:  # X3 allows it only a void one, and then either route will do
            self.rerouted = True
        self.egress: PortWatch | None = self.head.route
        self.overrun = self.ingress.overrun
        self._service = self.egress and self.egress.onward_service

    def __str__(self) -> str:
        return f"the {describe(self.request)} from link {self.ingress.number}"

    def chain(self) -> Iterator["Passage"]:
        """Itself, and all before it."""
        passage: Passage | None = self
        while passage:
            yield passage
            passage = passage.previous

    def equals(self, departure: Departure) -> bool:
        void = self.void or departure.void
        return self.contents[void] == departure.contents[void]

    def may_leave_by(self, port: PortWatch) -> bool:
        if not self.head.rerouted:
            return self.egress is port
        known = self.head.sure_departure
        return known is None or known.port is port

    def errors(self) -> set[Status]:
        """Those that the switch has cause to give it (S2, S3, X4)."""
        errors = {error for passage in self.chain() for error in passage._own_errors()}
        if any(passage.chain_rerouted for passage in self.chain() if passage is not self):
            errors.add(Status.DECERR)
        return {max(error, self.request.status) for error in errors}

    @property
    def diverted(self) -> bool:
        """The switch has surely seen that its chain's route has changed (S2)."""
        return not self.head.rerouted and any(
            passage.route is not self.egress and not passage.rerouted
            for passage in self.chain()
            if passage.head is self.head
        )

    @property
    def may_be_orphan(self) -> bool:
        """The epoch that it arrived in may have ended."""
        return self.epoch != self.ingress.service

    @property
    def expired(self) -> bool:
        """Its link has since been ready for a later epoch (S5)."""
        return self.epoch < self.ingress.ready_epoch

    @property
    def owed(self) -> bool:
        """It has surely not left, and the switch has no cause to drop it."""
        return not (self.departures or self.may_be_orphan or self.errors())

    def _own_errors(self) -> Iterator[Status]:
        if self.void:
            yield self.request.status
        if self.egress is None or self.rerouted or self.too_wide:
            yield Status.DECERR
        service = self.egress and self.egress.onward_service
        outage = self.egress and (self._service is None or self._service != service)
        if outage or self.rerouted or self.overrun:
            yield Status.SLVERR
