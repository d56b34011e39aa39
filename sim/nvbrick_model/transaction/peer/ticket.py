"""How a peer's user learns the outcome of requests."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from ...packet import Packet
from ..fields import Status
from ..messages import Request

T = TypeVar("T")


@dataclass(slots=True)
class Submission:
    """One request or raw packet, from the queue to its outcome."""

    content: Request | Packet
    needs_credits: bool = True
    status: Status | None = None
    data: tuple[int, ...] = ()
    failed: bool = False


class Ticket(Generic[T]):
    """Stands for one or more requests. One that gets no response is done, and OKAY, once sent."""

    def __init__(self, submissions: Sequence[Submission], result: Callable[[], T]) -> None:
        self._submissions = submissions
        self._result = result

    def __repr__(self) -> str:
        return f"<Ticket {'not done' if self.status is None else self.status.name}>"

    @property
    def done(self) -> bool:
        return all(submission.status is not None for submission in reversed(self._submissions))

    @property
    def status(self) -> Status | None:
        """The worst of the outcomes, or None until done."""
        if not self.done:
            return None
        return max(
            (submission.status or Status.OKAY for submission in self._submissions),
            default=Status.OKAY,
        )

    @property
    def failed(self) -> bool:
        """Whether a request was outstanding when its epoch ended (X8)."""
        return any(submission.failed for submission in self._submissions)

    @property
    def data(self) -> T | None:
        """None unless `status` is OKAY, since the data of an error means nothing (X2)."""
        return self._result() if self.status == Status.OKAY else None
