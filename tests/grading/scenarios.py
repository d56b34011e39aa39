"""A quick pass through everything that the default link does.

Each scenario runs under the scoreboard from fixed seeds, asserts what the docs promise, and ends in
a state whose figures are exact. `make test` pins those figures.
"""

import random
from collections.abc import Callable, Iterator
from functools import reduce
from itertools import combinations
from operator import and_, or_

from nvbrick_cocotb import random_skew
from nvbrick_cocotb.driver import COUNTERS
from nvbrick_model import Message, Monitor, Wiring
from nvbrick_model.flit import MARK, Header
from nvbrick_model.lanes import stripe
from nvbrick_model.training import SYNC, frame_words
from nvbrick_tools.batch import Fill, Pair

MakePair = Callable[[Wiring], Pair]
Scenario = Callable[[MakePair], Iterator[Pair]]

ALL_SIZES = range(1, 19)


def figures(pair: Pair) -> list[int]:
    return [
        figure
        for end in pair.ends
        for figure in (
            end.cycles_up,
            end.beats,
            end.sent_packets,
            *(end.ports[c] for c in COUNTERS),
        )
    ]


def _busy(make: MakePair, wiring: Wiring | None = None) -> Pair:
    pair = make(wiring or Wiring(delay=32))
    for end in pair.ends:
        end.offer(ALL_SIZES)
    pair.train(limit=3000)
    pair.run(400)
    return pair


def _assert_quiet(pair: Pair) -> None:
    flags = "version_mismatch", "lanes_mismatch", "phy_reset_request"
    assert not any(end.ports[name] for end in pair.ends for name in (*COUNTERS[:4], *flags))


def _bad_wiring(rng: random.Random, delay: int) -> Wiring:
    return Wiring(8, delay, random_skew(rng, 64), rng.random() < 0.5, rng.getrandbits(8))


def wirings(make: MakePair) -> Iterator[Pair]:
    rng = random.Random(1)
    skews = [random_skew(rng, 48) for _ in range(2)]
    for offset in range(32):
        skew = tuple(delay + offset % 16 for delay in skews[offset // 16])
        wiring = Wiring(8, offset, skew, rng.random() < 0.5, rng.getrandbits(8))
        pair = _busy(make, wiring if offset % 8 else _bad_wiring(rng, 256))
        pair.drain()
        _assert_quiet(pair)
        for end in pair.ends:
            found = end.ports["lane_reversed"], end.ports["lane_polarity"]
            assert found == (pair.ab.reverse, pair.ab.invert)
        yield pair


def pauses_and_stalls(make: MakePair) -> Iterator[Pair]:
    rng = random.Random(2)
    pair = _busy(make)
    for _ in range(24):
        for end in pair.ends:
            end.offer(rng.choice([ALL_SIZES, [1], [18], [1, 18, 19, 40]]))
            end.pause, end.stall = rng.choice([0, 0, 0.7]), rng.choice([0, 0.5, 1])
        pair.run(1000)
    pair.drain()
    _assert_quiet(pair)
    assert all(end.ports["oversize_packets"] == end.sent_oversize > 0 for end in pair.ends)
    yield pair


def bit_errors(make: MakePair) -> Iterator[Pair]:
    rng = random.Random(3)
    for delay, ber in ((0, 3e-4), (32, 1e-4), (256, 3e-5), (8, 4e-3)):
        pair = _busy(make, _bad_wiring(rng, delay))
        pair.ab.ber = pair.ba.ber = ber
        for _ in range(10):
            for end in pair.ends:
                end.offer(rng.choice([ALL_SIZES, [1], [18]]), packets=rng.choice([3, 1000]))
                end.stall = rng.choice([0, 0, 1])
                end.imitate(MARK ^ rng.choice([0, 1 << 70, (1 << 48) - 1]), rng.choice([0, 0.9]))
            pair.run(2500)
        pair.ab.ber = pair.ba.ber = 0
        pair.drain()
        assert pair.a.dropped == pair.b.dropped == 0
        yield pair


def hopeless_errors(make: MakePair) -> Iterator[Pair]:
    pair = _busy(make, Wiring(delay=8))
    for end in pair.ends:
        end.offer([18])
    pair.run(600)
    pair.ab.ber = 2e-3
    pair.run_until(lambda: not pair.b.ports["link_up"], 100_000)
    assert pair.b.ports["crc_errors"] >= 32
    yield pair


def outages(make: MakePair) -> Iterator[Pair]:
    rng = random.Random(4)
    pair = _busy(make)
    for cable in pair.cables:
        for fill in Fill:
            cable.cut(fill, lanes=rng.choice([0xFF, 1 << rng.randrange(8)]))
            pair.run(4700)
            assert not pair.a.ports["link_up"] and not pair.b.ports["link_up"]
            cable.rewire(_bad_wiring(rng, 20))
            cable.restore()
            pair.train(limit=3000)
            pair.run(300)
    for gap in range(3100, 3700, 60):
        pair.pulse("phy_restart", rng.choice(pair.ends), cycles=2)
        pair.run(gap)
        (cable := rng.choice(pair.cables)).cut()
        pair.run(rng.choice([40, 700]))
        cable.restore()
        pair.run(3500)
    pair.drain()
    assert not any(end.dropped or end.ports["peer_resets"] for end in pair.ends)
    yield pair


def epochs(make: MakePair) -> Iterator[Pair]:
    rng = random.Random(5)
    pair = _busy(make)
    for _ in range(30):
        for end, cable in zip(pair.ends, pair.cables, strict=True):
            end.offer(rng.choice([ALL_SIZES, [1], [18, 25]]))
            end.pause, end.stall = rng.choice([0, 0.9]), rng.choice([0, 0, 1])
            cable.ber = rng.choice([0, 1e-4])
        pair.run(rng.choice([30, 1200, 4500, 4500]))
        pair.pulse(rng.choice(["rst", "abandon"]), rng.choice(pair.ends), cycles=rng.choice([1, 9]))
        yield pair
    pair.ab.ber = pair.ba.ber = 0
    pair.run(6000)
    pair.drain()
    yield pair


def _alter_messages(pair: Pair, bits: int, cycles: int) -> None:
    """Inverts these bits of each message on lane 0, both ways, on a cable of no length."""
    symbols = [
        0,
        *(
            sum(3 << 2 * n for n in range(8) if byte >> n & 1)
            for byte in bits.to_bytes(4, "little")
        ),
        0,
        0,
        0,
    ]
    since_sync = [32, 32]
    for _ in range(cycles):
        for way, (end, cable) in enumerate(zip(pair.ends, pair.cables, strict=True)):
            since_sync[way] = 0 if end.ports["phy_tx"] & 0xFFFF == SYNC else since_sync[way] + 1
            cable.damage(symbols[since_sync[way] % 8] if since_sync[way] < 32 else 0)
        pair.run(1)


def other_kinds_of_end(make: MakePair) -> Iterator[Pair]:
    for bit in range(8):
        pair = make(Wiring())
        pair.run(1000)
        _alter_messages(pair, 1 << bit, 500)
        for end in pair.ends:
            mismatches = end.ports["version_mismatch"], end.ports["lanes_mismatch"]
            assert mismatches == (bit < 4, bit >= 4) and not end.cycles_up
        pair.ab.cut()
        pair.run(400)
        assert not pair.b.ports["version_mismatch"] and not pair.b.ports["lanes_mismatch"]

    # Each end hears that the other wants spare idles, and has some other window than its 24 units.
    # With the smaller ones, it also hears that the other sends no tags.
    for window in (2, 7, 15, 31, 40, 200):
        pair = make(Wiring())
        pair.run(1000)
        _alter_messages(pair, (window < 20) << 25 | 1 << 24 | (window ^ 24) << 16, 330)
        for end in pair.ends:
            end.offer([18])
        pair.run(5000)
        yield pair
        pair.a.stall = pair.b.stall = 1
        pair.run(1000)
        yield pair
        pair.drain()

    # A running end that hears no `identify` knows, with no tag, that it is not its partner.
    pair = _busy(make, Wiring())
    pair.pulse("phy_restart", *pair.ends, cycles=2)
    pair.run(1000)
    _alter_messages(pair, 1 << 25, 150)
    assert pair.a.ports["peer_resets"] == pair.b.ports["peer_resets"] == 1
    pair.drain()
    yield pair


def flawed_frames(make: MakePair) -> Iterator[Pair]:
    """Every frame has another flaw, so none may be heard, and both ends go on sending the first."""
    copies = (0, 8, 16, 24)
    flaws: list[dict[int, int]] = [{0: 1 << 16 * (n % 8) + n // 8} for n in range(128)]
    for symbol in range(1, 5):
        flaws += [{copy + symbol: 1 << bit for copy in copies} for bit in range(1, 16, 2)]
        flaws += [{copy + symbol: 3 << bit} for copy in copies for bit in range(0, 16, 2)]
    seeking = frame_words(Message(identify=1), 8)
    for invert in (0, 0xFF):
        pair = make(Wiring(invert=invert))
        pair.run(1000)
        while pair.a.ports["phy_tx"] != seeking[0]:
            assert pair.a.cycles < 1100
            pair.run(1)
        for flaw in [*flaws[:4], *flaws, *flaws[:4]]:
            for place, word in enumerate(seeking):
                assert pair.a.ports["phy_tx"] == pair.b.ports["phy_tx"] == word
                if place in flaw:
                    for cable in pair.cables:
                        cable.damage(flaw[place])
                pair.run(1)
        pair.train(limit=400)
        yield pair


def near_marks(make: MakePair) -> Iterator[Pair]:
    """Packets with any four bytes of the mark cost idles, and those with three do not."""
    pair = _busy(make, Wiring())
    for kept in (*combinations(range(10), 3), *combinations(range(10), 4)):
        lookalike = MARK ^ sum(1 << 8 * byte + byte % 8 for byte in range(10) if byte not in kept)
        for end in pair.ends:
            end.offer([2])
            end.imitate(lookalike, 1)
        pair.run(40)
        yield pair


def many_resets(make: MakePair) -> Iterator[Pair]:
    pair = make(Wiring())
    for _ in range(300):
        pair.train(limit=1500)
        # The restart only spares the far end its time-out.
        pair.b.ports["phy_restart"] = 1
        pair.pulse("abandon", pair.a, cycles=4)
        pair.b.ports["phy_restart"] = 0
        pair.run(8)
        assert pair.b.ports["recoveries"] == pair.b.ports["peer_resets"] + 1
    yield pair


def forged_tags(make: MakePair) -> Iterator[Pair]:
    """A tag or an echo that is wrong in any one bit, under a right CRC, is a stranger's."""
    pair = make(Wiring())
    for bit in range(48):
        pair.a.ports["identity"], pair.b.ports["identity"] = 1 << bit % 32, 1 << bit * 7 % 32
        pair.train(limit=1500)
        # The first word is lost, and so asks for a run.
        forgery = stripe(Header(1 << bit).seal() ^ Header().seal(), 8)
        for mask in (1, *[forgery] * 100):
            pair.ab.damage(mask)
            pair.run(1)
        assert pair.b.ports["peer_resets"] == bit + 1
        # This only spares the far end its time-out.
        pair.pulse("phy_restart", pair.a, cycles=4)
    yield pair


def _twins(make: MakePair) -> Iterator[Pair]:
    """Ends that differ in one bit of `identity`, or in one thing about one lane."""
    for bit in range(32):
        pair = make(Wiring())
        pair.b.ports["identity"] = 1 << bit
        yield pair
    for lane in range(8):
        pair = make(Wiring())
        pair.ab.invert = 1 << lane
        yield pair
        pair = make(Wiring(skew=(15,) * 8))
        pair.ab.skew = tuple(15 ^ (other == lane) << lane % 4 for other in range(8))
        yield pair


def loopback_plugs(make: MakePair) -> Iterator[Pair]:
    for pair in _twins(make):
        for end in pair.ends:
            end.offer([1])
        pair.train(limit=1500)
        pair.run(100)
        pair.move(pair.ab, pair.b)
        pair.move(pair.ba, pair.a)
        pair.run(300)
        assert pair.a.ports["peer_resets"] == pair.b.ports["peer_resets"] == 1
        pair.drain()
        yield pair


def drawn_tags(make: MakePair) -> Iterator[Pair]:
    """Under the golden monitor, which reads the tags. No two are alike, and no bit is stuck."""
    rng, drawn = random.Random(6), []
    for _ in range(12):
        pair, monitor = make(Wiring()), Monitor()
        for end in pair.ends:
            end.ports["identity"] = rng.getrandbits(32)
        for _ in range(1400):
            a, b = pair.a.ports["phy_tx"], pair.b.ports["phy_tx"]
            monitor.step(a, b, b, a)
            pair.run(1)
        assert not monitor.violations
        drawn.append((monitor.a.tag or 0, monitor.b.tag or 0))
        yield pair
    for tags in zip(*drawn, strict=True):
        assert len(set(tags)) == len(tags)
        assert (reduce(and_, tags), reduce(or_, tags)) == (0, (1 << 32) - 1)


def long_waits(make: MakePair) -> Iterator[Pair]:
    pair = make(Wiring())
    for cable in pair.cables:
        cable.cut()
    for wait, asking in ((262_130, 0), (20, 1), (230, 1), (30, 0)):
        pair.run(wait)
        assert pair.a.ports["phy_reset_request"] == pair.b.ports["phy_reset_request"] == asking
    yield pair


SCENARIOS: tuple[Scenario, ...] = (
    pauses_and_stalls,
    wirings,
    bit_errors,
    epochs,
    outages,
    other_kinds_of_end,
    flawed_frames,
    near_marks,
    forged_tags,
    loopback_plugs,
    drawn_tags,
    long_waits,
    many_resets,
    hopeless_errors,
)


def play(scenario: Scenario, make: MakePair) -> list[list[int]]:
    return [figures(pair) for pair in scenario(make)]
