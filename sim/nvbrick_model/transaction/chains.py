"""The chains that are open at a receiver, through one epoch (X3, X4)."""

from dataclasses import replace
from typing import NamedTuple

from .fields import Kind, Status
from .messages import Request


class Chain(NamedTuple):
    destination: int
    outcome: Status


class Chains:
    def __init__(self) -> None:
        self.open: dict[int, Chain] = {}
        """By `source`."""

    def is_broken(self, request: Request) -> bool:
        return request.chained and request.source not in self.open

    def void_if_broken(self, request: Request) -> Request:
        if self.is_broken(request):
            return replace(request, status=max(request.status, Status.SLVERR))
        return request

    def advance(self, request: Request, outcome: Status) -> Status:
        """Take a request's own outcome, and return the worst of its chain so far."""
        if not request.kind.is_chainable:
            return outcome
        chain = self.open.pop(request.source, None)
        if chain and request.chained:
            outcome = max(outcome, chain.outcome)
        if request.kind == Kind.POSTED and (chain or not request.chained):
            self.open[request.source] = Chain(request.destination, outcome)
        return outcome

    def close(self, source: int) -> None:
        """For a malformed request (P6)."""
        self.open.pop(source, None)
