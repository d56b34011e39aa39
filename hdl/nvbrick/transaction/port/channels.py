"""A port without its link: two virtual channels each way, with their credits and tags."""

from amaranth import Module, Mux, ResetInserter, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ...dimensions import STANDARD, Dimensions
from ...lib.counters import InFlight
from ...lib.queue import Queue
from ...lib.streams import moves
from ...lib.timer import Timer
from ...link.flit import BEAT, LENGTH_BITS
from ..exchange import AVAILABILITY, EXCHANGE, INBOUND
from ..format import PACKETS
from .credits import CHANNELS, CreditBalance, CreditReturn
from .lifecycle import Lifecycle
from .packet_filter import PacketFilter
from .sender import Sender
from .tags import TagTable
from .timeout import BusyNotice, Timeout

# No credits are given for the last flits of each buffer, so only a far end that breaks V1 reaches
# them. Its packets are refused from this close to full, since the level is a few cycles old.
RESERVED_FLITS = 32
CROWDED_MARGIN = 24
# Far more requests than a buffer and any completer can hold.
MAX_OWED = 1 << 14


class Channels(wiring.Component):
    """Gives every answered request on `outbound` exactly one response, whatever the link does.

    Requests wait while the link is down, until it is dead. The port has two halves: one asks and
    one serves. Each enters a new epoch in its own time: asking waits for the far end's serving,
    which waits for nobody.
    """

    outbound: In(EXCHANGE)  # this end's requests
    inbound: Out(INBOUND)  # the far end's requests
    availability: Out(AVAILABILITY)  # of `outbound`
    to_link: Out(PACKETS)  # to the link's `s_axis`
    arrived: In(1)  # the link's `m_axis` has a flit; credits have made room for it
    arrived_flit: In(BEAT)  # that flit
    m_axis_length: In(LENGTH_BITS)  # the link's, as are the next five
    link_up: In(1)  # both ends are trained
    tick: In(1)  # a flit time passes
    in_epoch: In(1)  # an epoch is RUNNING
    hearing: In(1)  # good headers are arriving
    tagged: In(1)  # the far end has set `identify`, and so knows `busy`
    abandon: Out(1)  # ends the link's epoch, after a time-out
    timed_out: Out(1)  # pulses for each
    malformed: Out(1)  # pulses for each packet that is dropped (P6)

    def __init__(self, depth: int, timeout: int, dimensions: Dimensions = STANDARD) -> None:
        super().__init__()
        self._depth, self._dimensions = depth, dimensions
        self._sender, self._filter, self._tags = Sender(), PacketFilter(), TagTable()
        self._asking, self._serving = Lifecycle(), Lifecycle()
        self._timeout = Timeout(timeout, dimensions)
        self._buffers = {channel: Queue(BEAT, depth) for channel in CHANNELS}

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.sender = sender = self._sender
        m.submodules.filter = arrivals = self._filter
        m.submodules.tags = tags = self._tags
        m.submodules.asking = asking = self._asking
        m.submodules.serving = serving = self._serving
        m.submodules.timeout = self._timeout

        wiring.connect(m, wiring.flipped(self.outbound.requests), sender.requests)
        wiring.connect(m, wiring.flipped(self.inbound.responses), sender.responses)
        wiring.connect(m, sender.link, wiring.flipped(self.to_link))
        wiring.connect(m, sender.tags, tags.issuer)
        wiring.connect(m, arrivals.tags, tags.retirer)
        wiring.connect(m, self._buffers["request"].head, wiring.flipped(self.inbound.requests))
        wiring.connect(m, self._buffers["response"].head, wiring.flipped(self.outbound.responses))
        m.d.comb += [
            arrivals.valid.eq(self.arrived),
            arrivals.flit.eq(self.arrived_flit),
            arrivals.length.eq(self.m_axis_length),
            self.malformed.eq(arrivals.malformed),
        ]

        # Requests, sent or discarded, give way to a CREDIT that could otherwise find no gap.
        credit_waits = sender.credits_due & self.to_link.ready
        fails_requests = asking.closed & self._timeout.dead & ~credit_waits
        request_credits = self._spend_credits(m, "request", asking, fails_requests, sender.busy)
        self._spend_credits(m, "response", serving, serving.closed, 0)
        credits_due = self._receive(m, "request", serving) | self._receive(m, "response", asking)
        m.d.comb += sender.credits_due.eq(credits_due | sender.busy)

        self._serve(m)
        self._ask(m, request_credits)
        self._watch_time(m)
        return m

    def _spend_credits(
        self, m: Module, channel: str, half: Lifecycle, discards: Value, gives_way: Value | int
    ) -> CreditBalance:
        """The sending side of one channel. While its half is not open, only `discards` move."""
        sender, balance = self._sender, CreditBalance()
        m.submodules[f"{channel}_balance"] = ResetInserter(~self.in_epoch)(balance)
        m.d.comb += [
            balance.given.eq(self._filter.credits[channel]),
            balance.spend.eq(sender.spend[channel] & half.open),
            sender.discard[channel].eq(half.discard),
            half.in_epoch.eq(self.in_epoch),
            half.sender_idle.eq(sender.idle[channel]),
        ]
        m.d.sync += sender.allowed[channel].eq(
            Mux(half.open, balance.enough & ~gives_way, discards)
        )
        return balance

    def _receive(self, m: Module, channel: str, half: Lifecycle) -> Signal:
        """The receiving side of one channel. Returns whether its credits need a header."""
        arrivals, buffer = self._filter, self._buffers[channel]
        returns = CreditReturn(self._depth - RESERVED_FLITS, self._dimensions)
        m.submodules[f"{channel}_buffer"] = buffer
        m.submodules[f"{channel}_return"] = ResetInserter(~half.open)(returns)
        m.d.comb += [
            arrivals.accepting[channel].eq(half.open),
            buffer.push.eq(arrivals.push[channel]),
            buffer.entry.eq(getattr(arrivals, channel)),
            returns.read.eq(moves(buffer.head)),
            returns.dropped.eq(arrivals.dropped[channel]),
            returns.sent.eq(self._sender.header_sent),
            self._sender.credits[channel].eq(returns.offer),
        ]
        m.d.sync += arrivals.crowded[channel].eq(buffer.level >= self._depth - CROWDED_MARGIN)
        return returns.due

    def _serve(self, m: Module) -> None:
        """This half is ready once all the requests of the last epoch are finished (X9)."""
        serving, sender, inbound = self._serving, self._sender, self.inbound
        m.submodules.owed = owed = InFlight(MAX_OWED)
        m.submodules.notice = notice = BusyNotice(self._dimensions)
        m.d.comb += [
            owed.up.eq(self._filter.answer_owed),
            owed.down.eq(sender.response_begun),
            self._filter.close_chains.eq(serving.stopping),
            serving.cleared.eq(self._filter.chains_closed),
            notice.progress.eq(inbound.progress),
            notice.link_up.eq(self.link_up),
            notice.told.eq(sender.answer_sent),
            notice.done.eq(serving.finished | ~self.tagged),
            sender.busy.eq(notice.due),
        ]
        m.d.sync += [
            serving.finished.eq(owed.empty & self._buffers["request"].empty & ~inbound.holding),
            inbound.paused.eq(~self.link_up),
            inbound.void.eq(~serving.open),
        ]

    def _ask(self, m: Module, credits: CreditBalance) -> None:
        """This half tells a failure only once nothing more of its epoch can begin (X8).

        The far end shows that by its first credits. After a moved cable those are a stranger's, so
        the old partner is also given the time to go down.
        """
        asking, tags, usable = self._asking, self._tags, self.availability.usable
        was_usable = Signal()
        guard_time = self._dimensions.guard_time + 1
        guard = Timer(m, "since_usable", guard_time, restart=usable, run=self.tick)
        far_end_stopped = asking.settling | (asking.closed & self._timeout.dead)
        m.d.comb += self._sender.forget.eq(asking.forget)
        m.d.sync += [
            was_usable.eq(was_usable | usable),
            asking.finished.eq(credits.enough & (guard.expired | ~was_usable)),
            tags.sweep.eq(far_end_stopped & ~self._filter.crowded.response & ~tags.empty),
            asking.cleared.eq(tags.empty & self._buffers["response"].empty),
            usable.eq(self.link_up & asking.open),
        ]

    def _watch_time(self, m: Module) -> None:
        """The two counts of X10."""
        timeout, arrivals, tags = self._timeout, self._filter, self._tags
        usable = self.availability.usable
        was_up, answered = Signal(), Signal()
        m.d.sync += [was_up.eq(was_up | self.link_up), answered.eq(arrivals.tags.retire)]
        has_work = ~tags.empty | self._sender.request_waits
        # A dead link times out again only if it begins a new epoch and is then lost. That could
        # leave a response stuck in the sender, ahead of requests that have to fail.
        in_service = Mux(timeout.dead, self.link_up | ~self.in_epoch, usable)
        carries_traffic = in_service & (self.arrived | tags.empty | timeout.dead)
        m.d.comb += [
            timeout.tick.eq(self.tick),
            timeout.out_of_service.eq(~in_service & (was_up | self.availability.wanted)),
            timeout.healthy.eq(carries_traffic | arrivals.far_busy),
            timeout.stalled.eq(usable & self.hearing & self._buffers["response"].empty),
            timeout.progress.eq(
                ~has_work | answered | arrivals.credits.request.any() | arrivals.far_busy
            ),
            timeout.revive.eq(self._asking.settling),
            self.abandon.eq(timeout.abandon),
            self.timed_out.eq(timeout.expired),
            self.availability.dead.eq(timeout.dead),
        ]
