"""What stands on the user's side of a link, so that one case can serve every kind of design."""

from collections import deque
from collections.abc import Iterator
from itertools import compress
from random import Random
from typing import Any

from cocotbext.axi import AxiStreamFrame

from nvbrick_model import Packet, Partner, Scoreboard
from nvbrick_model.bits import FLIT_BITS, FLIT_BYTES, byte_mask, ones
from nvbrick_model.packet import MAX_FLITS, TRANSACTION_BITS
from nvbrick_model.transaction import Fields, Peer, Request, Status, Ticket
from nvbrick_model.transaction import Kind as PacketKind

from ..benches.star import at
from ..driver import LinkDriver
from ..end import EndDriver
from ..fabric.ports import PortDriver, pick_link
from ..stream_checker import StreamChecker, StreamError, known
from .case import Run

FRAME_BEATS = 16
ALL_KEPT, ENDS_FRAME = ones(FLIT_BYTES), 1 << FLIT_BYTES
# For the last destination, to which a switch has no route after its reset.
VOID_READ = Request(PacketKind.READ, at(127), status=Status.DECERR)


class User:
    """`outbound` follows the design's packets, and `inbound` the partner's.

    A broken rule is raised as a `StreamError`.
    """

    link: EndDriver
    partner: Partner

    def __init__(self, rng: Random) -> None:
        self._rng = rng
        self.outbound, self.inbound = Scoreboard(), Scoreboard()

    def make_partner(self, **options: Any) -> Partner:
        self.partner = Partner(self.link.lanes, **options)
        return self.partner

    def packet(self, flits: int) -> Packet:
        """A random one that the design can carry, as near to this size as it allows."""
        return Packet.random(self._rng, flits)

    def offer(self, packet: Packet) -> None:
        """Makes the design send."""
        raise NotImplementedError

    def send_to_design(self, packet: Packet) -> None:
        self.inbound.expect(packet)
        Partner.send(self.partner, packet)

    def begin_epoch(self, leftovers: bool = False) -> None:
        """With `leftovers`, packets that the design had accepted may still come first (E6)."""
        self.outbound, self.inbound = Scoreboard(), Scoreboard()

    def sample(self) -> None:
        """Once a cycle."""
        raise NotImplementedError


class Packets(User):
    """A source and a reader on a link's streams."""

    link: LinkDriver

    def __init__(self, run: Run, rng: Random) -> None:
        super().__init__(rng)
        self.link = link = LinkDriver(run.dut, lanes=run.design.options.lanes)
        self.s_axis, self.m_axis = (StreamChecker(run.dut, f"{n}_axis", link.rst) for n in "sm")
        self.epochs_ended = 0
        self.litter = False
        """Whether `s_axis` carries random data and `tlast` while `tvalid` is low."""
        self._epoch_ended = link.port("epoch_ended") if link.has("epoch_ended") else None
        self._has_user = link.has("m_axis_tuser")
        self._inside_packet = False
        self._leftovers = Scoreboard()
        # The source would leave these at X until its first beat.
        self._contents = [link.port(n) for n in map("s_axis_t{}".format, self.CONTENTS)]
        for port in self._contents:
            port.value = 0

    CONTENTS: tuple[str, ...] = ("data", "last")

    def offer(self, packet: Packet) -> None:
        self.outbound.expect(packet)
        ignored = self._rng.getrandbits(FLIT_BITS - TRANSACTION_BITS) << TRANSACTION_BITS
        self.link.send_beats([ignored | packet.transaction, *packet.payload])

    def begin_epoch(self, leftovers: bool = False) -> None:
        self._leftovers = self.inbound if leftovers else Scoreboard()
        super().begin_epoch()

    def sample(self) -> None:
        self.s_axis.sample()
        self.m_axis.sample()
        self._follow_epochs()
        for packet in self._at_partner():
            _score(self.outbound, packet, "F1", "on the wire")
        while not self.link.sink.empty():
            self._take(self.link.sink.recv_nowait(compact=False))
        if self.litter and not self.s_axis.valid:
            for port in self._contents:
                port.value = self._rng.getrandbits(len(port))

    def _follow_epochs(self) -> None:
        taken = self.s_axis.valid and self.s_axis.ready
        if self._epoch_ended is not None and known("epoch_ended", self._epoch_ended):
            if self._inside_packet:
                raise StreamError("E7", "epoch_ended only between packets", "it inside one")
            self.epochs_ended += 1
        if taken:
            self._inside_packet = not self.s_axis.beat["s_axis_tlast"]

    def _at_partner(self) -> Iterator[Packet]:
        while self.partner.received:
            yield self.partner.received.popleft()

    def _take(self, frame: Any) -> None:
        packet, marks = self._read(frame)
        board = self.inbound
        if self._leftovers.upcoming == packet and not board.delivered:
            board = self._leftovers
        number = board.delivered
        _score(board, packet, "R2", "on m_axis")
        expected = [int(number == 0)] + [0] * (len(marks) - 1)
        if self._has_user and marks != expected:
            place = f"packet {number} of an epoch"
            raise StreamError("E7", f"m_axis_tuser to be {expected} on {place}", str(marks))

    def _read(self, frame: Any) -> tuple[Packet, list[int]]:
        """What the partner must have sent, and `tuser` on each beat."""
        beats = frame.tdata
        if len(beats) > MAX_FLITS:
            expected = f"m_axis_tlast within {MAX_FLITS} beats"
            raise StreamError("F1", expected, f"it after {len(beats)}")
        if upper := beats[0] >> TRANSACTION_BITS:
            raise StreamError("ports", "0 in bits 127:83 of a first beat on m_axis", f"{upper:#x}")
        return Packet.from_beats(beats), frame.tuser


class Frames(Packets):
    """The same with `tkeep`. A frame stands as the one packet that could carry it (A1, A2).

    A wide stream's beat holds several flits, of which those after a frame's last byte are padding.
    """

    CONTENTS = ("data", "last", "keep")

    def __init__(self, run: Run, rng: Random) -> None:
        super().__init__(run, rng)
        self._beats: list[int] = []

    def packet(self, flits: int) -> Packet:
        rng = self._rng
        keep = rng.choice([ALL_KEPT, rng.getrandbits(FLIT_BYTES)])
        keep = keep or int(self.link.pace > 1)
        beats = [rng.getrandbits(FLIT_BITS) for _ in range(min(max(flits - 1, 1), FRAME_BEATS))]
        beats[-1] &= byte_mask(keep)
        return Packet(ENDS_FRAME | keep, tuple(beats))

    def offer(self, packet: Packet) -> None:
        self.outbound.expect(packet)
        *whole, last = packet.payload
        last |= self._rng.getrandbits(FLIT_BITS) & ~byte_mask(packet.transaction)
        data = b"".join(beat.to_bytes(FLIT_BYTES, "little") for beat in (*whole, last))
        keep = [packet.transaction >> byte & 1 for byte in range(FLIT_BYTES)]
        padding = -len(data) % self.link.source.byte_lanes
        keep = [1] * FLIT_BYTES * len(whole) + keep + [0] * padding
        self.link.source.send_nowait(AxiStreamFrame(data + self._rng.randbytes(padding), keep))

    def begin_epoch(self, leftovers: bool = False) -> None:
        super().begin_epoch(leftovers)
        self._beats = []

    def _at_partner(self) -> Iterator[Packet]:
        """A design may cut a frame into several packets."""
        for piece in super()._at_partner():
            self._beats += piece.payload
            if not piece.payload or len(self._beats) > FRAME_BEATS:
                raise StreamError("A1", f"frames of 1 to {FRAME_BEATS} beats, as given", str(piece))
            if piece.transaction != ALL_KEPT:
                beats, self._beats = self._beats, []
                yield Packet(piece.transaction, tuple(beats))

    def _read(self, frame: Any) -> tuple[Packet, list[int]]:
        end, beat = len(frame.tdata), self.link.sink.byte_lanes
        for _ in range(self.link.pace - 1):
            if not any(frame.tkeep[end - FLIT_BYTES : end]):
                end -= FLIT_BYTES
        starts = range(0, end, FLIT_BYTES)
        if len(starts) > FRAME_BEATS or not all(frame.tkeep[: starts[-1]]):
            expected = f"a frame of up to {FRAME_BEATS} beats, with all of tkeep before its last"
            raise StreamError("A2", expected, f"one of {len(starts)} beats")
        keep = sum(bit << byte for byte, bit in enumerate(frame.tkeep[starts[-1] : end]))
        beats = (int.from_bytes(frame.tdata[n : n + FLIT_BYTES], "little") for n in starts)
        return Packet(ENDS_FRAME | keep, tuple(beats)), frame.tuser[::beat]


class NarrowFrames(Frames):
    """The same on a narrower stream, where only the kept bytes and the frame's end have a place."""

    def __init__(self, run: Run, rng: Random) -> None:
        super().__init__(run, rng)
        self._bytes = b""

    def packet(self, flits: int) -> Packet:
        whole = min(max(flits - 1, 1), FRAME_BEATS) - 1
        return _as_packet(
            self._rng.randbytes(FLIT_BYTES * whole + self._rng.randint(1, FLIT_BYTES))
        )

    def offer(self, packet: Packet) -> None:
        self.outbound.expect(packet)
        self.link.source.send_nowait(_kept_bytes(packet))

    def begin_epoch(self, leftovers: bool = False) -> None:
        super().begin_epoch(leftovers)
        self._bytes = b""

    def _at_partner(self) -> Iterator[Packet]:
        for piece in Packets._at_partner(self):
            if not piece.payload or len(piece.payload) > FRAME_BEATS:
                raise StreamError("A1", f"packets of 1 to {FRAME_BEATS} beats", str(piece))
            self._bytes += _kept_bytes(piece)
            if piece.transaction & ENDS_FRAME:
                content, self._bytes = self._bytes, b""
                yield _as_packet(content)

    def _read(self, frame: Any) -> tuple[Packet, list[int]]:
        content = bytes(compress(frame.tdata, frame.tkeep))
        if not 0 < len(content) <= FRAME_BEATS * FLIT_BYTES:
            raise StreamError("A2", "a frame of the length that was sent", f"{len(content)} bytes")
        return _as_packet(content), frame.tuser[:: self.link.sink.byte_lanes]


def _as_packet(content: bytes) -> Packet:
    beats = [content[at : at + FLIT_BYTES] for at in range(0, len(content), FLIT_BYTES)]
    payload = tuple(int.from_bytes(beat, "little") for beat in beats)
    return Packet(ENDS_FRAME | ones(len(beats[-1]) if beats else 0), payload)


def _kept_bytes(packet: Packet) -> bytes:
    *whole, last = (beat.to_bytes(FLIT_BYTES, "little") for beat in packet.payload)
    keep = (packet.transaction >> byte & 1 for byte in range(FLIT_BYTES))
    return b"".join([*whole, bytes(compress(last, keep))])


class Transactions(User):
    """One link of an endpoint, a switch or a node, of which only the wire shows.

    What goes in is CREDITs that give nothing, and what comes out is the answers to void READs, so
    no memory and no other link takes part.
    """

    partner: Peer

    def __init__(self, run: Run, rng: Random) -> None:
        super().__init__(rng)
        self.link = PortDriver(run.dut, pick_link(run.dut, rng), lanes=run.design.options.lanes)
        self._tickets: deque[Ticket[Any]] = deque()

    def make_partner(self, **options: Any) -> Partner:
        self.partner = Peer(self.link.lanes, timeout=None, **options)
        return self.partner

    def packet(self, flits: int) -> Packet:
        return Packet(Fields(PacketKind.CREDIT, address=self._rng.getrandbits(28)).pack())

    def offer(self, packet: Packet) -> None:
        self.outbound.expect(packet)
        self._tickets.append(self.partner.submit(VOID_READ))

    def begin_epoch(self, leftovers: bool = False) -> None:
        super().begin_epoch()
        self._tickets.clear()

    def sample(self) -> None:
        self.partner.received.clear()
        while self._tickets and self._tickets[0].done and (owed := self.outbound.upcoming):
            if (ticket := self._tickets.popleft()).status != Status.DECERR:
                raise StreamError("X2", "DECERR for a READ that is void with it", repr(ticket))
            self.outbound.deliver(owed)
        while not self.partner.pending and (owed := self.inbound.upcoming):
            self.inbound.deliver(owed)


def _score(board: Scoreboard, packet: Packet, rule: str, place: str) -> None:
    try:
        board.deliver(packet)
    except AssertionError as error:
        expected = f"each packet {place} once, in order and unchanged"
        raise StreamError(rule, expected, str(error)) from None
