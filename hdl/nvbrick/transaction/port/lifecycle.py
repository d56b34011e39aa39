"""What each half of a port does between two epochs (X8, X9)."""

from amaranth import Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ...lib.states import States


class Lifecycle(wiring.Component):
    """Goes from OPEN through STOPPING, CLOSED and SETTLING to OPEN again. It begins CLOSED.

    The two states between let the sender finish a packet, so that no packet is half discarded.
    """

    in_epoch: In(1)  # the link's epoch is RUNNING
    sender_idle: In(1)  # this half's channel of the sender is
    finished: In(1)  # the last epoch's requests are; CLOSED waits for it
    cleared: In(1)  # so is every trace of them; SETTLING waits for it
    open: Out(1)  # the state, as are the next three
    stopping: Out(1)  # the epoch has ended
    closed: Out(1)  # the sender has stopped
    settling: Out(1)  # a new epoch runs
    discard: Out(1, init=1)  # for the sender; from CLOSED until OPEN
    forget: Out(1)  # for the sender; late in SETTLING

    def elaborate(self, platform: object) -> Module:
        m = Module()
        state = States(m, "CLOSED", "SETTLING", "OPEN", "STOPPING")
        for name in ("closed", "settling", "open", "stopping"):
            m.d.comb += getattr(self, name).eq(state[name.upper()])

        # The sender's reports lag, so it counts as still only when it has been idle for 6 cycles.
        quiet = Signal(6)
        still = quiet.all()
        m.d.sync += [
            quiet.eq(quiet << 1 | ((self.stopping | self.settling) & self.sender_idle)),
            self.forget.eq(self.settling & quiet[2:4].all() & self.sender_idle),
        ]

        def go(name: str) -> None:
            state.go(name)
            m.d.sync += [quiet.eq(0), self.forget.eq(0)]

        with state.during("OPEN"), m.If(~self.in_epoch):
            go("STOPPING")
        with state.during("STOPPING"), m.If(still):
            go("CLOSED")
            m.d.sync += self.discard.eq(1)
        with state.during("CLOSED"), m.If(self.in_epoch & self.finished):
            go("SETTLING")
        with state.during("SETTLING"):
            with m.If(~self.in_epoch):
                go("CLOSED")
            with m.Elif(still & self.cleared):
                go("OPEN")
                m.d.sync += self.discard.eq(0)
        return m
