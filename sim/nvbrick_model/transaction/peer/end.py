"""The peer: it joins a requester and a completer, and keeps credits and epochs (V, X8 to X11)."""

from dataclasses import replace
from random import Random

from ...packet import Packet
from ...partner import Partner
from ...partner.end import FRESH_CYCLES
from ...training import Epoch
from ..atomics import atomic_request
from ..codec import Decoded, cost_of, decode, encode
from ..faults import Fault, request_fault
from ..fields import MAX_ALLOWANCE, MAX_CREDITS, MIN_ALLOWANCE, NO_CREDITS, Credits, Kind, Operation
from ..memory import Memory
from ..messages import Request, Response
from ..padding import noisy_request, zeroed_request
from ..splitting import read_requests, write_requests
from .completer import Completer
from .requester import Requester
from .ticket import Submission, Ticket
from .timers import Timers

BUSY_DELAY = 512  # X11: at most 1,024 cycles after the progress


class Peer(Partner):
    """A requester and a completer, just out of reset. It goes wherever a `Partner` does.

    Buffers are in flits and times in cycles. The options from `latency` to `timeout` are also
    attributes, and may be changed at any time.
    """

    def __init__(
        self,
        lanes: int = 8,
        window: int = 384,
        skip: bool = False,
        max_skew: int = 224,
        *,
        identify: bool = True,
        identity: int = 0,
        max_cable: int = 256,
        memory: Memory | None = None,
        request_buffer: int = 256,
        response_buffer: int = 256,
        latency: int = 0,
        access_cycles: int = 0,
        out_of_order: bool = False,
        noisy: bool = False,
        timeout: int | None = 50_000,
        seed: int = 0,
    ) -> None:
        self._buffers = Credits(request_buffer, response_buffer)
        for name, flits in self._buffers._asdict().items():
            if not MIN_ALLOWANCE <= flits <= MAX_ALLOWANCE:
                limits = f"from {MIN_ALLOWANCE} to {MAX_ALLOWANCE}"
                raise ValueError(f"{name}_buffer must be {limits} flits, not {flits}")
        for name, cycles in (("latency", latency), ("access_cycles", access_cycles)):
            if cycles < 0:
                raise ValueError(f"{name} must be 0 or more, not {cycles}")
        if timeout is not None and timeout < 1:
            raise ValueError(f"timeout must be None, or 1 or more, not {timeout}")
        super().__init__(
            lanes, window, skip, max_skew, identify=identify, identity=identity, max_cable=max_cable
        )
        self.memory = memory or Memory()
        self.latency = latency
        """From a request's arrival until its access to the memory begins."""
        self.access_cycles = access_cycles
        """What the memory takes over each access. It does one at a time."""
        self.out_of_order = out_of_order
        """Responses are shuffled. Requests still take effect in order (X5)."""
        self.noisy = noisy
        """Payload has random bits wherever it means nothing, in place of P7's zeros."""
        self.timeout = timeout
        """X10. None means never."""
        self.requests_stalled = False
        """While set, requests stay in the buffer, and their credits with them."""
        self.responses_stalled = False
        """While set, requests are executed but not answered."""
        self.memory_hung = False
        """While set, accesses begin but none finishes."""
        self.malformed = 0
        self.timeouts = 0
        self.log: list[Decoded] = []
        """Each request that arrived, malformed or not, with its `ae` and `be`."""
        self._rng = Random(seed)
        self._requester = Requester()
        self._completer = Completer(self._rng)
        self._timers = Timers(self._trainer.reach)
        self._now = 0
        self._busy_at: int | None = None  # when to tell of progress that no RESPONSE has shown
        self._response_went_last = False
        self._begin_epoch()

    def _begin_epoch(self) -> None:
        self._completer.begin_epoch()
        self._credits = NO_CREDITS
        self._owed = self._buffers
        self._tx_extension = self._rx_extension = 0

    @property
    def credits(self) -> Credits:
        """Those that it may spend (V1)."""
        return self._credits

    @property
    def may_request(self) -> bool:
        """The far end is ready, and the last epoch is far enough behind (X8)."""
        return self._timers.may_request

    @property
    def outstanding(self) -> int:
        return self._requester.outstanding

    @property
    def idle(self) -> bool:
        """Every ticket is done, and every request that arrived is answered and acknowledged."""
        requester = self._requester
        waiting = requester.queue or requester.failing or requester.outstanding
        return not waiting and self._completer.idle and not self.pending

    def submit(self, request: Request) -> Ticket[tuple[int, ...]]:
        """Queue a request. The peer picks its tag, and leaves out a BE flit that P5 forbids."""
        if fault := request_fault(request):
            raise ValueError(f"the request is malformed, so use send_raw: {fault}")
        if request.has_needless_enables:
            request = replace(request, enables=None)
        (submission,) = self._queue([request])
        return Ticket([submission], lambda: submission.data)

    def read(self, address: int, length: int, *, source: int = 0) -> Ticket[bytes]:
        requests = read_requests(address, length, source=source)
        submissions = self._queue(requests)
        pairs = list(zip(requests, submissions, strict=True))
        return Ticket(
            submissions,
            lambda: b"".join(request.bytes_in(submission.data) for request, submission in pairs),
        )

    def write(
        self, address: int, data: bytes, *, source: int = 0, strobes: list[int] | None = None
    ) -> Ticket[None]:
        requests = write_requests(address, data, source=source, strobes=strobes)
        return Ticket(self._queue(requests), lambda: None)

    def atomic(
        self,
        address: int,
        operation: Operation,
        v: int,
        s: int = 0,
        *,
        size: int = 2,
        source: int = 0,
    ) -> Ticket[int]:
        """The ticket's data is the old value. `size` is 2 for 4 bytes, or 3 for 8."""
        request = atomic_request(address, operation, v, s, size=size, source=source)
        (submission,) = self._queue([request])
        return Ticket(
            [submission], lambda: int.from_bytes(request.bytes_in(submission.data), "little")
        )

    def flush(self, address: int = 0, *, source: int = 0, chained: bool = False) -> Ticket[None]:
        """With `chained`, it ends the chain of POSTEDs that `submit` began for `source`."""
        request = Request(Kind.FLUSH, address, source=source, chained=chained)
        return Ticket(self._queue([request]), lambda: None)

    def send_raw(self, packet: Packet, *, needs_credits: bool = True) -> Ticket[tuple[int, ...]]:
        """Queue any packet behind the requests, to go unchanged.

        Its cost, credit fields and AE flit count (P6), and so does its tag if it is well formed.
        With `needs_credits=False` it waits for nothing, and so may break V1 and X8.
        """
        submission = Submission(packet, needs_credits)
        self._requester.queue.append(submission)
        return Ticket([submission], lambda: submission.data)

    def send(self, packet: Packet) -> None:
        """As `send_raw`, since a packet that went round the credits would put them out of step."""
        self.send_raw(packet)

    def reset(self) -> None:
        """The memory is reset too: it keeps its contents, and loses the accesses under way."""
        super().reset()
        self._completer.reset_memory()
        self._timers.reset()

    def receives(self, phy_rx: int) -> None:
        super().receives(phy_rx)
        self._now += 1
        in_service = self._trainer.epoch == Epoch.RUNNING and self.link_up and self._has_good_header
        self._serve(in_service)
        # Choosing at the last moment keeps the credit fields fresh, and CREDITs few.
        if in_service and not (self._sender.queue or self._sender.inside_packet):
            self._send_next()
        self._keep_time(in_service)

    def deliver(self, packet: Packet, first_of_epoch: bool) -> None:
        super().deliver(packet, first_of_epoch)
        decoded = decode(packet, self._rx_extension)
        self._rx_extension = decoded.extension
        self._credits = self._credits.plus(decoded.credits)
        self._timers.on_packet(decoded)
        message, fault, freed = decoded.message, decoded.fault, decoded.cost
        if isinstance(message, Response):
            fault = self._requester.on_response(message)  # V4: at once
        elif message:
            room = self._buffers.request - self._completer.held
            if not fault and decoded.cost.request > room:
                fault = Fault("V1", f"a cost of at most {room}", str(decoded.cost.request))
            self.log.append(replace(decoded, fault=fault))
            if fault:
                self._completer.drop(message)
            else:
                self._completer.accept(message, self._now + self.latency)
                freed = NO_CREDITS
        self.malformed += bool(fault)
        self._owed = self._owed.plus(freed)

    def _queue(self, requests: list[Request]) -> list[Submission]:
        submissions = [Submission(request) for request in requests]
        self._requester.queue += submissions
        return submissions

    def _end_epoch(self) -> None:
        super()._end_epoch()
        # The link would carry these into the next epoch, whose tags and credits are not theirs.
        self._sender.queue.clear()
        self._inbox.clear()
        self._requester.end_epoch()
        self._timers.end_epoch()
        self._begin_epoch()

    def _keep_time(self, in_service: bool) -> None:
        timers, requester = self._timers, self._requester
        timers.step(
            running=self._trainer.epoch == Epoch.RUNNING,
            link_up=self.link_up,
            listening=in_service and self._since_good_header < FRESH_CYCLES and not self.stalled,
            waiting=requester.has_outstanding or (bool(requester.queue) and timers.may_request),
        )
        if self.timeout is not None and timers.times_out(self.timeout):
            self.timeouts += 1
            self.abandon()
        if timers.may_tell_failures:
            requester.tell_failures()

    def _serve(self, in_service: bool) -> None:
        completer = self._completer
        if in_service and not self.requests_stalled:  # X8
            self._owed = self._owed.plus(Credits(request=completer.begin_access(self._now)))
        if not self.memory_hung and completer.spend_cycle(self.access_cycles, in_service):
            completer.finish_access(self._now, self.memory, self.out_of_order, self.noisy)
            self._busy_at = self._busy_at or self._now + BUSY_DELAY
        if not completer.has_work:
            self._busy_at = None

    def _send_next(self) -> None:
        gift = Credits(*(min(max(owed, 0), MAX_CREDITS) for owed in self._owed))
        if not self._completer.ready:  # X9
            gift = gift._replace(request=0)
        if self.tagged and self._busy_at is not None and self._now >= self._busy_at:  # X11
            self._send_packet(encode(None, credits=gift, busy=True))
            return
        if self._response_went_last:  # V4: neither channel waits for the other
            packet = self._next_request(gift) or self._next_response(gift)
        else:
            packet = self._next_response(gift) or self._next_request(gift)
        if not packet and any(gift):  # V3
            packet = encode(None, credits=gift)
        if packet:
            self._send_packet(packet)

    def _send_packet(self, packet: Packet) -> None:
        sent = decode(packet, self._tx_extension)
        self._tx_extension = sent.extension
        self._credits = self._credits.minus(sent.cost)
        self._owed = self._owed.minus(sent.credits)
        self._response_went_last = sent.kind == Kind.RESPONSE
        if sent.busy or sent.kind == Kind.RESPONSE:
            self._busy_at = None
        super().send(packet)

    def _next_response(self, gift: Credits) -> Packet | None:
        if self.responses_stalled:
            return None
        response = self._completer.take_response(self._now, self._credits.response)
        return encode(response, credits=gift) if response else None

    def _next_request(self, gift: Credits) -> Packet | None:
        requester = self._requester
        if not requester.queue:
            return None
        submission = requester.queue[0]
        if isinstance(submission.content, Packet):
            raw = decode(submission.content, self._tx_extension)
            if submission.needs_credits and not self._may_spend(raw.cost):
                return None
            message = None if raw.fault else raw.message
            requester.on_sent(message if isinstance(message, Request) else None)
            return submission.content
        tag = requester.free_tag() if submission.content.kind.is_answered else 0
        if tag is None or not self._may_spend(cost_of(submission.content)):
            return None
        request = replace(submission.content, tag=tag)
        request = noisy_request(request, self._rng) if self.noisy else zeroed_request(request)
        requester.on_sent(request)
        return encode(request, self._tx_extension, gift)

    def _may_spend(self, cost: Credits) -> bool:
        return self._credits.covers(cost) and (self.may_request or not cost.request)
