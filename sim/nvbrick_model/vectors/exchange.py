"""A whole exchange. It is scripted, so that no end's freedom in timing can change it."""

from ..crc import PRESET, absorb_flit
from ..flit import MARK, RUN_MARKS, UNOPENED, Header
from ..lanes import stripe
from ..packet import Packet
from ..scrambler import keystream
from ..training import Epoch, Message, Phase, frame_words
from .wire import Case, counting, hexes

LANES = 8
# Zeros and then marks for this long leave a whole run for the slowest receiver to come up (F7).
_OPENING_FLITS = 64


class _Script:
    """What one end sends. It begins with the way from reset to an open epoch."""

    def __init__(self) -> None:
        self.steps: list[Case] = []
        self.packets: list[Packet] = []
        self.cycle = 0
        self.ack, self.nak = UNOPENED, 0
        self._keys = keystream()
        self._register = PRESET
        self._words("reset", [0], repeat=4)
        self._frames(Phase.SEEKING, Epoch.NEW, 33)  # T4: past the deaf time
        self._frames(Phase.LOCKED, Epoch.PAIRED, 2)
        self._frames(Phase.READY, Epoch.PAIRED, 2)
        self._flits("start", [0] * _OPENING_FLITS)
        self.marks(_OPENING_FLITS)
        self.ack = 0
        self.idles(4)

    def idles(self, count: int) -> None:
        self._headers("idles", 0, count)

    def marks(self, count: int) -> None:
        self._headers("marks", MARK, count)

    def send(self, packet: Packet) -> None:
        self.packets.append(packet)
        self._packet("packet", len(self.packets) - 1)

    def replay(self, first: int) -> None:
        self.marks(RUN_MARKS)
        self.idles(1)
        for number in range(first, len(self.packets)):
            self._packet("replay", number)

    def case(self) -> Case:
        return {"packets": [hexes(packet.beats) for packet in self.packets], "steps": self.steps}

    def _packet(self, what: str, number: int) -> None:
        packet = self.packets[number]
        header = self._seal(packet.transaction, packet.flits, number)
        for flit in packet.payload:
            self._register = absorb_flit(self._register, flit)
        self._flits(f"{what} {number}", [header, *packet.payload])

    def _headers(self, what: str, transaction: int, count: int) -> None:
        flits = [self._seal(transaction, 0, len(self.packets)) for _ in range(count)]
        self._flits(f"{what}, ack {self.ack}, nak {self.nak}", flits)

    def _seal(self, transaction: int, length: int, number: int) -> int:
        register, self._register = self._register, PRESET
        return Header(transaction, length, number, self.ack, self.nak).seal(register)

    def _frames(self, phase: Phase, epoch: Epoch, repeat: int) -> None:
        message = Message(lanes=LANES, phase=phase, epoch=epoch, window=24)
        self._words(f"frames, {phase.name}, {epoch.name}", frame_words(message, LANES), repeat)

    def _flits(self, what: str, flits: list[int]) -> None:
        self._words(what, [stripe(flit ^ next(self._keys), LANES) for flit in flits])

    def _words(self, what: str, words: list[int], repeat: int = 1) -> None:
        step = {"cycle": self.cycle, "what": what, "repeat": repeat, "words": hexes(words)}
        self.steps.append(step)
        self.cycle += repeat * len(words)


def exchange() -> Case:
    """End a sends three packets and b one. A bit error in a's second makes it replay two."""
    a, b = _Script(), _Script()

    a.send(Packet(0xA0))
    (mask,) = hexes([1 << 77])
    error = {"cycle": a.cycle + 2, "to": "b", "mask": mask}
    a.send(Packet(0xA1, counting(3)))
    a.ack = 1
    a.send(Packet(1 << 82 | 0xA2, counting(17, first=0x30)))
    a.idles(2)
    a.replay(first=1)
    a.idles(8)

    b.send(Packet(0xB0, counting(1, first=0xB0)))
    b.ack = 1
    b.idles(6)
    b.nak = 1
    b.idles(a.cycle - b.cycle - 4)
    b.ack = 3
    b.idles(4)

    return {"lanes": LANES, "cycles": a.cycle, "errors": [error], "a": a.case(), "b": b.case()}
