"""The far end's requests, from a peer's buffer through its memory to their responses (X2 to X9)."""

from collections import deque
from random import Random
from typing import NamedTuple

from ..chains import Chains
from ..codec import cost_of
from ..fields import Kind
from ..memory import Memory
from ..messages import Request, Response
from ..padding import noisy_response

MAX_SHUFFLE = 64  # cycles by which a response may be held, so that later ones can pass it
MAX_ACCESSES = 16  # that the memory holds at once


class _Entry(NamedTuple):
    request: Request
    due: int
    malformed: bool
    """It only closes its chain, in its turn (P6)."""
    chains: Chains
    """Those of its epoch."""


class Completer:
    """An access that has begun cannot be withdrawn, as on AXI, so it outlasts its epoch."""

    def __init__(self, rng: Random) -> None:
        self._rng = rng
        self._accesses: deque[_Entry] = deque()
        self._cycles_spent = 0  # on the oldest access
        self.begin_epoch()

    def begin_epoch(self) -> None:
        self.held = 0
        """Flits in the buffer."""
        self._chains = Chains()
        self._buffer: deque[_Entry] = deque()
        self._responses: list[tuple[int, Response]] = []

    def reset_memory(self) -> None:
        self._accesses.clear()
        self._cycles_spent = 0

    @property
    def ready(self) -> bool:
        """Nothing of an earlier epoch is left (X9)."""
        return not self._accesses or self._accesses[0].chains is self._chains

    @property
    def has_work(self) -> bool:
        return bool(self._buffer or self._accesses)

    @property
    def idle(self) -> bool:
        return not self.has_work and not self._responses

    def accept(self, request: Request, due: int) -> None:
        self._buffer.append(_Entry(request, due, False, self._chains))
        self.held += cost_of(request).request

    def drop(self, request: Request) -> None:
        self._buffer.append(_Entry(request, 0, True, self._chains))

    def begin_access(self, now: int) -> int:
        """Give the memory the oldest request if it is due (X5), and return the credits freed."""
        if not self._buffer or self._buffer[0].due > now or len(self._accesses) == MAX_ACCESSES:
            return 0
        entry = self._buffer.popleft()
        self._accesses.append(entry)
        cost = 0 if entry.malformed else cost_of(entry.request).request
        self.held -= cost
        return cost

    def spend_cycle(self, access_cycles: int, link_up: bool) -> bool:
        """Let the memory work, and say whether its oldest access can finish."""
        if not self._accesses:
            return False
        self._cycles_spent += 1
        # X8: the write of an ATOMIC is an access of its own.
        waits = self.ready and self._accesses[0].request.kind == Kind.ATOMIC and not link_up
        return self._cycles_spent > access_cycles and not waits

    def finish_access(self, now: int, memory: Memory, out_of_order: bool, noisy: bool) -> None:
        request, _, malformed, chains = self._accesses.popleft()
        self._cycles_spent = 0
        is_current = chains is self._chains
        if malformed:
            chains.close(request.source)
            return
        if request.kind == Kind.ATOMIC and not is_current:  # X8: it has read, and may not write
            return
        outcome, data = memory.execute(chains.void_if_broken(request))
        status = chains.advance(request, outcome)
        if request.kind.is_answered and is_current:
            response = Response(request.tag, status, data)
            if noisy:
                response = noisy_response(response, request, self._rng)
            self._queue(response, now, out_of_order)

    def take_response(self, now: int, credits: int) -> Response | None:
        for index, (due, response) in enumerate(self._responses):
            if due <= now:
                if cost_of(response).response > credits:
                    return None  # or short ones could starve it
                return self._responses.pop(index)[1]
        return None

    def _queue(self, response: Response, now: int, out_of_order: bool) -> None:
        due = now + self._rng.randrange(MAX_SHUFFLE) if out_of_order else now
        self._responses.append((due, response))
        # A backlog is all due, so delays alone would leave it in order. Overtaking only the
        # last one starves none.
        if out_of_order and self._rng.random() < 0.5:
            self._responses[-2:] = reversed(self._responses[-2:])
