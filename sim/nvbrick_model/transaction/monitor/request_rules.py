"""The rules for one end as a requester, through one epoch (X1, X3)."""

from ...monitor.report import Report
from ..chains import Chains
from ..faults import response_fault
from ..fields import Status
from ..messages import Request, Response
from .statistics import TransactionStatistics


class RequestRules:
    def __init__(self, report: Report, statistics: TransactionStatistics) -> None:
        self._report = report
        self._statistics = statistics
        self._outstanding: dict[int, Request] = {}
        self._chains = Chains()

    def on_request(self, request: Request, malformed: bool) -> None:
        if malformed:  # P6: it will get no response
            self._chains.close(request.source)
            return
        if request.kind.is_chainable:
            self._follow_chain(request)
        if request.kind.is_answered:
            if other := self._outstanding.get(request.tag):
                seen = f"tag {request.tag}, which a {other.kind.name} holds"
                self._report.violation("X1", "a tag that is not outstanding", seen)
            self._outstanding[request.tag] = request
            statistics = self._statistics
            statistics.most_outstanding = max(statistics.most_outstanding, len(self._outstanding))

    def on_response(self, response: Response) -> None:
        if not response_fault(response, self._outstanding.get(response.tag)):
            del self._outstanding[response.tag]

    def _follow_chain(self, request: Request) -> None:
        chain = self._chains.open.get(request.source)
        self._statistics.broken_requests += request.chained and not chain
        self._statistics.unfinished_chains += bool(chain) and not request.chained
        # A void one may be the rest of a later chain, which an earlier hop found broken (X4).
        continues = request.chained and request.status == Status.OKAY
        if chain and continues and request.destination != chain.destination:
            expected = f"destination {chain.destination} in the chain of source {request.source}"
            self._report.violation("X3", expected, str(request.destination))
        self._chains.advance(request, request.status)
