"""What every set-up on the C++ engine has: its handle, its seeds, and running it."""

import ctypes
import random
import weakref
from collections.abc import Callable

from .engine import load_engine


class ScoreboardError(AssertionError):
    """A design broke a promise to its user."""


class Runner:
    """`kind` is the prefix of the engine's functions. `step` is the default for `run_until`."""

    def __init__(self, kind: str, seed: int, step: int) -> None:
        self._kind, self._step = kind, step
        self._seed, self._seeds = seed, random.Random(seed)
        self._engine = load_engine()
        self._handle = ctypes.c_void_p(getattr(self._engine, f"{kind}_create")())
        self._run = getattr(self._engine, f"{kind}_run")
        weakref.finalize(self, getattr(self._engine, f"{kind}_destroy"), self._handle)

    def run(self, cycles: int) -> None:
        if not self._run(self._handle, ctypes.c_int64(cycles)):
            raise ScoreboardError(f"{self._failure()} (engine seed {self._seed})")

    def run_until(self, done: Callable[[], object], limit: int, step: int | None = None) -> int:
        """The cycles that it took, rounded up to `step`."""
        step = step or self._step
        for elapsed in range(0, limit + 1, step):
            if done():
                return elapsed
            self.run(step)
        raise ScoreboardError(f"still waiting after {limit} cycles (engine seed {self._seed})")

    def _draw(self) -> ctypes.c_uint64:
        return ctypes.c_uint64(self._seeds.getrandbits(64))

    def _failure(self) -> str:
        return str(getattr(self._engine, f"{self._kind}_failure")(self._handle).decode())
