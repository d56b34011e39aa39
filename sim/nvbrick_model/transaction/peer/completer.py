"""The far end's requests, from a peer's buffer to their responses, in one epoch (X2 to X5)."""

from collections import deque
from random import Random

from ...bits import FLIT_BITS, FLIT_BYTES, ones
from ..chains import Chains
from ..codec import cost_of
from ..memory import Memory
from ..messages import Request, Response

MAX_SHUFFLE = 64  # cycles by which a response may be held, so that later ones can pass it


class Completer:
    def __init__(self, rng: Random) -> None:
        self.held = 0
        """Flits in the buffer."""
        self._rng = rng
        self._chains = Chains()
        # A malformed request leaves only its `source`, to close the chain in its turn (P6).
        self._buffer: deque[tuple[int, Request | int]] = deque()
        self._responses: list[tuple[int, Response]] = []

    @property
    def idle(self) -> bool:
        return not self._buffer and not self._responses

    def accept(self, request: Request, due: int) -> None:
        self._buffer.append((due, request))
        self.held += cost_of(request).request

    def drop(self, request: Request) -> None:
        self._buffer.append((0, request.source))

    def serve(self, now: int, memory: Memory, out_of_order: bool, noisy: bool) -> int:
        """Execute the oldest request if it is due (X5), and return the credits that this frees."""
        if not self._buffer or self._buffer[0][0] > now:
            return 0
        _, request = self._buffer.popleft()
        if isinstance(request, int):
            self._chains.close(request)
            return 0
        outcome, data = memory.execute(self._chains.void_if_broken(request))
        status = self._chains.advance(request, outcome)
        if request.kind.is_answered:
            response = Response(request.tag, status, self._noise(request, data) if noisy else data)
            due = now + self._rng.randrange(MAX_SHUFFLE) if out_of_order else now
            self._responses.append((due, response))
            # A backlog is all due, so delays alone would leave it in order. Overtaking only the
            # last one starves none.
            if out_of_order and self._rng.random() < 0.5:
                self._responses[-2:] = reversed(self._responses[-2:])
        cost = cost_of(request).request
        self.held -= cost
        return cost

    def take_response(self, now: int, credits: int) -> Response | None:
        for index, (due, response) in enumerate(self._responses):
            if due <= now:
                if cost_of(response).response > credits:
                    return None  # or short ones could starve it
                return self._responses.pop(index)[1]
        return None

    def _noise(self, request: Request, data: tuple[int, ...]) -> tuple[int, ...]:
        """Fill what P4 and X2 leave open: uncovered bytes, and the data of half the errors."""
        if not data:
            flits = request.response_flits * self._rng.getrandbits(1)
            return tuple(self._rng.getrandbits(FLIT_BITS) for _ in range(flits))
        covered = ones(8 * request.length) << 8 * (request.address % FLIT_BYTES)
        return tuple(
            flit | self._rng.getrandbits(FLIT_BITS) & ~(covered >> index * FLIT_BITS)
            for index, flit in enumerate(data)
        )
