"""SerDes words of any width (L7): gearing, finding the boundary, and watching a geared end."""

from collections import deque
from dataclasses import asdict, replace
from itertools import product

import pytest

from nvbrick_model import (
    Channel,
    Deadlines,
    EndMonitor,
    Gearbox,
    Message,
    Packet,
    Partner,
    Wiring,
    WordFinder,
)
from nvbrick_model.training import frame_words

WIDTHS = (8, 10, 16, 20, 32, 40, 64, 80, 128)
PORTS = [(8, 10), (8, 16), (8, 128), (4, 20), (4, 80), (2, 40), (1, 32), (1, 128)]
DEAF = 200  # a short one, so that there is time for many resets


class Bits:
    """Each lane's stream as one integer: slow, but plainly right."""

    def __init__(self, lanes, words=(), width=0):
        self.lanes, self.length = [0] * lanes, 0
        for word in words:
            self.put(word, width)

    def put(self, word, width, keep=None):
        keep = width if keep is None else keep
        for lane in range(len(self.lanes)):
            self.lanes[lane] |= (word >> lane * width) % (1 << keep) << self.length
        self.length += keep

    def take(self, width):
        word = sum(bits % (1 << width) << lane * width for lane, bits in enumerate(self.lanes))
        self.lanes = [bits >> width for bits in self.lanes]
        self.length -= width
        return word

    def words(self, width):
        return [self.take(width) for _ in range(self.length // width)]


def through(push, words):
    return [given for word in words for given in push(word)]


def test_gearing_at_every_pair_of_widths(rng, lanes):
    for first, second in product((1, 7, *WIDTHS), repeat=2):
        words = [rng.getrandbits(lanes * first) for _ in range(3 * second // first + 9)]
        geared = through(Gearbox(lanes, first, second).push, words)
        assert geared == Bits(lanes, words, first).words(second)
        back = through(Gearbox(lanes, second, first).push, geared)
        assert back == words[: len(geared) * second // first]


@pytest.mark.parametrize(("tx_bits", "rx_bits"), [(None, None), (10, 128), (80, None), (20, 8)])
def test_carry_is_step_between_gearboxes(rng, seed, lanes, tx_bits, rx_bits):
    width = 128 // lanes
    wiring = Wiring(lanes, 3, tuple(rng.randrange(99) for _ in range(lanes)), True, 1)
    plain = Channel(wiring, 0.01, seed)
    geared = Channel(wiring, 0.01, seed, tx_bits=tx_bits, rx_bits=rx_bits)
    words = [rng.getrandbits(128) for _ in range(40)]
    expected = Bits(lanes, map(plain.step, words), width).words(rx_bits or width)
    assert through(geared.carry, Bits(lanes, words, width).words(tx_bits or width)) == expected
    assert geared.bit_errors == plain.bit_errors > 0


@pytest.mark.parametrize("lane_bits", WIDTHS)
def test_the_finder_follows_the_boundary(rng, lanes, lane_bits):
    width, frame = 128 // lanes, frame_words(Message(lanes=lanes), lanes)
    stream, expected = Bits(lanes), {}

    def put(word):
        stream.put(word, width)
        expected[(stream.length - 1) // width] = word

    stream.put(0, rng.randrange(width))
    for _ in range(40):
        flits = [rng.getrandbits(128) for _ in range(5)]
        # The second frame is a restart with no zeros. The last word ends in a 1, so is whole.
        life = [*frame, *flits, *frame, *flits, flits[0] | 1 << 127][: rng.choice([0, 1, 3, 99])]
        for word in life:
            put(word)
        cut = [*frame, *[rng.getrandbits(128)] * 99][len(life)]
        stream.put(cut, width, keep=rng.randrange(min(12, width) if len(life) < 4 else width))
        stream.put(0, width + rng.choice([0, 1, rng.randrange(3 * width)]))
    stream.put(0, 128 + 2 * width)
    words = stream.words(lane_bits)
    found = through(WordFinder(lanes, lane_bits).push, words)
    assert found == [
        expected.get(cycle - WordFinder.LATENCY, 0)
        for cycle in range(len(words) * lane_bits // width)
    ]


def test_zeros_in_payload_move_no_boundary(rng, lanes):
    words = frame_words(Message(lanes=lanes), lanes)
    for _ in range(200):
        words += [rng.getrandbits(127) | 1 << 127, 0, rng.getrandbits(127) | 1 << 127]
    found = through(WordFinder(lanes, 128 // lanes).push, words + [0] * WordFinder.LATENCY)
    assert found[WordFinder.LATENCY :] == words


@pytest.mark.parametrize(("bits", "slack"), [(8, 0), (128, 0), (129, 8), (256, 8), (1024, 56)])
def test_slack(bits, slack):
    plain = asdict(Deadlines())
    longer = {name: cycles + slack for name, cycles in plain.items()} | {"cable": 272, "deaf": 1000}
    assert asdict(Deadlines().with_slack(bits)) == longer
    assert Deadlines().with_slack(bits).at_reach(4).retry == 4 * 1024 + slack


class GearedLoop:
    """A partner behind gearboxes, cabled to itself, and its monitor."""

    def __init__(self, lanes, lane_bits, rng, **deadlines):
        self.end = Partner(lanes)
        self.events = []
        limits = Deadlines(deaf=DEAF, **deadlines)
        self.monitor = EndMonitor(lanes, limits, self.events.append, lane_bits=lane_bits)
        self.width, self.lane_bits = 128 // lanes, lane_bits
        self.tx = Bits(lanes)
        self.tx.put(0, rng.randrange(self.width))
        wiring = Wiring(lanes, 2, tuple(rng.randrange(64) for _ in range(lanes)))
        self.cable = Channel(wiring, tx_bits=lane_bits, rx_bits=lane_bits)
        self._rx = deque([0] * (self.width // lane_bits + 1))
        self._gearbox = Gearbox(lanes, lane_bits, self.width)
        self.bits = 0

    def clock(self):
        while self.tx.length < self.lane_bits:
            self.tx.put(self.end.sends(), self.width)
        tx = self.tx.take(self.lane_bits)
        self._rx += self.cable.carry(tx)
        rx = self._rx.popleft()
        for word in self._gearbox.push(rx):
            self.end.receives(word)
        self.monitor.sends(tx)
        self.monitor.receives(rx)
        self.bits += self.lane_bits

    def run(self, cycles):
        for _ in range(cycles * self.width // self.lane_bits):
            self.clock()

    def trade(self, packets):
        self.end.received.clear()
        for packet in packets:
            self.end.send(packet)
        for _ in range(300):
            self.run(16)
            if not self.end.pending:
                return list(self.end.received)
        pytest.fail(f"still waiting: {self.monitor.violations[:3]}")


@pytest.fixture
def make_loop(monkeypatch, rng):
    monkeypatch.setattr("nvbrick_model.partner.trainer.DEAF_CYCLES", DEAF)
    monkeypatch.setattr("nvbrick_model.partner.trainer.SILENT_CYCLES", 0)
    return lambda lanes, lane_bits, **deadlines: GearedLoop(lanes, lane_bits, rng, **deadlines)


@pytest.mark.parametrize(("lanes", "lane_bits"), PORTS)
def test_a_geared_end_may_be_reset_at_any_bit(make_loop, rng, lanes, lane_bits):
    loop = make_loop(lanes, lane_bits)
    width = loop.width
    for _ in range(12):
        for _ in range(3):
            loop.end.send(Packet.random(rng, rng.randint(1, 18)))
        loop.run(DEAF + rng.randrange(20 * lanes + 120))
        for _ in range(rng.choice([1, 2])):  # a second one cuts the very first word
            kept = rng.randrange(width)
            loop.tx.put(loop.end.sends(), width, keep=kept)
            # Only zeros that fill a cycle may move the boundary.
            loop.tx.put(0, rng.choice([width - kept, width, width + rng.randrange(3 * width)]))
            loop.end.reset()
    packets = [Packet.random(rng, flits) for flits in (1, 18, 7)]
    assert loop.trade(packets)[-3:] == packets
    assert loop.monitor.violations == []
    for kind in ("packet", "received"):
        assert [event.packet for event in loop.events if event.kind == kind][-3:] == packets
    assert loop.monitor.cycle == loop.bits // width - 1 - WordFinder.LATENCY


def test_a_whole_header_that_ends_in_zeros_still_counts(make_loop, rng):
    """The far end accepts it, so the packet is not sent again after the restart."""
    loop = make_loop(1, 128)
    packets = [Packet.random(rng, 1) for _ in range(40)]
    loop.trade(packets[:1])
    waiting, word = deque(packets[1:]), 1 << 127
    while word >> 127:
        loop.end.send(waiting.popleft())
        word = loop.end.sends()
        loop.tx.put(word, 128)
    loop.tx.put(0, 50 * 128)
    loop.run(50)
    loop.end.retrain()
    loop.trade(waiting)
    assert loop.monitor.violations == []
    assert [event.packet for event in loop.events if event.kind == "packet"] == packets


@pytest.mark.parametrize(("lanes", "lane_bits"), PORTS)
def test_a_geared_end_is_caught(make_loop, rng, lanes, lane_bits):
    loop = make_loop(lanes, lane_bits)
    loop.trade([Packet.random(rng, 3)])
    loop.run(100)
    loop.end.alter_header = lambda header: replace(header, nak=0)
    loop.cable.flip(1)
    loop.run(200)
    (found,) = loop.monitor.violations
    slack = 8 * ((lanes * lane_bits - 1) // 128)
    assert found.rule == "R7" and f"within {64 + slack} cycles" in found.message


def test_gearing_moves_no_event_in_time(make_loop, rng, lanes):
    """With no cable, and an end that answers in the next cycle, any error in order would show."""
    end, words, plain = Partner(lanes), [0], []
    monitor = EndMonitor(lanes, Deadlines(deaf=DEAF), plain.append)
    for flits in (1, 18, 2):
        end.send(Packet.random(rng, flits))
    while len(words) < DEAF + 320:
        words.append(end.step(words[-1]))
    for word in words:
        monitor.sends(word)
        monitor.receives(word)
    assert (end.pending, monitor.violations, monitor.cycle) == (0, [], len(words) - 1)
    for lane_bits in WIDTHS:
        events = []
        monitor = EndMonitor(lanes, Deadlines(deaf=DEAF), events.append, lane_bits=lane_bits)
        for word in through(Gearbox(lanes, 128 // lanes, lane_bits).push, words):
            monitor.sends(word)
            monitor.receives(word)
        assert events == plain


@pytest.mark.parametrize("lane_bits", [10, 128])
def test_time_goes_on_while_the_received_clock_has_stopped(lane_bits):
    monitor = EndMonitor(lane_bits=lane_bits, first_cycle=1000)
    for _ in range(160 + 1):
        monitor.sends(0)
    assert monitor.cycle == 1000 + 160 * lane_bits // 16 - 1 - WordFinder.LATENCY
