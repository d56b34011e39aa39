"""When a port gives up on its link, and how it keeps the far end from doing so (X10, X11)."""

from amaranth import Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ..countdown import countdown

# The far end's link is down within 2,200 cycles (T11) and the longest cable (L5).
GUARD_CYCLES = 2560
# Half of what X11 allows, which leaves time for a packet that is under way.
BUSY_CYCLES = 512


class Timeout(wiring.Component):
    """Counts the cycles `out_of_service` since `healthy`, and those `stalled` since `progress`.

    When either reaches `cycles` it holds `abandon` until the far end must have noticed, and is then
    `dead` until `revive`. A link that keeps coming up and carries nothing thus times out too.
    """

    out_of_service: Signal
    healthy: Signal
    stalled: Signal
    progress: Signal
    revive: Signal
    expired: Signal
    abandon: Signal
    dead: Signal

    def __init__(self, cycles: int) -> None:
        self._cycles = cycles
        inputs = ("out_of_service", "healthy", "stalled", "progress", "revive")
        outputs = ("expired", "abandon", "dead")
        super().__init__(dict.fromkeys(inputs, In(1)) | dict.fromkeys(outputs, Out(1)))

    def elaborate(self, platform: object) -> Module:
        m = Module()
        outage = self._count(m, "outage", self.out_of_service, self.healthy)
        stall = self._count(m, "stall", self.stalled, self.progress)
        guard_over = countdown(m, "guard", GUARD_CYCLES, restart=~self.abandon)
        m.d.sync += self.expired.eq((outage | stall) & ~self.abandon)
        with m.If(self.abandon):
            with m.If(guard_over):
                m.d.sync += [self.abandon.eq(0), self.dead.eq(1)]
        with m.Elif(outage | stall):
            m.d.sync += self.abandon.eq(1)
        with m.Elif(self.revive):
            m.d.sync += self.dead.eq(0)
        return m

    def _count(self, m: Module, name: str, run: Signal, restart: Signal) -> Signal:
        runs, restarts = Signal(name=f"{name}_runs"), Signal(name=f"{name}_restarts")
        m.d.sync += [runs.eq(run), restarts.eq(restart | self.abandon)]
        return countdown(m, name, self._cycles, restart=restarts, run=runs)


class BusyNotice(wiring.Component):
    """Is `due` some time after `progress`, unless the far end has been `told` or all is `done`.

    It waits for `link_up`, since what is queued in an outage may end with the epoch.
    """

    progress: Signal
    link_up: Signal
    told: Signal
    done: Signal
    due: Signal

    def __init__(self) -> None:
        inputs = ("progress", "link_up", "told", "done")
        super().__init__(dict.fromkeys(inputs, In(1)) | {"due": Out(1)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        untold = Signal()
        waited = countdown(m, "wait", BUSY_CYCLES, restart=~untold)
        m.d.sync += [
            untold.eq((untold | self.progress) & ~self.told & ~self.done),
            self.due.eq(untold & waited & self.link_up & ~self.told),
        ]
        return m
