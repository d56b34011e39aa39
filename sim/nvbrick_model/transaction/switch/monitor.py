"""The switch monitor: it joins the links' monitors, and follows chains and tags."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from ..chains import Chains
from ..faults import response_fault
from ..fields import WIDTHS, Kind
from ..messages import Request, Response
from ..monitor import TransactionMonitor
from .passage import Departure, Passage, describe
from .port import PortWatch
from .request_rules import RequestRules
from .response_rules import check_response


@dataclass
class _Epoch:
    """What one link forgets when its epoch ends."""

    chains: Chains = field(default_factory=Chains)
    last_posted: dict[int, Passage] = field(default_factory=dict)  # by `source`
    unanswered: dict[int, Passage] = field(default_factory=dict)  # by the tag that arrived
    outstanding: dict[int, Departure] = field(default_factory=dict)  # by the tag that left
    onward_chains: Chains = field(default_factory=Chains)


class SwitchMonitor:
    """Joins `links` before their first packets, and adds to the `violations` of the link at fault.

    The switch is the end named `end` on each. `routes` gives the onward link for a link and a
    destination, with links counted by their place in `links`. The switch may refuse a `source` of
    `sources` or more (S3). The far ends must keep X1.
    """

    def __init__(
        self,
        links: Sequence[TransactionMonitor],
        routes: Mapping[tuple[int, int], int],
        *,
        end: str = "a",
        sources: int = 1 << WIDTHS["source"],
    ) -> None:
        if any(end not in link.reports for link in links):
            raise ValueError(f"each link must have an end {end!r}")
        if any(link.reports[end].statistics.packets for link in links):
            raise ValueError("a SwitchMonitor must be attached before the first packet")
        self._check_links([*routes.values(), *(link for link, _ in routes)], len(links))
        self.forwarded = 0
        """Requests that have left, with the switch's own FLUSHes."""
        self._sources = sources
        self._ports = [
            PortWatch(number, link.reports[end], link.statistics[end], self)
            for number, link in enumerate(links)
        ]
        self._routes = {key: self._ports[onward] for key, onward in routes.items()}
        self._epochs = {port: _Epoch() for port in self._ports}
        self._requests = RequestRules()

    def reroute(self, link: int, destination: int, onward: int | None) -> None:
        """Change a route, or remove it. What is in the switch may then go by any link, or fail."""
        self._check_links([link, onward or 0], len(self._ports))
        old = self._routes.pop((link, destination), None)
        if onward is not None:
            self._routes[link, destination] = self._ports[onward]
        if old is self._routes.get((link, destination)):
            return
        epoch = self._epochs[self._ports[link]]
        for source, chain in epoch.chains.open.items():
            if chain.destination == destination:
                epoch.last_posted[source].chain_rerouted = True
        for passage in self._requests.waiting():
            if (passage.ingress.number, passage.request.destination) == (link, destination):
                passage.rerouted = True

    def check_empty(self) -> None:
        """Call when the traffic has ended: the switch may keep no request and no response."""
        for passage in self._requests.waiting():
            if passage.owed:
                passage.ingress.violation("S1", f"{passage} to leave", "it lost")
        for port, epoch in self._epochs.items():
            for passage in epoch.unanswered.values():
                answered = [departure.response for departure in passage.departures]
                if answered and all(answered) and port.service is not None:
                    port.violation("S1", f"the response to {passage} to leave", "it lost")

    @staticmethod
    def _check_links(numbers: list[int], count: int) -> None:
        for number in numbers:
            if not 0 <= number < count:
                raise ValueError(f"a route has link {number}, but the links are 0 to {count - 1}")

    # The ports' listener.

    def on_epoch(self, port: PortWatch) -> None:
        self._epochs[port] = _Epoch()
        self._requests.on_epoch(port)

    def on_ready(self, port: PortWatch) -> None:
        """S5. All that has left for this link so far is of its earlier epochs."""
        for egress, epoch in self._epochs.items():
            if egress.service is None:  # all may have failed there
                continue
            sources, onward = self._requests.sources_of(port, egress), f"on link {egress.number}"
            requests = [departure.request for departure in epoch.outstanding.values()]
            still_open = sources & epoch.onward_chains.open.keys()
            unclosed = [each for each in still_open if self._requests.owes_flush(egress, each)]
            if unanswered := [request for request in requests if request.source in sources]:
                expected = f"an answer to the {describe(unanswered[0])} {onward} first"
                port.violation("S5", expected, "request credits")
            elif unclosed:
                expected = f"a FLUSH for the chain of source {min(unclosed)} {onward} first"
                port.violation("S5", expected, "request credits")

    def on_arrival(self, port: PortWatch, message: Request | Response, malformed: bool) -> None:
        epoch = self._epochs[port]
        if isinstance(message, Response):
            departure = epoch.outstanding.get(message.tag)
            if departure and not response_fault(message, departure.request):
                epoch.outstanding.pop(message.tag).response = message
        elif malformed:
            epoch.chains.close(message.source)
        else:
            self._admit(port, epoch, message)

    def on_departure(self, port: PortWatch, message: Request | Response) -> None:
        epoch = self._epochs[port]
        if isinstance(message, Request):
            self.forwarded += 1
            departure = Departure(message, port)
            self._requests.on_departure(departure)
            epoch.onward_chains.advance(message, message.status)
            if message.kind.is_answered:
                epoch.outstanding[message.tag] = departure
        elif passage := epoch.unanswered.pop(message.tag, None):  # or the link's monitor cites X2
            check_response(passage, message)
            self._requests.on_answered(passage)

    def _admit(self, port: PortWatch, epoch: _Epoch, request: Request) -> None:
        source = request.source
        continues = request.chained and not epoch.chains.is_broken(request)
        passage = Passage(
            epoch.chains.void_if_broken(request),
            port,
            self._routes.get((port.number, request.destination)),
            source >= self._sources,
            epoch.last_posted[source] if continues else None,
        )
        if request.kind.is_chainable and not request.chained and source in epoch.chains.open:
            for earlier in epoch.last_posted[source].chain():
                earlier.cut_short = True
        epoch.chains.advance(request, request.status)
        self._requests.add(passage)
        if request.kind == Kind.POSTED:
            epoch.last_posted[source] = passage
        else:
            epoch.unanswered[request.tag] = passage
