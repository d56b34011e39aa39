"""What keeps the completers of one memory out of each other's way (X7, X8)."""

from amaranth import Cat, Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ...lib.arbiter import Arbiter
from ...lib.gates import select
from ...lib.states import States

# As a completer sees it.
LOCK_USER = wiring.Signature(
    {
        "wants": Out(1),  # it has an atomic, until that is done
        "writing": Out(1),  # it has a write in flight
        "stranded": Out(1),  # it has one for a link that is down
        "progress": Out(1),  # pulse: one of its writes or atomics has advanced
        "granted": In(1),  # its atomic may run
        "hold": In(1),  # it may begin no plain write
        "moving": In(1),  # pulse: any user's `progress`, for those that wait for it
    }
)
# From a change of `hold`, until `writing` shows the last write that began before it.
SETTLING_CYCLES = 4


class Lock(wiring.Component):
    """Grants one atomic at a time, in turn, once no write is in flight on any link.

    Plain writes get their chance between two atomics. They also wait for a stranded write, which
    would otherwise overwrite the one that replaces it on another link.
    """

    def __init__(self, users: int) -> None:
        super().__init__({"users": In(LOCK_USER).array(users)})  # one for each completer

    def elaborate(self, platform: object) -> Module:
        m = Module()
        users = self.users
        m.submodules.arbiter = arbiter = Arbiter(len(users))
        state = States(m, "FREE", "DRAINING", "GRANTED")
        wanted = select([user.wants for user in users], arbiter.holder)
        writing = Cat(user.writing for user in users).any()
        stranded = Cat(user.stranded for user in users).any()
        # The turn visits every user for a cycle, so that no choice among them lies in its loop.
        m.d.comb += [arbiter.wants.eq(-1), arbiter.advance.eq(~wanted & ~state["GRANTED"])]

        hold, moving = Signal(), Signal()
        was_taken = Signal(SETTLING_CYCLES)
        m.d.sync += [
            was_taken.eq(was_taken << 1 | ~state["FREE"]),
            hold.eq(~state["FREE"] | stranded),
            moving.eq(Cat(user.progress for user in users).any()),
        ]
        with state.during("FREE"), m.If(~was_taken.any()):
            state.go("DRAINING")
        with state.during("DRAINING"), m.If(was_taken.all() & ~writing):
            state.go("GRANTED")
        with m.If(~wanted):
            state.go("FREE")

        for place, user in enumerate(users):
            m.d.comb += [
                user.hold.eq(hold),
                user.moving.eq(moving),
                user.granted.eq(state["GRANTED"] & (arbiter.holder == place)),
            ]
        return m
