"""A port without its link: two virtual channels each way, with their credits and tags."""

from amaranth import Module, Mux, ResetInserter, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ...link.flit import BEAT, LENGTH_BITS
from ..format import PACKETS
from ..streams import Gauge, Queue, moves
from .credits import Balance, Refund
from .lifecycle import Lifecycle, Timeout
from .screen import Screen
from .sender import CHANNELS, Sender
from .tags import TagTable

# No credit stands for this much of each buffer. A packet that has none to its name is refused at
# its header, by a level that is a few cycles old.
RESERVED_FLITS = 32
CROWDED_MARGIN = 24
# Far more than a buffer and any completer can hold.
MAX_OWED = 1 << 14

# As its requester sees it.
EXCHANGE = wiring.Signature({"requests": Out(PACKETS), "responses": In(PACKETS)})
# As a port offers it to a completer, which begins no request while `paused`, and refuses those that
# it has not begun while `void` (X8).
INBOUND = wiring.Signature({**EXCHANGE.members, "paused": Out(1), "void": Out(1)})
# A link is `usable` when a request would be sent, and `dead` when it would fail at once. Until a
# link has first been up, its time-out runs only while it is `wanted`.
STANDING = wiring.Signature({"usable": Out(1), "dead": Out(1), "wanted": In(1)})


class Channels(wiring.Component):
    """Gives every answered request on `outbound` exactly one response, whatever the link does.

    Requests wait while the link is down, until it is dead. With `impatient` they also fail while an
    ended epoch is being cleared up, so that two ports of a switch cannot wait for each other.
    """

    outbound: wiring.PureInterface
    inbound: wiring.PureInterface
    standing: wiring.PureInterface
    to_link: stream.Interface
    arrived: Signal
    arrived_flit: data.View
    arrived_length: Signal
    link_up: Signal
    in_epoch: Signal
    abandon: Signal
    timed_out: Signal
    malformed: Signal

    def __init__(self, depth: int, timeout: int, *, impatient: bool = False) -> None:
        self._depth, self._timeout, self._impatient = depth, timeout, impatient
        self.room = depth - RESERVED_FLITS
        self.balances = {channel: Balance() for channel in CHANNELS}
        self.refunds = {channel: Refund(self.room) for channel in CHANNELS}
        super().__init__(
            {
                "outbound": In(EXCHANGE),
                "inbound": Out(INBOUND),
                "standing": Out(STANDING),
                "to_link": Out(PACKETS),
                "arrived": In(1),
                "arrived_flit": In(BEAT),
                "arrived_length": In(LENGTH_BITS),
                "link_up": In(1),
                "in_epoch": In(1),
                "abandon": Out(1),
                "timed_out": Out(1),
                "malformed": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.sender = sender = Sender()
        m.submodules.screen = screen = Screen()
        m.submodules.tags = tags = TagTable()
        m.submodules.lifecycle = life = Lifecycle()
        m.submodules.timeout = timeout = Timeout(self._timeout)
        m.submodules.owed = owed = Gauge(MAX_OWED)
        buffers = {channel: Queue(BEAT, self._depth) for channel in CHANNELS}

        wiring.connect(m, wiring.flipped(self.outbound.requests), sender.requests)
        wiring.connect(m, wiring.flipped(self.inbound.responses), sender.responses)
        wiring.connect(m, sender.link, wiring.flipped(self.to_link))
        wiring.connect(m, sender.tags, tags.issuer)
        wiring.connect(m, screen.tags, tags.retirer)
        wiring.connect(m, buffers["request"].head, wiring.flipped(self.inbound.requests))
        wiring.connect(m, buffers["response"].head, wiring.flipped(self.outbound.responses))
        m.d.comb += [
            screen.valid.eq(self.arrived),
            screen.flit.eq(self.arrived_flit),
            screen.length.eq(self.arrived_length),
            screen.accepting.eq(life.open),
            screen.close_chains.eq(life.stopping),
            self.malformed.eq(screen.malformed),
            owed.up.eq(screen.answer_owed),
            owed.down.eq(sender.response_begun),
        ]

        refusing = timeout.dead | (self._impatient & ~life.answered)
        discards = {"request": life.closed & refusing, "response": life.closed}
        for channel, buffer in buffers.items():
            balance, refund = self.balances[channel], self.refunds[channel]
            m.submodules[f"{channel}_buffer"] = buffer
            m.submodules[f"{channel}_balance"] = ResetInserter(~self.in_epoch)(balance)
            m.submodules[f"{channel}_refund"] = ResetInserter(~life.open)(refund)
            m.d.comb += [
                buffer.push.eq(screen.push[channel]),
                buffer.entry.eq(getattr(screen, channel)),
                balance.given.eq(screen.credits[channel]),
                balance.spend.eq(sender.spend[channel] & ~life.discard),
                refund.read.eq(moves(buffer.head)),
                refund.dropped.eq(screen.dropped[channel]),
                refund.sent.eq(sender.header_sent),
                sender.credits[channel].eq(refund.offer),
            ]
            m.d.sync += [
                screen.crowded[channel].eq(buffer.level >= self._depth - CROWDED_MARGIN),
                sender.allowed[channel].eq(Mux(life.open, balance.enough, discards[channel])),
            ]

        # A failure is told only once the far end can begin nothing more of its epoch (X8).
        far_end_stopped = (life.closed | life.settling) & (self.in_epoch | timeout.dead)
        was_up = Signal()
        m.d.comb += [
            sender.credits_due.eq(self.refunds["request"].due | self.refunds["response"].due),
            sender.discard.eq(life.discard),
            sender.forget.eq(life.forget),
            life.in_epoch.eq(self.in_epoch),
            life.sender_idle.eq(sender.idle),
            timeout.out_of_service.eq(~self.standing.usable & (was_up | self.standing.wanted)),
            timeout.healthy.eq(self.standing.usable & (self.arrived | tags.empty)),
            timeout.revive.eq(life.settling),
            self.abandon.eq(timeout.abandon),
            self.timed_out.eq(timeout.expired),
            self.standing.dead.eq(timeout.dead),
        ]
        m.d.sync += [
            was_up.eq(was_up | self.link_up),
            tags.sweep.eq(far_end_stopped & ~screen.crowded.response & ~tags.empty),
            life.answered.eq(owed.empty & buffers["request"].empty),
            life.cleared.eq(tags.empty & buffers["response"].empty & screen.chains_closed),
            self.standing.usable.eq(self.link_up & life.open),
            self.inbound.paused.eq(~self.link_up),
            self.inbound.void.eq(~life.open),
        ]
        return m
