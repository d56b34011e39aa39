"""A peer's own requests: their queue, tags and failure (X1, X2, X8)."""

from collections import deque

from ..faults import Fault, response_fault
from ..fields import TAGS, Status
from ..messages import Request, Response
from .ticket import Submission


class Requester:
    def __init__(self) -> None:
        self.queue: deque[Submission] = deque()
        """Not yet sent, so they outlast an epoch."""
        self.failing: list[Submission] = []
        """Those of an ended epoch whose user may not be told yet (X8)."""
        # A list, because a raw packet may reuse a tag on purpose.
        self._outstanding: dict[int, list[tuple[Request, Submission]]] = {}
        self._next_tag = 0

    @property
    def outstanding(self) -> int:
        return sum(map(len, self._outstanding.values()))

    @property
    def has_outstanding(self) -> bool:
        return bool(self._outstanding)

    def free_tag(self) -> int | None:
        """They are taken in turn, so that even light traffic uses them all."""
        if len(self._outstanding) == TAGS:
            return None
        while self._next_tag in self._outstanding:
            self._next_tag = (self._next_tag + 1) % TAGS
        return self._next_tag

    def on_sent(self, request: Request | None) -> None:
        """The queue's first submission has gone, and the far end will read it as `request`."""
        submission = self.queue.popleft()
        if request and request.kind.is_answered:
            self._outstanding.setdefault(request.tag, []).append((request, submission))
            self._next_tag = (request.tag + 1) % TAGS
        else:
            submission.status = Status.OKAY

    def on_response(self, response: Response) -> Fault | None:
        waiting = self._outstanding.get(response.tag, [])
        if fault := response_fault(response, waiting[0][0] if waiting else None):
            return fault  # P6: the tag stays as it was
        _, submission = waiting.pop(0)
        submission.status, submission.data = response.status, response.data
        if not waiting:
            del self._outstanding[response.tag]
        return None

    def end_epoch(self) -> None:
        self.failing += [
            submission for waiting in self._outstanding.values() for _, submission in waiting
        ]
        self._outstanding.clear()

    def tell_failures(self) -> None:
        for submission in self.failing:
            submission.status, submission.failed = Status.SLVERR, True
        self.failing.clear()
