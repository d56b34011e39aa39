"""Vectors for each function of the wire format on its own."""

from collections.abc import Iterable
from dataclasses import asdict, replace
from functools import reduce
from itertools import islice

from ..bits import FLIT_BITS, FLIT_BYTES, FLIT_MASK, ones
from ..crc import PRESET, absorb_flit, crc25
from ..flit import MARK, Header
from ..lanes import LANE_COUNTS, stripe
from ..packet import MAX_FLITS, TRANSACTION_BITS
from ..scrambler import keystream
from ..tags import TagIdle, salt_of
from ..training import Epoch, Message, Phase, frame_words

Case = dict[str, object]


def hexes(flits: Iterable[int]) -> list[str]:
    """As text, since many JSON readers round a number of over 53 bits."""
    return [f"{flit:032x}" for flit in flits]


def counting(flits: int, first: int = 0) -> tuple[int, ...]:
    """Flits whose bytes count up, so that a wrong order shows."""
    octets = bytes((first + index) % 256 for index in range(flits * FLIT_BYTES))
    starts = range(0, len(octets), FLIT_BYTES)
    return tuple(int.from_bytes(octets[at : at + FLIT_BYTES], "little") for at in starts)


def crc_cases() -> list[Case]:
    messages = [b"123456789", b"", b"\0", b"\x01", b"\x80", b"\xff" * 16, bytes(range(256))]
    return [
        {"bytes": data.hex(), "crc": f"{crc25(int.from_bytes(data, 'little'), 8 * len(data)):07x}"}
        for data in messages
    ]


def codeword_cases() -> list[Case]:
    longest = MAX_FLITS - 1
    codewords = [
        ((), Header()),
        ((), Header(MARK, ack=127)),
        ((), Header(1, length=1, number=2, ack=3)),
        ((), Header(ones(TRANSACTION_BITS), MAX_FLITS, number=127, ack=127, nak=1)),
        (counting(1), Header(number=1, nak=1)),
        (counting(longest), Header(0x123456789ABCDEF, length=5, number=0x55, ack=0x2A)),
        ((0,) * longest, Header()),
        ((FLIT_MASK,) * longest, Header()),
    ]
    return [_codeword_case(payload, header) for payload, header in codewords]


def tagged_codeword_cases() -> list[Case]:
    """What an end with one tag sends: tag idles with no echo and with one, and salted headers."""
    tag = 0x89ABCDEF
    sender: Case = {"tag": f"{tag:08x}"}
    first, later = TagIdle(tag), TagIdle(tag, echo=0x1234, echoes=1)
    salted = [
        ((), Header(MARK, ack=127)),
        ((), Header()),
        (counting(2), Header(0x123456789ABCDEF, length=5, number=0x55, ack=0x2A)),
    ]
    return [
        sender | {"echo": None} | _codeword_case((), Header(first.pack(), ack=127)),
        sender | {"echo": f"{later.echo:04x}"} | _codeword_case((), Header(later.pack(), number=2)),
        *(sender | _codeword_case(payload, header, salt_of(tag)) for payload, header in salted),
    ]


def _codeword_case(payload: tuple[int, ...], header: Header, salt: int = 0) -> Case:
    flit = header.seal(reduce(absorb_flit, payload, PRESET), salt)
    sealed = Header.unpack(flit)
    wide = {"transaction": f"{sealed.transaction:021x}", "crc": f"{sealed.crc:07x}"}
    return {"header": asdict(sealed) | wide, "flits": hexes([*payload, flit])}


def keystream_cases() -> list[Case]:
    return [
        {"first": first, "flits": hexes(islice(keystream(), first, first + count))}
        for first, count in ((0, 16), (1000, 2), (65536, 2))
    ]


def striping_cases() -> list[Case]:
    # Flit b has bit k set if k has bit b set, so together they give the place of every bit.
    flits = [sum((k >> b & 1) << k for k in range(FLIT_BITS)) for b in range(7)]
    return [
        {"lanes": lanes, "flits": hexes(flits), "words": hexes(stripe(f, lanes) for f in flits)}
        for lanes in LANE_COUNTS
    ]


def training_cases() -> list[Case]:
    first = Message(phase=Phase.SEEKING, epoch=Epoch.NEW, window=24)
    later = Message(phase=Phase.READY, epoch=Epoch.RUNNING, window=0xC3, skip=1)
    cases: list[Case] = []
    for lanes in LANE_COUNTS:
        for message in (replace(first, lanes=lanes), replace(later, lanes=lanes)):
            cases.append(_training_case(message, left_out=("identify",)))
    return cases


def identify_cases() -> list[Case]:
    return [_training_case(Message(window=24, identify=1))]


def _training_case(message: Message, left_out: tuple[str, ...] = ()) -> Case:
    """The file's keys are fixed, so it lacks the fields that came later, all of which are 0."""
    left_out += ("lane", "reach", "pace")
    fields = {name: int(value) for name, value in asdict(message).items() if name not in left_out}
    return {"message": fields, "words": hexes(frame_words(message, message.lanes))}
