"""The partner: it joins the trainer, the sender and the inbox, and keeps the timers (R7 to R10)."""

from collections import deque

from ..bits import check_width
from ..deframer import Codeword, Deframer
from ..finder import MAX_SKEW
from ..flit import Header
from ..pace import PACES, check_pace
from ..packet import Packet
from ..reach import REACHES
from ..tags import TAG_BITS, TagIdle, salt_of
from ..training import MIN_WINDOW_UNITS, WINDOW_UNIT, Epoch, Message, Phase
from .inbox import Inbox
from .recognition import Recognition
from .sender import Sender
from .trainer import Trainer

TIMEOUT = 2100  # T11: 2,000 to 2,200 at reach 1
FRESH_CYCLES = 256  # R9: at most 320, with any registers that a bench puts around the end
RETRY_MARGIN = 96  # R8: beyond a round trip, for the far end to answer and its run to pass
MAX_RETRY = 1000  # R8: with the rest of a packet, at most 1,024 at reach 1
MAX_FRUITLESS_LOSSES = 256  # R10: 32 or more

_WINDOWS = range(MIN_WINDOW_UNITS * WINDOW_UNIT, 256 * WINDOW_UNIT, WINDOW_UNIT)


class Partner:
    """A complete end, just out of reset. Override an `alter_` method to make it misbehave.

    `window` is in flits, `skip` asks the far end for F6, and `max_skew` is in bit times. `identify`
    asks for epoch tags, which are drawn from `identity` and from when and how the link came up.
    `max_cable` is in cycles, and the end announces the least reach that covers it (L5, T12).
    `pace` is only announced (L8): the end still takes one flit a step, and has no lag.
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
        pace: int = 1,
    ) -> None:
        if window not in _WINDOWS:
            raise ValueError(f"window must be a multiple of 16 from 32 to 4080, not {window}")
        if not 0 <= max_skew <= MAX_SKEW:
            raise ValueError(f"max_skew must be from 0 to {MAX_SKEW}, not {max_skew}")
        check_pace(pace)
        check_width("identity", identity, TAG_BITS)
        self.received: deque[Packet] = deque()
        self.stalled = False
        """While set, the reader takes nothing, and `ack` is held back (R4)."""
        self.crc_errors = 0
        """Losses of framing (F8)."""
        self.recoveries = 0
        """Times that the end was up and restarted, keeping its epoch."""
        self.peer_resets = 0
        """Epochs that the far end ended, or that a stranger did."""
        self.strangers = 0
        """Times that it met one (I6)."""

        def compose(phase: Phase, epoch: Epoch) -> Message:
            units = window // WINDOW_UNIT
            reach = REACHES.index(self._trainer.reach)
            asks = {"skip": int(skip), "identify": int(identify), "reach": reach}
            asks["pace"] = PACES.index(pace)
            message = Message(lanes=lanes, phase=phase, epoch=epoch, window=units, **asks)
            return self.alter_message(message)

        self._identify = identify
        self._cycles = 0
        self._recognition = Recognition(identity)
        on_stranger = self._on_stranger if identify else None
        self._trainer: Trainer = Trainer(
            lanes, max_skew, max_cable, pace, compose, self._on_peer_reset, on_stranger
        )
        # Looked up on each call, so that a hook can also be assigned to a running partner.
        self._sender = Sender(lambda header: self.alter_header(header))
        self._inbox = Inbox(window)
        self._link_reach = 1
        self._restart()
        self._trainer.fall_silent()

    def alter_header(self, header: Header) -> Header:
        """Hook: each header, before its CRC is computed. The payload that follows is unchanged."""
        return header

    def alter_message(self, message: Message) -> Message:
        """Hook: each training frame's message."""
        return message

    def alter_tag_idle(self, tag_idle: TagIdle) -> TagIdle:
        """Hook: the tag and the echo that close each run. `alter_header` then sees the header."""
        return tag_idle

    def alter_salt(self, salt: int) -> int:
        """Hook: what is XORed into the CRC of each header that closes no run (I3)."""
        return salt

    def alter_flit(self, flit: int) -> int:
        """Hook: each flit of an end that is up, after its CRC and before scrambling."""
        return flit

    def alter_word(self, word: int) -> int:
        """Hook: each word, as it leaves."""
        return word

    def deliver(self, packet: Packet, first_of_epoch: bool) -> None:
        """Hook: each packet, as the reader takes it."""
        self.received.append(packet)

    @property
    def link_up(self) -> bool:
        return self._up

    @property
    def tagged(self) -> bool:
        """Both ends set `identify`, going by the last frame heard (I1)."""
        return self._identify and bool(self._trainer.far.identify)

    @property
    def tag(self) -> int | None:
        """Its epoch tag, once a tagged link has come up in this epoch."""
        return self._recognition.tag

    @property
    def partner_tag(self) -> int | None:
        """The far end's, while it knows its partner (I4)."""
        return self._recognition.partner

    @property
    def lane_reversed(self) -> bool:
        return self._trainer.lane_reversed

    @property
    def lane_polarity(self) -> int:
        """Bit i is set if receiving lane i is inverted, as in `Wiring.invert`."""
        return self._trainer.lane_polarity

    @property
    def mismatch(self) -> Message | None:
        """The far end's message, if it has another `version` or `lanes` (T3)."""
        return self._trainer.mismatch

    @property
    def cable_too_long(self) -> bool:
        """The verdict of the latest training that saw a far start (T12)."""
        return self._trainer.cable_too_long

    @property
    def round_trip(self) -> int:
        """In cycles, as that training measured it. It is 0 before the first."""
        return self._trainer.round_trip

    @property
    def start_delay(self) -> int:
        """Cycles by which it puts off its start (T8), as an end with lag may."""
        return self._trainer.start_delay

    @start_delay.setter
    def start_delay(self, cycles: int) -> None:
        self._trainer.start_delay = cycles

    @property
    def replays(self) -> int:
        """Runs that ended with packets unacknowledged (R6)."""
        return self._sender.replays

    @property
    def dropped(self) -> int:
        """Packets that were sent but unacknowledged when their epoch ended (E6)."""
        return self._sender.dropped

    @property
    def pending(self) -> int:
        """Packets that are queued or unacknowledged."""
        return len(self._sender.queue) + len(self._sender.unacknowledged)

    @property
    def far_window(self) -> int:
        """In flits (R5). Raise it, and the partner overruns the far end."""
        return self._sender.far_window

    @far_window.setter
    def far_window(self, flits: int) -> None:
        self._sender.far_window = flits

    def send(self, packet: Packet) -> None:
        """Queue a packet. It joins an epoch only when its header is sent."""
        self._sender.queue.append(packet)

    def send_run(self) -> None:
        """Send a run, and so replay what is unacknowledged (R8)."""
        self._sender.request_run()

    def retrain(self) -> None:
        """Restart training, and keep the epoch (T11)."""
        self.recoveries += self._up
        self._restart()

    def abandon(self) -> None:
        """End the epoch and restart (E4)."""
        self._trainer.epoch = Epoch.NEW
        self._end_epoch()
        self._restart()

    def reset(self) -> None:
        """Abandon, and lose undelivered packets too. The queue and the counters are the user's."""
        self._inbox.clear()
        self.abandon()
        self._trainer.fall_silent()

    def step(self, phy_rx: int) -> int:
        """Run one cycle. As from a register, the word returned depends only on earlier words."""
        phy_tx = self.sends()
        self.receives(phy_rx)
        return phy_tx

    def sends(self) -> int:
        """The first half of `step`, for when the two directions have different clocks."""
        self._cycles += 1
        return self.alter_word(self._transmit())

    def receives(self, phy_rx: int) -> None:
        """The second half."""
        flit = self._trainer.decode(phy_rx)
        if flit is not None:
            self._receive(flit)
        if not self.stalled:
            for packet, first_of_epoch in self._inbox.drain():
                self.deliver(packet, first_of_epoch)

    def _restart(self) -> None:
        self._trainer.restart()
        if self._trainer.epoch != Epoch.RUNNING:  # I4
            self._recognition.partner = None
        self._deframer = Deframer()
        self._salt = 0
        self._up = False
        self._nak = self._far_nak = 0
        self._nak_is_due = False
        self._has_good_header = False
        self._since_good_header = self._since_retry = self._fruitless_losses = 0

    def _end_epoch(self) -> None:
        self._sender.end_epoch()
        self._inbox.end_epoch()
        self._recognition.forget()

    def _on_peer_reset(self) -> None:
        self.peer_resets += 1
        self._end_epoch()

    def _on_stranger(self) -> None:
        """I6."""
        self.strangers += 1
        was_running = self._trainer.epoch == Epoch.RUNNING
        self._trainer.epoch = Epoch.NEW
        if was_running:
            self._on_peer_reset()
        self._recognition.forget()
        self._restart()

    def _come_up(self) -> None:
        self._up = True
        trainer, recognition = self._trainer, self._recognition
        self._link_reach = trainer.link_reach
        if trainer.epoch != Epoch.RUNNING:  # R5
            self._sender.far_window = trainer.far.window * WINDOW_UNIT
        if not self.tagged:
            self._sender.come_up(trainer.far)
            return
        lanes = trainer.lane_reversed, trainer.lane_polarity
        self._salt = salt_of(recognition.draw(self._cycles, trainer.round_trip, *lanes))
        self._deframer.tagged = True
        self._deframer.accept_salts([])  # I5
        self._sender.come_up(trainer.far, lambda: self.alter_tag_idle(recognition.tag_idle()))

    def _transmit(self) -> int:
        if not self._up:
            # T12. By now its own start is whole, so that the far end can judge the cable too.
            if self._trainer.up and self._trainer.cable_too_long:
                self._restart()
            if not self._trainer.up:
                return self._trainer.training_word()
            self._come_up()
        if self._sender.inside_packet:
            return self._trainer.encode(self.alter_flit(self._sender.payload_flit()))
        # Inverting only here keeps two losses during one packet from cancelling out.
        self._nak ^= self._nak_is_due
        self._nak_is_due = False
        fresh = self._has_good_header and self._since_good_header < FRESH_CYCLES
        salt = self.alter_salt(self._salt)
        flit = self._sender.header_flit(self._inbox.ack, self._nak, fresh, salt)
        return self._trainer.encode(self.alter_flit(flit))

    def _receive(self, flit: int) -> None:
        codeword = self._deframer.step(flit)
        if not self._up:  # The far end's first run may come early, and should still count.
            return
        self._since_good_header += 1
        if codeword and codeword.good:
            self._use(codeword)
        elif codeword:
            self.crc_errors += 1
            self._fruitless_losses += 1
            self._nak_is_due = True
            self._since_retry = 0
        elif self._deframer.tag_idle:
            self._hear_tags(self._deframer.tag_idle)
        elif not self._deframer.framed:
            self._retry_when_due()
        timed_out = self._since_good_header > TIMEOUT * self._link_reach
        if timed_out or self._fruitless_losses > MAX_FRUITLESS_LOSSES:
            self.retrain()

    def _hear_tags(self, tag_idle: TagIdle) -> None:
        if self._recognition.is_from_stranger(tag_idle):
            self._on_stranger()
            return
        if self._recognition.partner is None:  # I4
            self._recognition.partner = tag_idle.tag
            self._since_retry = 0
            if not self._sender.inside_run:
                self._sender.request_run()
        if tag_idle.echoes:  # I5
            self._deframer.accept_salts([salt_of(tag_idle.tag)])
            self._deframer.framed = True

    def _retry_when_due(self) -> None:
        """Send a run in case the far end is lost too, and ask again in case it is not (R7, R8)."""
        self._since_retry += 1
        period = min(self._trainer.round_trip + RETRY_MARGIN, MAX_RETRY * self._link_reach)
        if self._since_retry >= period:
            self._since_retry = 0
            self._nak_is_due = True
            self._sender.request_run()

    def _use(self, codeword: Codeword) -> None:
        header = codeword.header
        self._trainer.epoch = Epoch.RUNNING  # E3
        self._has_good_header = True
        self._since_good_header = 0
        self._sender.acknowledge(header.ack)
        if header.nak != self._far_nak:  # R7
            self._far_nak = header.nak
            self._sender.request_run()
        for packet_header, payload in codeword.checked_packets():
            self._fruitless_losses = 0
            if packet_header.number == self._inbox.expected:  # R2
                packet = Packet(packet_header.transaction, payload)
                if not self._inbox.has_room_for(packet):  # R10
                    self.retrain()
                    return
                self._inbox.accept(packet)
        if not header.length and header.number == self._inbox.expected:
            self._fruitless_losses = 0
