"""What a port does between two epochs, and when it gives up on its link (X8 to X10)."""

from amaranth import Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

# The far end's link is down within 2,200 cycles (T11) and the longest cable (L5).
GUARD_CYCLES = 2560


class Timeout(wiring.Component):
    """Counts the cycles with `out_of_service`, since the last with `healthy`.

    After `cycles` of them it holds `abandon` until the far end must have noticed, and is then
    `dead` until `revive`. A link that keeps coming up and carries nothing thus times out too.
    """

    out_of_service: Signal
    healthy: Signal
    revive: Signal
    expired: Signal
    abandon: Signal
    dead: Signal

    def __init__(self, cycles: int) -> None:
        self._cycles = cycles
        inputs = dict.fromkeys(("out_of_service", "healthy", "revive"), In(1))
        super().__init__(inputs | dict.fromkeys(("expired", "abandon", "dead"), Out(1)))

    def elaborate(self, platform: object) -> Module:
        m = Module()
        patience = Signal(range(-1, self._cycles + 1), init=self._cycles)
        guard = Signal(range(-1, GUARD_CYCLES + 1), init=GUARD_CYCLES)
        counting, restart = Signal(), Signal()
        m.d.sync += [
            counting.eq(self.out_of_service),
            restart.eq(self.healthy | self.abandon | self.dead),
            self.expired.eq(patience[-1] & ~self.abandon),
        ]
        with m.If(restart):
            m.d.sync += patience.eq(patience.init)
        with m.Elif(counting):
            m.d.sync += patience.eq(patience - 1)
        with m.If(guard[-1]):
            m.d.sync += [self.abandon.eq(0), self.dead.eq(1), guard.eq(guard.init)]
        with m.Elif(self.abandon):
            m.d.sync += guard.eq(guard - 1)
        with m.Elif(patience[-1]):
            m.d.sync += self.abandon.eq(1)
        with m.Elif(self.revive):
            m.d.sync += self.dead.eq(0)
        return m


class Lifecycle(wiring.Component):
    """Goes from OPEN through STOPPING, CLOSED and SETTLING to OPEN again.

    The two states between let the sender finish a packet, so that no packet is half discarded.
    CLOSED lasts until a new epoch runs and the old one's requests are `answered`, and SETTLING
    until its other traces are `cleared`.
    """

    in_epoch: Signal
    sender_idle: Signal
    answered: Signal
    cleared: Signal
    open: Signal
    stopping: Signal
    closed: Signal
    settling: Signal
    discard: Signal
    forget: Signal

    def __init__(self) -> None:
        inputs = dict.fromkeys(("in_epoch", "sender_idle", "answered", "cleared"), In(1))
        outputs = dict.fromkeys(("open", "stopping", "settling", "forget"), Out(1))
        super().__init__(inputs | outputs | {"closed": Out(1, init=1), "discard": Out(1, init=1)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        # The sender's reports lag, so a state between believes them only after some cycles.
        quiet = Signal(6)
        still = quiet.all()
        m.d.sync += [
            quiet.eq(quiet << 1 | ((self.stopping | self.settling) & self.sender_idle)),
            self.forget.eq(self.settling & quiet[2:4].all() & self.sender_idle),
        ]

        def go(old: Signal, new: Signal) -> None:
            m.d.sync += [old.eq(0), new.eq(1), quiet.eq(0), self.forget.eq(0)]

        with m.If(self.open & ~self.in_epoch):
            go(self.open, self.stopping)
        with m.If(self.stopping & still):
            go(self.stopping, self.closed)
            m.d.sync += self.discard.eq(1)
        with m.If(self.closed & self.in_epoch & self.answered):
            go(self.closed, self.settling)
        with m.If(self.settling & ~self.in_epoch):
            go(self.settling, self.closed)
        with m.Elif(self.settling & still & self.cleared):
            go(self.settling, self.open)
            m.d.sync += self.discard.eq(0)
        return m
