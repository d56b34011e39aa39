"""Named states for machines on a critical path."""

from collections.abc import Iterator
from contextlib import contextmanager

from amaranth import Module, Signal


class States:
    """As `m.FSM`, but with a flip-flop for each state, so that `states["NAME"]` takes no gate.

    The first of `names` is the state after a reset.
    """

    def __init__(self, m: Module, *names: str) -> None:
        self._m = m
        self._flags = {name: Signal(name=name.lower(), init=name == names[0]) for name in names}
        self._left = list(names)

    def __getitem__(self, name: str) -> Signal:
        return self._flags[name]

    @contextmanager
    def during(self, name: str) -> Iterator[None]:
        """As `m.State`."""
        self._left = [name]
        with self._m.If(self[name]):
            yield
        self._left = list(self._flags)

    def go(self, name: str) -> None:
        """As `m.next`. Outside `during`, it leaves whichever state the machine is in."""
        self._m.d.sync += [*(self[left].eq(0) for left in self._left), self[name].eq(1)]
