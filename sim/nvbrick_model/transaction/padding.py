"""The bits of a payload that mean nothing (P7): clearing them, and filling them with noise."""

from dataclasses import replace
from random import Random

from ..bits import FLIT_BITS, FLIT_BYTES, byte_mask, ones
from .fields import Kind, Operation, Status
from .messages import Request, Response


def zeroed_request(request: Request) -> Request:
    """A well formed request, as P7 would have it sent."""
    enables = None if request.enables is None else request.enables & request.covered
    return replace(request, data=_kept(request.data, _request_bytes(request)), enables=enables)


def zeroed_response(response: Response, request: Request) -> Response:
    return replace(response, data=_kept(response.data, _response_bytes(response, request)))


def noisy_request(request: Request, rng: Random) -> Request:
    enables = request.enables
    if enables is not None:
        enables |= rng.getrandbits(FLIT_BITS) & ~request.covered
    data = _with_noise(request.data, _request_bytes(request), rng)
    return replace(request, data=data, enables=enables)


def noisy_response(response: Response, request: Request, rng: Random) -> Response:
    """Half the errors get data flits too, as X2 allows."""
    data = response.data or (0,) * (request.response_flits * rng.getrandbits(1))
    return replace(response, data=_with_noise(data, _response_bytes(response, request), rng))


def _request_bytes(request: Request) -> int:
    """Those that mean something, in the layout of a BE flit."""
    if request.status != Status.OKAY:
        return 0
    if request.kind == Kind.ATOMIC and request.operation == Operation.COMPARE_SWAP:
        neighbour = request.address % FLIT_BYTES ^ request.length  # X6
        return request.covered | ones(request.length) << neighbour
    return request.covered if request.enables is None else request.covered & request.enables


def _response_bytes(response: Response, request: Request) -> int:
    return request.covered if response.status == Status.OKAY else 0


def _kept(flits: tuple[int, ...], meaningful: int) -> tuple[int, ...]:
    return tuple(flit & _mask(meaningful, beat) for beat, flit in enumerate(flits))


def _with_noise(flits: tuple[int, ...], meaningful: int, rng: Random) -> tuple[int, ...]:
    return tuple(
        flit | rng.getrandbits(FLIT_BITS) & ~_mask(meaningful, beat)
        for beat, flit in enumerate(flits)
    )


def _mask(meaningful: int, beat: int) -> int:
    """The bits of that beat's data flit that are in the `meaningful` bytes."""
    return byte_mask(meaningful >> FLIT_BYTES * beat)
