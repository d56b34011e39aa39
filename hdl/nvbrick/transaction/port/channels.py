"""A port without its link: two virtual channels each way, with their credits and tags."""

from amaranth import Const, Module, Mux, ResetInserter, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ...link.flit import BEAT, LENGTH_BITS
from ..countdown import countdown
from ..format import PACKETS
from ..streams import Gauge, Queue, moves
from .credits import Balance, Refund
from .lifecycle import Lifecycle
from .screen import Screen
from .sender import CHANNELS, Sender
from .tags import TagTable
from .timeout import GUARD_CYCLES, BusyNotice, Timeout

# No credit stands for this much of each buffer. A packet that has none to its name is refused at
# its header, by a level that is a few cycles old.
RESERVED_FLITS = 32
CROWDED_MARGIN = 24
# Far more than a buffer and any completer can hold.
MAX_OWED = 1 << 14

# As its requester sees it.
EXCHANGE = wiring.Signature({"requests": Out(PACKETS), "responses": In(PACKETS)})
# As a port offers it to a completer, which begins no request while `paused`, and refuses those that
# it has not begun while `void` (X8). It is `holding` while a POSTED is unfinished (X9), and shows
# `progress` whenever its work advances (X11).
INBOUND = wiring.Signature(
    {**EXCHANGE.members, "paused": Out(1), "void": Out(1), "holding": In(1), "progress": In(1)}
)
# A link is `usable` when a request would be sent, and `dead` when it would fail at once. Until a
# link has first been up, its time-out runs only while it is `wanted`.
STANDING = wiring.Signature({"usable": Out(1), "dead": Out(1), "wanted": In(1)})


class Channels(wiring.Component):
    """Gives every answered request on `outbound` exactly one response, whatever the link does.

    Requests wait while the link is down, until it is dead. Asking and serving each enter a new
    epoch in their own time: asking waits for the far end's serving, which waits for nobody.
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
    hearing: Signal
    tagged: Signal
    abandon: Signal
    timed_out: Signal
    malformed: Signal

    def __init__(self, depth: int, timeout: int) -> None:
        self._depth, self._timeout = depth, timeout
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
                "hearing": In(1),
                "tagged": In(1),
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
        m.submodules.asking = asking = Lifecycle()
        m.submodules.serving = serving = Lifecycle()
        m.submodules.notice = notice = BusyNotice()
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
            screen.close_chains.eq(serving.stopping),
            self.malformed.eq(screen.malformed),
            owed.up.eq(screen.answer_owed),
            owed.down.eq(sender.response_begun),
        ]

        # Asking sends requests and receives responses, and serving does the opposite.
        sends = {"request": asking, "response": serving}
        receives = {"request": serving, "response": asking}
        # Requests, sent or discarded, would otherwise leave no gap for a CREDIT.
        credit_waits = sender.credits_due & self.to_link.ready
        discards = {
            "request": asking.closed & timeout.dead & ~credit_waits,
            "response": serving.closed,
        }
        yields = {"request": sender.busy, "response": Const(0)}
        for channel, buffer in buffers.items():
            balance, refund = self.balances[channel], self.refunds[channel]
            sending, receiving = sends[channel], receives[channel]
            m.submodules[f"{channel}_buffer"] = buffer
            m.submodules[f"{channel}_balance"] = ResetInserter(~self.in_epoch)(balance)
            m.submodules[f"{channel}_refund"] = ResetInserter(~receiving.open)(refund)
            m.d.comb += [
                screen.accepting[channel].eq(receiving.open),
                buffer.push.eq(screen.push[channel]),
                buffer.entry.eq(getattr(screen, channel)),
                balance.given.eq(screen.credits[channel]),
                balance.spend.eq(sender.spend[channel] & sending.open),
                refund.read.eq(moves(buffer.head)),
                refund.dropped.eq(screen.dropped[channel]),
                refund.sent.eq(sender.header_sent),
                sender.credits[channel].eq(refund.offer),
                sender.discard[channel].eq(sending.discard),
                sending.in_epoch.eq(self.in_epoch),
                sending.sender_idle.eq(sender.idle[channel]),
            ]
            may_send = balance.enough & ~yields[channel]
            m.d.sync += [
                screen.crowded[channel].eq(buffer.level >= self._depth - CROWDED_MARGIN),
                sender.allowed[channel].eq(Mux(sending.open, may_send, discards[channel])),
            ]

        # Serving: ready once all of the last epoch is finished (X9).
        refunds_due = self.refunds["request"].due | self.refunds["response"].due
        m.d.comb += [
            serving.cleared.eq(screen.chains_closed),
            notice.progress.eq(self.inbound.progress),
            notice.link_up.eq(self.link_up),
            notice.told.eq(sender.answer_sent),
            notice.done.eq(serving.finished | ~self.tagged),
            sender.busy.eq(notice.due),
            sender.credits_due.eq(refunds_due | notice.due),
        ]
        m.d.sync += [
            serving.finished.eq(owed.empty & buffers["request"].empty & ~self.inbound.holding),
            self.inbound.paused.eq(~self.link_up),
            self.inbound.void.eq(~serving.open),
        ]

        # Asking: a failure is told only once nothing more of its epoch can begin (X8). The far end
        # shows that by its first credits, but after a moved cable it is not the old partner.
        usable, was_usable = self.standing.usable, Signal()
        old_partner_is_down = countdown(m, "since_usable", GUARD_CYCLES, restart=usable)
        far_end_stopped = asking.settling | (asking.closed & timeout.dead)
        m.d.comb += sender.forget.eq(asking.forget)
        m.d.sync += [
            was_usable.eq(was_usable | usable),
            asking.finished.eq(
                self.balances["request"].enough & (old_partner_is_down | ~was_usable)
            ),
            tags.sweep.eq(far_end_stopped & ~screen.crowded.response & ~tags.empty),
            asking.cleared.eq(tags.empty & buffers["response"].empty),
            usable.eq(self.link_up & asking.open),
        ]

        # The two counts of X10. A dead link times out again only if a new epoch's link is lost,
        # which could leave a response stuck in the sender, ahead of requests that have to fail.
        was_up, answered = Signal(), Signal()
        has_work = ~tags.empty | sender.request_waits
        in_service = Mux(timeout.dead, self.link_up | ~self.in_epoch, usable)
        m.d.sync += [was_up.eq(was_up | self.link_up), answered.eq(screen.tags.retire)]
        m.d.comb += [
            timeout.out_of_service.eq(~in_service & (was_up | self.standing.wanted)),
            timeout.healthy.eq(
                (in_service & (self.arrived | tags.empty | timeout.dead)) | screen.far_busy
            ),
            timeout.stalled.eq(usable & self.hearing & buffers["response"].empty),
            timeout.progress.eq(
                ~has_work | answered | screen.credits.request.any() | screen.far_busy
            ),
            timeout.revive.eq(asking.settling),
            self.abandon.eq(timeout.abandon),
            self.timed_out.eq(timeout.expired),
            self.standing.dead.eq(timeout.dead),
        ]
        return m
