"""The reference memory behind a completer (P5, X5 to X7)."""

from ..bits import FLIT_BYTES
from .atomics import atomic_operands, atomic_result
from .faults import request_fault
from .fields import Kind, Status
from .messages import Request, check_span, from_flits, to_flits


class Memory:
    """The whole address space, 0 until written. With `atomics=False` it refuses them (X7)."""

    def __init__(self, atomics: bool = True) -> None:
        self.atomics = atomics
        self.errors: list[tuple[range, Status]] = []
        """A request that covers any of these addresses is refused whole."""
        self._bytes: dict[int, int] = {}

    def add_error(self, address: int, length: int, status: Status = Status.SLVERR) -> None:
        check_span(address, length)
        if Status(status) == Status.OKAY:
            raise ValueError("an error is SLVERR or DECERR, not OKAY")
        self.errors.append((range(address, address + length), Status(status)))

    def read(self, address: int, length: int) -> bytes:
        """From the side, so `errors` do not apply."""
        check_span(address, length)
        return bytes(self._bytes.get(at, 0) for at in range(address, address + length))

    def write(self, address: int, data: bytes) -> None:
        """From the side, so `errors` do not apply."""
        check_span(address, len(data))
        self._bytes.update(enumerate(data, address))

    def execute(self, request: Request) -> tuple[Status, tuple[int, ...]]:
        """One request's own outcome, whatever its chain's, and its response's data flits."""
        if fault := request_fault(request):
            raise ValueError(f"the request is malformed: {fault}")
        status = request.status or self._refusal(request)  # X2: a void one keeps its status
        if status != Status.OKAY or request.kind == Kind.FLUSH:
            return status, ()
        address = request.address
        if request.kind.is_write:
            data, base = from_flits(request.data), address - address % FLIT_BYTES
            self._bytes.update((at, data[at - base]) for at in request.enabled)
            return status, ()
        old = self.read(address, request.length)
        if request.kind == Kind.ATOMIC:
            m = int.from_bytes(old, "little")
            result = atomic_result(request.operation, request.size, m, *atomic_operands(request))
            self.write(address, result.to_bytes(len(old), "little"))
        return status, to_flits(address, old)

    def _refusal(self, request: Request) -> Status:
        start, end = request.address, request.address + request.length
        hit = [error for span, error in self.errors if max(start, span.start) < min(end, span.stop)]
        if request.kind == Kind.ATOMIC and not self.atomics:  # X7
            hit.append(Status.SLVERR)
        return max(hit, default=Status.OKAY)
