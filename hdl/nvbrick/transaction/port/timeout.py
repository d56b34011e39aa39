"""When a port gives up on its link, and how it keeps the far end from doing so (X10, X11)."""

from amaranth import Module, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ...dimensions import STANDARD, Dimensions
from ...lib.timer import Timer


class Timeout(wiring.Component):
    """Gives up on the link once an outage or a stall has lasted more than `cycles`.

    An outage is not over until the link is `healthy`, so one that keeps coming up and carries
    nothing times out too.
    """

    tick: In(1, init=1)  # a flit time passes
    out_of_service: In(1)  # counts towards an outage
    healthy: In(1)  # starts that count again
    stalled: In(1)  # counts towards a stall
    progress: In(1)  # starts that count again
    revive: In(1)  # clears `dead`
    expired: Out(1)  # pulse: it has given up
    abandon: Out(1)  # from then, until the far end must have noticed
    dead: Out(1)  # from then

    def __init__(self, cycles: int, dimensions: Dimensions = STANDARD) -> None:
        self._cycles, self._guard_time = cycles, dimensions.guard_time
        super().__init__()

    def elaborate(self, platform: object) -> Module:
        m = Module()
        outage = self._too_long(m, "outage", self.out_of_service, self.healthy)
        stall = self._too_long(m, "stall", self.stalled, self.progress)
        guard = Timer(m, "guard", self._guard_time + 1, restart=~self.abandon, run=self.tick)
        m.d.sync += self.expired.eq((outage | stall) & ~self.abandon)
        with m.If(self.abandon):
            with m.If(guard.expired):
                m.d.sync += [self.abandon.eq(0), self.dead.eq(1)]
        with m.Elif(outage | stall):
            m.d.sync += self.abandon.eq(1)
        with m.Elif(self.revive):
            m.d.sync += self.dead.eq(0)
        return m

    def _too_long(self, m: Module, name: str, run: Signal, restart: Signal) -> Value:
        runs, restarts = Signal(name=f"{name}_runs"), Signal(name=f"{name}_restarts")
        m.d.sync += [runs.eq(run), restarts.eq(restart | self.abandon)]
        return Timer(m, name, self._cycles + 1, restart=restarts, run=runs).expired


class BusyNotice(wiring.Component):
    """Asks for a CREDIT with `busy` when the completer has long worked without answering."""

    progress: In(1)  # pulse: the completer's work has advanced
    told: In(1)  # pulse: the far end has been sent an answer, or `busy`
    done: In(1)  # the far end waits for nothing
    link_up: In(1)  # `due` waits for it, since what is queued in an outage may end with the epoch
    due: Out(1)  # until `told`

    def __init__(self, dimensions: Dimensions = STANDARD) -> None:
        self._busy_time = dimensions.busy_time
        super().__init__()

    def elaborate(self, platform: object) -> Module:
        m = Module()
        untold = Signal()
        waited = Timer(m, "waited", self._busy_time + 1, restart=~untold)
        m.d.sync += [
            untold.eq((untold | self.progress) & ~self.told & ~self.done),
            self.due.eq(untold & waited.expired & self.link_up & ~self.told),
        ]
        return m
