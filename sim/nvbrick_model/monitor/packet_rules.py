"""The rules for one end's packets and acknowledgements through one epoch (R1 to R6)."""

from collections.abc import Callable

from ..deframer import Codeword
from ..flit import MAX_UNACKNOWLEDGED, NUMBERS, UNOPENED, Header
from ..packet import Packet
from .report import Report
from .settling import Settling


class PacketRules:
    """Counts run from 0 without wrapping, and index the tables modulo 128."""

    def __init__(self, report: Report, on_packet: Callable[[str, Packet], None] | None) -> None:
        self._report = report
        self._on_packet = on_packet
        self._begun = 0
        self._completed = 0  # one less than `_begun` while a new packet is under way or cut short
        self._maybe_begun = 0  # with those that a restart may have caught in the pipeline
        self._packets: dict[int, Packet] = {}
        self._flits_before = {0: 0}  # all the flits of earlier packets
        self._next: int | None = None  # None after a run, when the end may go back
        self._ack: int | None = None  # None until the end opens the epoch
        # The most that the end may have heard.
        self._far_opened = False
        self._far_ack = 0
        self._accepted = 0
        # The least that it must have heard.
        self._settle = report.deadlines.settle
        self._settling = Settling(self._settle)

    def may_hear(self, codeword: Codeword, sure: bool) -> None:
        """Take a good codeword. With `sure`, every conforming receiver is framed for it."""
        ack = codeword.header.ack
        self._far_opened |= ack == 0
        advance = (ack - self._far_ack) % NUMBERS
        plausible = self._far_ack + advance <= self._begun  # R5
        if plausible:
            self._far_ack += advance
        if plausible and sure:
            self._settling.hear(self._far_ack, self._report.cycle)
        else:
            self._settling.interrupt()
        for header, payload in codeword.checked_packets():
            expected = header.number == self._accepted % NUMBERS  # R2
            self._accepted += expected
            self._report.packet("received" if expected else "dropped", header, payload)

    def on_bad_arrival(self) -> None:
        self._settling.interrupt()

    def resume(self, pipeline: int) -> None:
        """The epoch goes on after a restart, which may have caught a packet in each stage (R1)."""
        self._settling.interrupt()
        if self._far_opened:
            self._maybe_begun = self._begun + pipeline

    def on_codeword(self, codeword: Codeword, far_window: int) -> bool:
        """Check what the end sent, and say whether its header begins a replayed packet."""
        header = codeword.header
        if codeword.payload_header:
            self._complete(codeword.payload_header, codeword.payload)
        self._check_ack(header.ack)
        self._settling.advance(self._report.cycle)
        if not header.length:
            self._check_idle_number(header.number)
            if header.is_mark:
                self._next = None
            elif header.is_idle and self._is_free():
                for observer in self._report.observers:
                    observer.on_free_cycle()
            return False
        replayed = self._begin(header, far_window)
        if header.length == 1:
            self._complete(header, ())
        return replayed

    def _is_free(self) -> bool:
        """Whether no rule of the link can be what keeps the end from sending a packet (V3)."""
        settling = self._settling
        return settling.packets == self._begun and settling.is_hearing(self._report.cycle)

    def _check_ack(self, ack: int) -> None:
        if self._ack is None:
            if ack == 0:
                self._ack = 0
            elif ack != UNOPENED:
                self._report.violation("R3", f"ack {UNOPENED} or 0 in a new epoch", str(ack))
            return
        advance = (ack - self._ack) % NUMBERS
        if self._ack + advance <= self._accepted:
            self._ack += advance
        else:
            expected = f"an ack from {self._ack % NUMBERS} to {self._accepted % NUMBERS}"
            self._report.violation("R3", expected, str(ack))

    def _check_idle_number(self, number: int) -> None:
        count = self._completed + (number - self._completed) % NUMBERS
        if count > max(self._begun, self._maybe_begun):
            expected = f"number {self._begun % NUMBERS} in an idle or a mark"
            self._report.violation("R1", expected, str(number))

    def _begin(self, header: Header, far_window: int) -> bool:
        # R5 keeps every packet that may be sent within 127 of the first new one.
        count = self._completed - (self._completed - header.number) % NUMBERS
        if not self._far_opened:
            self._report.violation("R3", "no packet until ack 0 arrives", "a packet")
        self._check_order(count)
        if count < self._settling.packets:
            expected = f"no packet that has been acknowledged for over {self._settle} cycles"
            self._report.violation("R6", expected, f"packet {header.number}")
        self._next = count + 1
        if count < self._completed:
            return True
        self._begun = count + 1
        self._check_window(header.length, far_window)
        return False

    def _check_order(self, count: int) -> None:
        """R6: only after a run may the end go back, and it may skip only what is acknowledged."""
        first = 0 if self._next is None else self._next
        last = max(first, self._far_ack)
        if first <= count <= last:
            return
        seen = str(count % NUMBERS)
        if self._next is None:
            self._report.violation("R6", f"a replay from packet {last % NUMBERS} or before", seen)
        else:
            went_back = self._completed - count < NUMBERS // 2
            rule = "R6" if went_back or first < self._completed else "R1"
            self._report.violation(rule, f"packet {first % NUMBERS}", seen)

    def _check_window(self, length: int, far_window: int) -> None:
        packets = self._begun - self._far_ack
        if packets > MAX_UNACKNOWLEDGED:
            expected = f"at most {MAX_UNACKNOWLEDGED} packets unacknowledged"
            self._report.violation("R5", expected, str(packets))
            return
        before = self._flits_before
        flits = length + before[self._completed % NUMBERS] - before[self._far_ack % NUMBERS]
        if flits > far_window:
            self._report.violation("R5", f"at most {far_window} flits unacknowledged", str(flits))

    def _complete(self, header: Header, payload: tuple[int, ...]) -> None:
        packet = Packet(header.transaction, payload)
        number = header.number
        statistics = self._report.statistics
        statistics.packet_flits += header.length
        statistics.payload_flits += len(payload)
        if number == self._completed % NUMBERS:
            statistics.packets += 1
            self._completed += 1
            self._packets[number] = packet
            self._flits_before[(number + 1) % NUMBERS] = self._flits_before[number] + header.length
            self._report.packet("packet", header, payload)
            if self._on_packet:
                self._on_packet(self._report.end, packet)
            return
        statistics.replayed_packets += 1
        self._report.packet("replay", header, payload)
        original = self._packets.get(number, packet)
        if packet != original:
            self._report.violation("R6", f"packet {number} unchanged", original.difference(packet))
