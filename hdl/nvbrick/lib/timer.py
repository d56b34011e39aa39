"""The one timer."""

from typing import Literal

from amaranth import Module, Signal, Value


class Timer:
    """Counts the cycles with `run` since the last `restart`, and from `init` after a reset.

    When `count` gets to `length` the timer is `expired`, and `then` says what it does next. It may
    "stop" there, or "repeat" from 0. One whose user restarts it in time may "run on", which saves
    the gates for either.
    """

    def __init__(
        self,
        m: Module,
        name: str,
        length: int,
        *,
        restart: Value | int = 0,
        run: Value | int = 1,
        then: Literal["stop", "repeat", "run on"] = "stop",
        init: int = 0,
    ) -> None:
        self._name, self._length = name, length
        self.count = count = Signal(range(length + 1), name=name, init=init)
        self.expired = self.reaches(length)
        if then == "stop":
            run = ~self.expired & run
        elif then == "repeat" and length + 1 != 1 << len(count):
            restart = (self.expired & run) | restart
        with m.If(restart):
            m.d.sync += count.eq(0)
        with m.Elif(run):
            m.d.sync += count.eq(count + 1)

    def reaches(self, time: int) -> Value:
        """Is first set when `count` gets to `time`. It may come and go after that.

        No smaller number has all the ones of `time`, so only those bits need testing.
        """
        if not 0 < time <= self._length:
            raise ValueError(f"the timer {self._name} runs to {self._length}, so never to {time}")
        return self.count & time == time
