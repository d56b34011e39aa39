"""The rules for the requests that leave a switch (S1 to S3, S5)."""

from collections import defaultdict
from collections.abc import Iterator

from ..faults import Fault
from ..fields import Kind, Status
from .closing import UnendedChains
from .passage import Departure, Passage, describe
from .port import PortWatch


class RequestRules:
    def __init__(self) -> None:
        # By destination and then by ingress, oldest first.
        self._waiting: defaultdict[int, defaultdict[PortWatch, list[Passage]]]
        self._waiting = defaultdict(lambda: defaultdict(list))
        # By egress and then by the `source` that leaves: the senders that it may stand for.
        self._senders: defaultdict[PortWatch, dict[int, set[tuple[int, int]]]] = defaultdict(dict)
        self._unended = UnendedChains()
        # By egress and `source`: the arrivals that the latest POSTED to leave may be.
        self._last_posted: dict[tuple[PortWatch, int], list[Passage]] = {}

    def waiting(self) -> Iterator[Passage]:
        for queues in self._waiting.values():
            for queue in queues.values():
                yield from queue

    def sources_of(self, ingress: PortWatch, egress: PortWatch) -> set[int]:
        """Those on `egress` that surely stand for senders on `ingress`."""
        return {
            source
            for source, senders in self._senders[egress].items()
            if all(link == ingress.number for link, _ in senders)
        }

    def owes_flush(self, egress: PortWatch, source: int) -> bool:
        """For a chain that is open there. S5 spares one that was cut short."""
        return not any(passage.cut_short for passage in self._last_posted[egress, source])

    def add(self, passage: Passage) -> None:
        self._queue(passage).append(passage)
        if passage.request.kind == Kind.POSTED:
            self._unended.on_posted(passage)

    def on_answered(self, passage: Passage) -> None:
        if passage in (queue := self._queue(passage)):
            queue.remove(passage)
        self._unended.forget(passage.previous)

    def on_epoch(self, port: PortWatch) -> None:
        self._senders[port].clear()

    def on_departure(self, departure: Departure) -> None:
        port, source = departure.port, departure.request.source
        fitting, fault = self._identify(departure)
        closed = self._kept_apart(self._unended.closed_by(departure), departure)
        if fault and closed:  # S5: it is the switch's own
            fitting = []
            if len(closed) == 1:
                self._unended.forget(closed[0])
        elif fault:
            port.violation(*fault)
        if senders := {passage.sender for passage in (*fitting, *closed)}:
            self._senders[port][source] = senders
        for passage in fitting:
            passage.departures.append(departure)
        if departure.request.kind == Kind.POSTED:
            self._last_posted[port, source] = fitting
        if closed:
            return
        if len(fitting) == 1:
            fitting[0].sure_departure = departure
        if len({passage.ingress for passage in fitting}) == 1:
            # Whichever it was, nothing up to the first of them may leave by this link any more.
            queue = self._queue(fitting[0])
            place = queue.index(fitting[0])
            queue[: place + 1] = [other for other in queue[:place] if other.egress is not port]

    def _identify(self, departure: Departure) -> tuple[list[Passage], Fault | None]:
        """The arrivals that it may be. Each rule narrows them, and is broken if it leaves none."""
        request, port = departure.request, departure.port
        seen = f"a {describe(request)}"
        queues = self._waiting[request.destination].values()
        equal = [passage for queue in queues for passage in queue if passage.equals(departure)]
        if not equal:
            return [], Fault("S1", "a request that has arrived, unchanged and once", seen)
        current = [passage for passage in equal if not passage.expired]
        if not current:
            return equal[:1], Fault("S5", f"{equal[0]} to stay, now that its link is ready", seen)
        routed = [passage for passage in current if passage.may_leave_by(port)]
        if not routed:
            return current[:1], _wrong_link(current[0], port)
        next_up = [passage for passage in routed if not self._overtaken_by(passage, port)]
        if not next_up:
            return routed[:1], Fault("S1", f"{self._overtaken_by(routed[0], port)} first", seen)
        apart = self._kept_apart(next_up, departure)
        if not apart:
            link, source = min(self._senders[port][request.source])
            expected = f"source {request.source} only for source {source} of link {link}"
            return next_up[:1], Fault("S3", expected, f"it on {next_up[0]}")
        lawful = [p for p in apart if request.status in {p.request.status, *p.errors()}]
        if not lawful:
            expected = f"status {apart[0].request.status.name} in {apart[0]}"
            return apart[:1], Fault("S1", expected, request.status.name)
        voided = [p for p in lawful if request.status == Status.DECERR or not p.diverted]
        if not voided:
            expected = f"DECERR in {lawful[0]}, whose chain's route has changed"
            return lawful[:1], Fault("S2", expected, request.status.name)
        return voided, None

    def _kept_apart(self, passages: list[Passage], departure: Departure) -> list[Passage]:
        """Those that may have its `source` (S3)."""
        senders = self._senders[departure.port].get(departure.request.source)
        return [passage for passage in passages if senders is None or passage.sender in senders]

    def _overtaken_by(self, passage: Passage, port: PortWatch) -> Passage | None:
        queue = self._queue(passage)
        earlier = queue[: queue.index(passage)]
        return next((other for other in earlier if other.egress is port and other.owed), None)

    def _queue(self, passage: Passage) -> list[Passage]:
        return self._waiting[passage.request.destination][passage.ingress]


def _wrong_link(passage: Passage, port: PortWatch) -> Fault:
    head, seen = passage.head, f"it on link {port.number}"
    egress = head.sure_departure.port if head.sure_departure else passage.egress
    way = f"link {egress.number}" if egress else "no link"
    if head is passage:
        return Fault("S1", f"{passage} to leave by {way}", seen)
    return Fault("S2", f"{passage} to keep its chain's route, by {way}", seen)
