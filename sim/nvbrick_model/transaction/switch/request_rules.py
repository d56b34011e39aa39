"""The rules for the requests that leave a switch (S1, S3)."""

from collections import defaultdict
from collections.abc import Iterator

from ..messages import Request
from .passage import Departure, Passage, contents, describe
from .port import Port


class RequestRules:
    def __init__(self) -> None:
        # By destination and then by ingress, oldest first.
        self._waiting: defaultdict[int, defaultdict[Port, list[Passage]]]
        self._waiting = defaultdict(lambda: defaultdict(list))
        # By egress and then by the `source` that leaves: the senders that it may stand for.
        self._senders: defaultdict[Port, dict[int, set[tuple[int, int]]]] = defaultdict(dict)

    def waiting(self) -> Iterator[Passage]:
        for queues in self._waiting.values():
            for queue in queues.values():
                yield from queue

    def add(self, passage: Passage) -> None:
        self._queue(passage).append(passage)

    def discard(self, passage: Passage) -> None:
        if passage in (queue := self._queue(passage)):
            queue.remove(passage)

    def on_epoch(self, port: Port) -> None:
        self._senders[port].clear()

    def on_departure(self, departure: Departure) -> None:
        request, port = departure.request, departure.port
        fitting = self._identify(port, request)
        if not fitting:
            return
        senders = {passage.sender for passage in fitting}
        self._senders[port][request.source] = senders
        for passage in fitting:
            passage.departures.append(departure)
        if len({passage.ingress for passage in fitting}) == 1:
            # Whichever it was, nothing up to the first of them may leave by this link any more.
            queue = self._queue(fitting[0])
            place = queue.index(fitting[0])
            queue[: place + 1] = [other for other in queue[:place] if other.egress is not port]

    def _identify(self, port: Port, request: Request) -> list[Passage]:
        """The arrivals that it may be. Each rule narrows them, and is broken if it leaves none."""
        wanted, seen = contents(request), f"a {describe(request)}"
        queues = self._waiting[request.destination].values()
        equal = [passage for queue in queues for passage in queue if passage.contents == wanted]
        if not equal:
            port.violation("S1", "a request that has arrived, unchanged and once", seen)
            return []
        routed = [passage for passage in equal if passage.egress is port or passage.rerouted]
        if not routed:
            egress = equal[0].egress
            way = f"link {egress.number}" if egress else "no link"
            port.violation("S1", f"{equal[0]} to leave by {way}", f"it on link {port.number}")
            return equal[:1]
        next_up = [passage for passage in routed if not self._overtaken_by(passage, port)]
        if not next_up:
            port.violation("S1", f"{self._overtaken_by(routed[0], port)} first", seen)
            return routed[:1]
        senders = self._senders[port].get(request.source)
        apart = [passage for passage in next_up if senders is None or passage.sender in senders]
        if not apart:
            link, source = min(senders or ())
            expected = f"source {request.source} only for source {source} of link {link}"
            port.violation("S3", expected, f"it on {next_up[0]}")
            return next_up[:1]
        lawful = [p for p in apart if request.status in {p.request.status, *p.errors()}]
        if not lawful:
            expected = f"status {apart[0].request.status.name} in {apart[0]}"
            port.violation("S1", expected, request.status.name)
        return lawful or apart[:1]

    def _overtaken_by(self, passage: Passage, port: Port) -> Passage | None:
        queue = self._queue(passage)
        earlier = queue[: queue.index(passage)]
        return next((other for other in earlier if other.egress is port and other.owed), None)

    def _queue(self, passage: Passage) -> list[Passage]:
        return self._waiting[passage.request.destination][passage.ingress]
