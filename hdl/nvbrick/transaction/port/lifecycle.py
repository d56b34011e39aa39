"""What each half of a port does between two epochs (X8, X9)."""

from amaranth import Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out


class Lifecycle(wiring.Component):
    """Goes from OPEN through STOPPING, CLOSED and SETTLING to OPEN again.

    The two states between let the sender finish a packet, so that no packet is half discarded.
    CLOSED lasts until a new epoch runs and the old one's requests are `finished`, and SETTLING
    until their traces are `cleared`.
    """

    in_epoch: Signal
    sender_idle: Signal
    finished: Signal
    cleared: Signal
    open: Signal
    stopping: Signal
    closed: Signal
    settling: Signal
    discard: Signal
    forget: Signal

    def __init__(self) -> None:
        inputs = dict.fromkeys(("in_epoch", "sender_idle", "finished", "cleared"), In(1))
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
        with m.If(self.closed & self.in_epoch & self.finished):
            go(self.closed, self.settling)
        with m.If(self.settling & ~self.in_epoch):
            go(self.settling, self.closed)
        with m.Elif(self.settling & still & self.cleared):
            go(self.settling, self.open)
            m.d.sync += self.discard.eq(0)
        return m
