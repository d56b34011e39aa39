"""What keeps the completers of one memory out of each other's way (X7, X8)."""

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

# A completer `wants` the lock until its atomic is done, and begins no plain write during `hold`. It
# is `stranded` when it is `writing` for a link that is down. Its `progress` is that of a write or
# an atomic, and reaches those that wait for it as `moving`.
LOCK_USER = wiring.Signature(
    dict.fromkeys(("wants", "writing", "stranded", "progress"), Out(1))
    | dict.fromkeys(("granted", "hold", "moving"), In(1))
)
# From a change of `hold`, until `writing` shows the last write that began before it.
SETTLING_CYCLES = 4


class Lock(wiring.Component):
    """Grants one atomic at a time, in turn, once no write is in flight on any link.

    Plain writes get their chance between two atomics. They also wait for a stranded write, which
    would otherwise overwrite the one that replaces it on another link.
    """

    users: list[wiring.PureInterface]

    def __init__(self, users: int) -> None:
        super().__init__({"users": In(LOCK_USER).array(users)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        turn = Signal(len(self.users), init=1)
        wanted = (Cat(user.wants for user in self.users) & turn).any()
        writing = Cat(user.writing for user in self.users).any()
        stranded = Cat(user.stranded for user in self.users).any()
        taken, granted, hold, moving = Signal(), Signal(), Signal(), Signal()
        history = Signal(SETTLING_CYCLES)

        m.d.sync += [history.eq(history << 1 | taken), hold.eq(taken | stranded)]
        m.d.sync += moving.eq(Cat(user.progress for user in self.users).any())
        with m.If(~wanted):
            m.d.sync += [
                taken.eq(0),
                granted.eq(0),
                turn.eq(Mux(granted, turn, turn.rotate_left(1))),
            ]
        with m.Elif(taken):
            m.d.sync += granted.eq(granted | (history.all() & ~writing))
        with m.Elif(~history.any()):
            m.d.sync += taken.eq(1)
        for user, has_turn in zip(self.users, turn, strict=True):
            m.d.comb += [
                user.hold.eq(hold),
                user.moving.eq(moving),
                user.granted.eq(granted & has_turn),
            ]
        return m
