"""What an end that is up sends: packets, replays, runs and idles (F3 to F7, R1, R5, R6, I2)."""

from collections import deque
from collections.abc import Callable

from ..crc import PRESET, absorb_flit
from ..flit import (
    MARK,
    MAX_UNACKNOWLEDGED,
    NUMBERS,
    RUN_MARKS,
    SENDER_LIKENESS,
    SKIP_INTERVAL,
    Header,
    likeness,
)
from ..pace import pace_of, spare_flits
from ..packet import Packet
from ..tags import TagIdle
from ..training import Message


class Sender:
    def __init__(self, alter_header: Callable[[Header], Header]) -> None:
        self.queue: deque[Packet] = deque()
        """Packets not yet taken from the user, which outlast an epoch (E1)."""
        self.unacknowledged: deque[Packet] = deque()
        self.far_window = 0
        """In flits."""
        self.replays = 0
        self.dropped = 0
        self._alter_header = alter_header
        self.end_epoch()
        self.come_up(Message())

    def end_epoch(self) -> None:
        self.dropped += len(self.unacknowledged)  # E6
        self.unacknowledged.clear()
        self._unacknowledged_flits = 0
        self._oldest_number = 0
        self._next_index = 0  # in `unacknowledged`; past its end unless replaying
        self._opened = False

    def come_up(self, far: Message, tag_idle: Callable[[], TagIdle] | None = None) -> None:
        """On a tagged link, `tag_idle` gives what closes each run."""
        self._far = far
        self._tag_idle = tag_idle
        self._payload: deque[int] = deque()
        self._register = PRESET
        self._marklike_in_a_row = 0
        self._idles_in_a_row = self._flits_since_spares = 0
        self.request_run()  # F7

    def request_run(self) -> None:
        """Send a whole run after the current packet, even if one is under way."""
        self._run_left = RUN_MARKS + 1  # F4: and an idle

    def acknowledge(self, ack: int) -> None:
        self._opened |= ack == 0  # R3
        count = (ack - self._oldest_number) % NUMBERS
        if count <= len(self.unacknowledged):  # R5: any other is stale or false
            for _ in range(count):
                self._unacknowledged_flits -= self.unacknowledged.popleft().flits
            self._oldest_number = ack
            self._next_index = max(0, self._next_index - count)

    @property
    def inside_run(self) -> bool:
        return bool(self._run_left)

    @property
    def inside_packet(self) -> bool:
        return bool(self._payload)

    def payload_flit(self) -> int:
        flit = self._payload.popleft()
        self._register = absorb_flit(self._register, flit)
        return flit

    def header_flit(self, ack: int, nak: int, may_begin_packet: bool, salt: int) -> int:
        if self._run_left == 1:  # I3: a tag idle has no salt
            salt = 0
        if self._run_left:
            transaction, length, index = self._continue_run(), 0, len(self.unacknowledged)
        elif may_begin_packet and (packet := self._next_packet()):
            transaction, length, index = packet.transaction, packet.flits, self._next_index
            self._begin(packet)
        else:
            transaction, length, index = 0, 0, len(self.unacknowledged)
        if not length:
            # Marks are like marks too, but an idle always comes between them and a packet.
            self._marklike_in_a_row = 0
        self._count_spares(length)
        header = Header(transaction, length, (self._oldest_number + index) % NUMBERS, ack, nak)
        flit = self._alter_header(header).seal(self._register, salt)
        self._register = PRESET
        return flit

    def _continue_run(self) -> int:
        """The transaction field of the run's next flit."""
        self._run_left -= 1
        if self._run_left:
            return MARK
        self._next_index = 0  # R6
        self.replays += bool(self.unacknowledged)
        return self._tag_idle().pack() if self._tag_idle else 0

    def _next_packet(self) -> Packet | None:
        """The packet that is due, unless an idle must come first."""
        if self._next_index < len(self.unacknowledged):
            packet = self.unacknowledged[self._next_index]
        elif self.queue and self._has_room_for(self.queue[0]):
            packet = self.queue[0]
        else:
            return None
        if self._far.skip and self._needs_spares_before(packet):
            return None
        if self._marklike_in_a_row and max(self._marklike_counts(packet)) >= RUN_MARKS:  # F5
            return None
        return packet

    def _count_spares(self, length: int) -> None:
        self._idles_in_a_row = 0 if length else self._idles_in_a_row + 1
        self._flits_since_spares += max(length, 1)
        if self._idles_in_a_row >= spare_flits(pace_of(self._far)):
            self._flits_since_spares = 0

    def _needs_spares_before(self, packet: Packet) -> bool:
        """F6. A stretch may hold all but one flit of the spares at either side, and still lack."""
        pace = pace_of(self._far)
        lacking = self._flits_since_spares + packet.flits + 2 * (spare_flits(pace) - 1)
        return lacking >= SKIP_INTERVAL * pace

    def _has_room_for(self, packet: Packet) -> bool:
        return (
            self._opened
            and len(self.unacknowledged) < MAX_UNACKNOWLEDGED
            and self._unacknowledged_flits + packet.flits <= self.far_window
        )

    def _marklike_counts(self, packet: Packet) -> list[int]:
        """How many flits in a row would look like marks, after each flit of `packet`."""
        counts = [self._marklike_in_a_row]
        for beat in packet.beats:
            counts.append(counts[-1] + 1 if likeness(beat) >= SENDER_LIKENESS else 0)
        return counts[1:]

    def _begin(self, packet: Packet) -> None:
        if self._next_index == len(self.unacknowledged):
            self.unacknowledged.append(self.queue.popleft())
            self._unacknowledged_flits += packet.flits
        self._next_index += 1
        self._payload.extend(packet.payload)
        self._marklike_in_a_row = self._marklike_counts(packet)[-1]
