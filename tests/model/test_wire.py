"""The pure functions, against the specification's known answers and its definitions."""

from itertools import islice
from random import Random

import pytest
from crccheck.crc import Crc

from nvbrick_model import (
    Channel,
    Deadlines,
    EndMonitor,
    Gearbox,
    Monitor,
    Packet,
    Partner,
    Wiring,
    WordFinder,
)
from nvbrick_model.crc import PRESET, absorb_flit, crc25
from nvbrick_model.flit import MARK, Header, likeness
from nvbrick_model.lanes import stripe, unstripe
from nvbrick_model.scrambler import keystream
from nvbrick_model.training import LaneFrame, Message, frame_words, lane_frame


def test_crc_known_answers():
    assert crc25(int.from_bytes(b"123456789", "little"), 72) == 0x039D435
    assert Header().seal() == 0x74A74E00000000000000000000000000


def test_crc_matches_crccheck():
    reference = Crc(25, 0x172313B, 0x1FFFFFF, True, True, 0)
    rng = Random(1)
    for size in [0, 1, 2, 3, 4, 16, 31, 288]:
        data = rng.randbytes(size)
        assert crc25(int.from_bytes(data, "little"), 8 * size) == reference.calc(data)


def test_crc_of_a_codeword_matches_long_division():
    packet = Packet.random(Random(2), 3)
    header = Header(packet.transaction, 5, 6, 7, 1)
    data = packet.payload[0] | packet.payload[1] << 128 | header.pack() << 256
    remainder = 0x1FFFFFF
    for bit in range(256 + 103):
        remainder = remainder << 1 ^ (data >> bit & 1) << 25
        remainder ^= 0x372313B * (remainder >> 25)
    sealed = header.seal(absorb_flit(absorb_flit(PRESET, packet.payload[0]), packet.payload[1]))
    assert f"{sealed >> 103:025b}" == f"{remainder:025b}"[::-1]


def test_keystream_known_answers_and_recurrence():
    flits = list(islice(keystream(), 20))
    assert flits[:2] == [0x8EAFDD05A855192E80BD821EDA3C96E1, 0x3BB8737F8780F9C7F125589C6FBD1352]
    s = [flit >> k & 1 for flit in flits for k in range(128)]
    assert all(s[j] == s[j - 31] ^ s[j - 28] for j in range(31, len(s)))


def test_striping(lanes):
    for k in range(128):
        assert stripe(1 << k, lanes) == 1 << 128 // lanes * (k % lanes) + k // lanes
    flit = Random(3).getrandbits(128)
    assert unstripe(stripe(flit, lanes), lanes) == flit


def test_header_fields():
    header = Header(transaction=1, length=3, number=5, ack=7, nak=1, crc=9)
    assert header.pack() == 1 | 3 << 83 | 5 << 88 | 7 << 95 | 1 << 102 | 9 << 103
    assert Header.unpack(header.pack()) == header


def test_likeness_counts_the_ten_lowest_bytes():
    assert MARK == 0xCB97F28ED8A3E9C69DB4
    flits = [MARK, MARK | 1 << 80, MARK ^ 1 << 79, MARK ^ 0x0303, 0]
    assert [likeness(flit) for flit in flits] == [10, 10, 9, 8, 0]


def test_frame_layout(lanes):
    words = frame_words(Message(lanes=lanes, phase=2, epoch=1, window=0x83, skip=1), lanes)
    width = 128 // lanes
    assert len(words) == 512 // width
    for lane in range(lanes):
        bits = sum(
            (word >> lane * width) % (1 << width) << i * width for i, word in enumerate(words)
        )
        octets = [1 | lanes << 4, lane | 2 << 4 | 1 << 6, 0x83, 1]
        coded = [int(f"{octet:08b}".translate({48: "10", 49: "01"}), 2) for octet in octets]
        row = [*coded, 0x5555, 0x5555, 0x5555]
        assert [bits >> 16 * i & 0xFFFF for i in range(32)] == [0x18DD, *row] + [0x5555, *row] * 3


def test_a_frame_needs_four_equal_well_coded_copies():
    message = Message(lane=3, window=77)
    frame = lane_frame(message)
    assert LaneFrame.read(frame).message == message
    assert LaneFrame.read(frame ^ 1 << 100).message == message  # in a FILL
    assert not LaneFrame.read(frame ^ 1 << 100).intact
    assert LaneFrame.read(frame ^ 0b11 << 16).message is None
    assert LaneFrame.read(frame ^ sum(1 << 16 + 128 * i for i in range(4))).message is None


def test_packet_beats():
    packet = Packet.from_beats([(1 << 128) - 1, 2, 3])
    assert (packet.beats, packet.flits) == (((1 << 83) - 1, 2, 3), 3)
    assert Packet(1, [2]) == Packet(1, (2,))


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: Packet(1 << 83), "transaction"),
        (lambda: Packet(0, (-1,)), "payload"),
        (lambda: Packet(0, (0,) * 18), "1 to 18"),
        (lambda: Packet.from_beats([]), "1 to 18"),
        (lambda: Packet.random(Random(0), -1), "not -1"),
        (lambda: crc25(4, 2), "data"),
        (lambda: stripe(0, 3), "lanes"),
        (lambda: unstripe(1 << 128, 8), "128"),
        (lambda: Header(ack=128).pack(), "ack"),
        (lambda: Wiring(skew=(1, 2)), "skew"),
        (lambda: Wiring(delay=-1), "delay"),
        (lambda: Wiring(2, invert=4), "invert"),
        (lambda: Channel(ber=2), "ber"),
        (lambda: Channel().step(-1), "word"),
        (lambda: Channel().burst(8, 1), "lane"),
        (lambda: Channel().cut("smoke"), "fill"),
        (lambda: Channel().rewire(Wiring(4)), "lanes"),
        (lambda: Partner(lanes=3), "lanes"),
        (lambda: Partner(window=40), "window"),
        (lambda: Partner(max_skew=256), "max_skew"),
        (lambda: Partner(max_cable=0), "max_cable"),
        (lambda: Partner(max_cable=2049), "max_cable"),
        (lambda: Message(reach=4).pack(), "reach"),
        (lambda: Message(reserved=4).pack(), "reserved"),
        (lambda: Gearbox(3, 8, 8), "lanes"),
        (lambda: Gearbox(8, 0, 8), "from_bits"),
        (lambda: Gearbox(8, 8, -1), "to_bits"),
        (lambda: Gearbox(2, 10, 10).push(1 << 20), "20 unsigned bits"),
        (lambda: WordFinder(8, 0), "lane_bits"),
        (lambda: Channel(tx_bits=0), "tx_bits"),
        (lambda: Channel(rx_bits=0), "rx_bits"),
        (lambda: EndMonitor(lane_bits=0), "lane_bits"),
        (lambda: EndMonitor(lane_bits=10).receives(1 << 80), "80 unsigned bits"),
        (lambda: Deadlines().with_slack(0), "port_bits"),
        (lambda: Monitor(0), "lanes"),
        (lambda: Monitor().step(0, 0, 1 << 128, 0), "word"),
        (lambda: Deadlines(nak=-1), "nak"),
    ],
)
def test_bad_arguments(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()
