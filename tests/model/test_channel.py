from random import Random

import pytest

from nvbrick_model import Channel, Wiring

ONES = (1 << 128) - 1


def lane_bits(words, lane, lanes):
    width = 128 // lanes
    return sum((word >> lane * width) % (1 << width) << i * width for i, word in enumerate(words))


@pytest.mark.parametrize("reverse", [False, True])
def test_wiring_delays_reverses_and_inverts(lanes, reverse):
    rng = Random(1)
    skew = tuple(rng.randrange(200) for _ in range(lanes))
    channel = Channel(Wiring(lanes, 3, skew, reverse, invert=0b01001101 % (1 << lanes)))
    sent = [rng.getrandbits(128) for _ in range(40)]
    received = [channel.step(word) for word in sent]
    everything = (1 << 40 * 128 // lanes) - 1
    for lane in range(lanes):
        source = lane_bits(sent, lanes - 1 - lane if reverse else lane, lanes)
        expected = source << 3 * 128 // lanes + skew[lane] & everything
        expected ^= everything * (0b01001101 >> lane & 1)
        assert lane_bits(received, lane, lanes) == expected


def test_plain_cable_has_no_delay():
    assert Channel().step(123) == 123


def test_flip_hits_the_next_word_to_enter():
    channel = Channel(Wiring(delay=2))
    channel.step(1)
    channel.flip(0b110)
    assert [channel.step(0) for _ in range(4)] == [0, 1, 0b110, 0]
    assert channel.bit_errors == 2


@pytest.mark.parametrize("bits", [1, 2, 25, 200])
def test_burst_has_its_length_and_keeps_to_its_lane(lanes, bits):
    channel = Channel(Wiring(lanes), seed=bits)
    channel.burst(lanes - 1, bits)
    words = [channel.step(0) for _ in range(20)]
    errors = lane_bits(words, lanes - 1, lanes)
    assert len(f"{errors:b}".strip("0")) == bits
    assert errors.bit_count() == channel.bit_errors == sum(word.bit_count() for word in words)


@pytest.mark.parametrize("ber", [1e-3, 0.3, 1])
def test_error_rate(ber):
    channel = Channel(ber=ber, seed=4)
    cycles = int(40 / ber)
    errors = sum(channel.step(0).bit_count() for _ in range(cycles))
    assert errors == channel.bit_errors == pytest.approx(128 * cycles * ber, rel=0.05)
    channel.ber = 0
    assert not any(channel.step(0) for _ in range(100))


def test_errors_follow_the_seed():
    def errors(seed):
        channel = Channel(ber=0.01, seed=seed)
        return [channel.step(0) for _ in range(50)]

    assert errors(1) == errors(1) != errors(2)


def test_cut_and_restore():
    channel = Channel(Wiring(invert=1))
    channel.cut()
    assert channel.step(ONES) == 0
    channel.cut("ones", lanes=0b10)
    assert channel.step(0) == 0xFFFF_FFFF
    channel.cut("noise", lanes=0b1)
    noise = {channel.step(0) for _ in range(20)}
    assert len(noise) > 15
    assert max(noise) <= 0xFFFF
    channel.restore()
    assert channel.step(1) == 0xFFFE


def test_rewire_slips_a_lane_and_keeps_words_in_flight():
    channel = Channel(Wiring(2, delay=1))
    channel.step(1 | 1 << 64)
    channel.rewire(Wiring(2, delay=1, skew=(0, 1)))
    assert channel.step(0) == 1 | 2 << 64
