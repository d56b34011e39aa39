import pytest

from nvbrick_model import Packet, Scoreboard


@pytest.fixture
def scoreboard():
    scoreboard = Scoreboard()
    for transaction in range(3):
        scoreboard.expect(Packet(transaction, (7,)))
    scoreboard.deliver(Packet(0, (7,)))
    return scoreboard


def test_counts(scoreboard):
    assert (scoreboard.delivered, scoreboard.outstanding) == (1, 2)


@pytest.mark.parametrize(
    ("packet", "diagnosis"),
    [
        (Packet(2, (7,)), "packet 1 lost or reordered: packet 2"),
        (Packet(0, (7,)), "packet 0 repeated"),
        (Packet(1, (6,)), "packet 1 corrupted: 0x6 for 0x7 in flit 1"),
        (Packet(1), "packet 1 corrupted: 1 flits for 2"),
    ],
)
def test_diagnosis(scoreboard, packet, diagnosis):
    with pytest.raises(AssertionError, match=diagnosis):
        scoreboard.deliver(packet)


def test_packet_from_nowhere():
    with pytest.raises(AssertionError, match="expected none"):
        Scoreboard().deliver(Packet(0))


@pytest.mark.parametrize(
    ("errors", "text"),
    [
        (1 << 127, "bit 127 differs"),
        (0b110, "bits 2:1 differ"),
        (0xF09, "bits 0, 3 and 11:8 differ"),
        (0x1555, "7 bits differ: 0x1555"),
    ],
)
def test_a_mismatch_names_its_bits(errors, text):
    assert Packet(0, (5,)).difference(Packet(0, (5 ^ errors,))).endswith(f"in flit 1 ({text})")
