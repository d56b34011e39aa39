"""A quick pass through everything that the default link does.

Each scenario runs under the scoreboard, and yields figures with the bounds that the protocol or the
documented performance puts on them. The seeds are fixed, so that mutants meet the same stimulus.
"""

import random
from collections.abc import Iterator
from functools import reduce
from itertools import pairwise
from operator import and_, or_

from nvbrick_cocotb import random_skew
from nvbrick_cocotb.driver import COUNTERS
from nvbrick_model import Message, Monitor, Wiring
from nvbrick_model.flit import MARK, Header
from nvbrick_model.lanes import stripe
from nvbrick_model.training import SYNC, frame_words
from nvbrick_tools.batch import End, Fill, Pair, replay

from .figures import Figure, at_least, at_most, exactly
from .playing import MakePair, Scenario

SEED = 1
ALL_SIZES = range(1, 19)
MARK_BYTES = 10
ALARMS = (
    *("crc_errors", "replays", "recoveries", "peer_resets"),
    *("version_mismatch", "lanes_mismatch", "phy_reset_request"),
)
# R7 allows 64 cycles until `nak` changes and 64 until the first mark, and F4's run takes 23.
ANSWER_CYCLES = 64 + 64 + 23


def _busy(make: MakePair, wiring: Wiring | None = None) -> Pair:
    pair = make(wiring or Wiring(delay=32))
    for end in pair.ends:
        end.offer(ALL_SIZES)
    pair.train(limit=3000)
    pair.run(400)
    return pair


def _saturate(pair: Pair, flits: int) -> None:
    """With data that never resembles a mark, which would cost an idle (F5)."""
    for end in pair.ends:
        end.offer([flits])
        end.imitate(0, 1)


def _beats_in(pair: Pair, cycles: int) -> list[int]:
    before = [end.beats for end in pair.ends]
    pair.run(cycles)
    return [end.beats - beats for end, beats in zip(pair.ends, before, strict=True)]


def _until_down(pair: Pair, end: End) -> int:
    return pair.run_until(lambda: not end.ports["link_up"], 5000, step=4)


def _quiet(pair: Pair) -> Iterator[Figure]:
    for end in pair.ends:
        for name in ALARMS:
            yield exactly(name, end.ports[name], 0, "the cable is clean")


def _nothing_lost(pair: Pair) -> Iterator[Figure]:
    pair.drain()
    for source, reader in (pair.ends, pair.ends[::-1]):
        yield exactly("packets lost", source.sent_packets - reader.packets, 0, "R2")
        yield exactly("peer_resets", reader.ports["peer_resets"], 0, "no outage ends an epoch")


def _bad_wiring(rng: random.Random, delay: int) -> Wiring:
    return Wiring(8, delay, random_skew(rng, 64), rng.random() < 0.5, rng.getrandbits(8))


def _spoil_bytes(rng: random.Random, kept: int) -> int:
    """One bit of each byte of the mark that is not in the set `kept`."""
    spoilt = (byte for byte in range(MARK_BYTES) if not kept >> byte & 1)
    return sum(1 << 8 * byte + rng.randrange(8) for byte in spoilt)


def documented_speed(make: MakePair) -> Iterator[Figure]:
    pair = make(Wiring())
    trained = pair.run_until(lambda: pair.a.ports["link_up"] & pair.b.ports["link_up"], 3000, 1)
    yield Figure("cycles to train", trained, 1000, 1350, "T4's deaf time; the documented figure")
    pair.run(100)
    for flits, cycles in ((1, 14), (17, 63)):
        for end in pair.ends:
            end.offer([flits], packets=1)
        pair.run(100)
        for end in pair.ends:
            yield exactly(f"latency of {flits} flits", end.latency, cycles, "as documented")

    for flits, delay in ((1, 40), (2, 40), (5, 100), (18, 136)):
        pair = make(Wiring(delay=delay))
        _saturate(pair, flits)
        pair.run(3500)
        for beats in _beats_in(pair, 4500):
            yield exactly("beats in 4,500 cycles", beats, 4500, "the longest cables for full rate")

    for ber, floor in ((1e-5, 0.85), (1e-4, 0.27)):
        pair = _busy(make, Wiring(delay=8))
        _saturate(pair, 17)
        pair.ab.ber = pair.ba.ber = ber
        goodput = sum(_beats_in(pair, 60_000)) / 120_000
        yield at_least(f"goodput at {ber:g}", goodput, floor, "0.876 and 0.298, less chance")


def pauses_and_stalls(make: MakePair) -> Iterator[Figure]:
    rng = random.Random(2)
    pair = _busy(make)
    for _ in range(24):
        for end in pair.ends:
            end.offer(rng.choice([ALL_SIZES, [1], [18], [1, 18, 19, 40]]))
            end.pause, end.stall = rng.choice([0, 0, 0.7]), rng.choice([0, 0.5, 1])
        pair.run(1000)
    yield from _nothing_lost(pair)
    yield from _quiet(pair)
    for end in pair.ends:
        assert end.sent_oversize
        counted = end.ports["oversize_packets"]
        yield exactly("oversize_packets", counted, end.sent_oversize, "those that were offered")


def wirings(make: MakePair) -> Iterator[Figure]:
    rng = random.Random(1)
    skews = [random_skew(rng, 208) for _ in range(2)]
    for offset in range(32):
        # Each lane takes every bit offset, and the spread takes every number of words.
        spread = (d % 16 + d // 16 * min(offset % 16, 13) // 13 * 16 for d in skews[offset // 16])
        skew = tuple(delay + offset % 16 for delay in spread)
        if offset == 31:
            skew = tuple(224 * (lane % 2) + 15 for lane in range(8))
        wiring = Wiring(8, offset, skew, rng.random() < 0.5, rng.getrandbits(8))
        pair = _busy(make, wiring if offset % 8 else _bad_wiring(rng, 256))
        yield from _nothing_lost(pair)
        yield from _quiet(pair)
        for end in pair.ends:
            yield exactly("lane_reversed", end.ports["lane_reversed"], pair.ab.reverse, "L4")
            yield exactly("lane_polarity", end.ports["lane_polarity"], pair.ab.invert, "L4")


def single_errors(make: MakePair) -> Iterator[Figure]:
    rng = random.Random(7)
    for delay in (0, 32):
        pair = make(Wiring(delay=delay))
        _saturate(pair, 1)
        pair.run(2500)
        for count in range(1, 21):
            for way, (cable, source) in enumerate(zip(pair.cables, pair.ends, strict=True)):
                cable.damage(1 << rng.randrange(128))
                lost = 500 - _beats_in(pair, 500)[1 - way]
                least, most = 2 * delay + 23, 2 * delay + ANSWER_CYCLES
                yield Figure("cycles that an error costs", lost, least, most, "R6, R7, F4")
                yield exactly("replays", source.ports["replays"], count, "R7: a change asks once")
        for end in pair.ends:
            yield exactly("crc_errors", end.ports["crc_errors"], 20, "F8, once for each error")
        yield from _nothing_lost(pair)


def retries(make: MakePair) -> Iterator[Figure]:
    """Both ends are lost, so each sends runs on its own timer until T11 restarts it."""
    for delay in (0, 9, 23, 50, 101, 256):
        pair = _busy(make, Wiring(delay=delay))
        for cable in pair.cables:
            cable.cut()
        times: list[list[int]] = [[], []]
        for cycle in range(1950):
            pair.run(1)
            for end, seen in zip(pair.ends, times, strict=True):
                if end.ports["replays"] > len(seen):
                    seen.append(cycle)
        for seen in times:
            yield at_least("retries", len(seen), 2, "R8")
            for earlier, later in pairwise(seen):
                wait = later - earlier - 2 * delay
                reason = "R8: a little more than a round trip, which holds an answer"
                yield Figure("retry time, less the cable", wait, 64, ANSWER_CYCLES, reason)


def bit_errors(make: MakePair) -> Iterator[Figure]:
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
        yield from _nothing_lost(pair)
        for end, cable in ((pair.b, pair.ab), (pair.a, pair.ba)):
            # Each count needs a bit error and a run of 23 flits since the one before.
            most = min(cable.bit_errors, end.cycles // 23)
            yield Figure("crc_errors", end.ports["crc_errors"], 1, most, "F8, F9")
            yield Figure("replays", end.ports["replays"], 1, end.cycles // 23, "R6, F4")


def hopeless_errors(make: MakePair) -> Iterator[Figure]:
    """Marks and idles still get through, so T11's time-out would never end this."""
    for way in (0, 1):
        pair = _busy(make, Wiring(delay=8))
        _saturate(pair, 18)
        pair.run(600)
        pair.cables[way].ber, reader = 2e-3, pair.ends[1 - way]
        pair.run_until(lambda reader=reader: not reader.ports["link_up"], 100_000)
        yield at_least("crc_errors before the restart", reader.ports["crc_errors"], 32, "R10")


def outages(make: MakePair) -> Iterator[Figure]:
    rng = random.Random(4)
    pair = _busy(make)
    for cable, (far, near) in zip(pair.cables, (pair.ends, pair.ends[::-1]), strict=True):
        for fill in Fill:
            cable.cut(fill, lanes=rng.choice([0xFF, 1 << rng.randrange(8)]))
            yield Figure("cycles until link_up falls", _until_down(pair, near), 2000, 2200, "T11")
            most = 2200 + cable.delay
            yield Figure("and until the far end's", _until_down(pair, far), 2000, most, "T11")
            pair.run(500)
            cable.rewire(_bad_wiring(rng, 20))
            cable.restore()
            yield at_most("cycles to retrain", pair.train(3000), 1350, "no longer than from reset")
            pair.run(300)
    for end in pair.ends:
        yield exactly("recoveries", end.ports["recoveries"], 6, "one for each outage")
    for gap in range(3100, 3700, 60):
        pair.pulse("phy_restart", rng.choice(pair.ends), cycles=2)
        pair.run(gap)
        (cable := rng.choice(pair.cables)).cut()
        pair.run(rng.choice([40, 700]))
        cable.restore()
        pair.run(3500)
    yield from _nothing_lost(pair)
    for end in pair.ends:
        reason = "6 outages and 10 restarts, each of which a cut may repeat"
        yield Figure("recoveries in all", end.ports["recoveries"], 16, 26, reason)


def epochs(make: MakePair) -> Iterator[Figure]:
    rng = random.Random(5)
    pair = _busy(make)
    for resets in range(30):
        for end, cable in zip(pair.ends, pair.cables, strict=True):
            end.offer(rng.choice([ALL_SIZES, [1], [18, 25]]))
            end.pause, end.stall = rng.choice([0, 0.9]), rng.choice([0, 0, 1])
            cable.ber = rng.choice([0, 1e-4])
        pair.run(rng.choice([30, 1200, 4500, 4500]))
        for end in pair.ends:
            yield at_most("peer_resets", end.ports["peer_resets"], resets, "E5")
            yield at_most("epochs ended", end.epochs_ended, resets, "E4, E5")
        port, end = rng.choice(["rst", "abandon"]), rng.choice(pair.ends)
        pair.pulse(port, end, cycles=rng.choice([1, 9]))
        if port == "rst":
            for counter in COUNTERS:
                yield exactly(counter, end.ports[counter], 0, "a reset of one cycle clears it")
    pair.ab.ber = pair.ba.ber = 0
    pair.run(6000)
    pair.drain()
    for end in pair.ends:
        yield Figure("epochs begun", end.epochs_begun, 2, 31, "E7: at most one for each reset")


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


def other_kinds_of_end(make: MakePair) -> Iterator[Figure]:
    for bit in range(8):
        pair = make(Wiring())
        pair.run(1000)
        _alter_messages(pair, 1 << bit, 500)
        for end in pair.ends:
            yield exactly("version_mismatch", end.ports["version_mismatch"], bit < 4, "T2, T3")
            yield exactly("lanes_mismatch", end.ports["lanes_mismatch"], bit >= 4, "T2, T3")
            yield exactly("cycles up", end.cycles_up, 0, "T3")
        pair.ab.cut()
        pair.run(400)
        flags = pair.b.ports["version_mismatch"] + pair.b.ports["lanes_mismatch"]
        yield exactly("mismatches", flags, 0, "no more frames arrive")

    # Each end hears that the other wants spare idles, and has some other window than its 24 units.
    # With the smaller ones, it also hears that the other sends no tags.
    for window in (2, 7, 15, 31, 40, 200):
        pair = make(Wiring())
        pair.run(1000)
        forgery = (window < 20) << 25 | 1 << 24 | (window ^ 24) << 16
        _alter_messages(pair, forgery, 330)
        _saturate(pair, 18)
        pair.run(800)
        # A window of 110 flits is documented to give the full rate.
        least = 4200 - 3 if 16 * window >= 110 else 4200 * 18 // 110
        for beats in _beats_in(pair, 4200):
            yield Figure("beats in 4,200 cycles", beats, least, 4200 - 2, "R5; F6's spare idles")
        pair.a.stall = pair.b.stall = 1
        pair.run(1000)
        pair.a.stall = pair.b.stall = 0
        if not pair.a.ports["link_up"]:
            # The ends train again after an overrun, and T2 says that their windows stay the same.
            _alter_messages(pair, forgery, 1000)
        for end in pair.ends:
            if window <= 24 or window >= 40:
                overrun = window >= 40
                yield exactly("recoveries", end.ports["recoveries"], overrun, "R10, past 512 flits")
        yield from _nothing_lost(pair)

    # A running end that hears no `identify` knows, with no tag, that it is not its partner.
    pair = _busy(make, Wiring())
    pair.pulse("phy_restart", *pair.ends, cycles=2)
    pair.run(1000)
    _alter_messages(pair, 1 << 25, 150)
    for end in pair.ends:
        yield exactly("peer_resets from a stranger", end.ports["peer_resets"], 1, "I6")
    pair.drain()


def flawed_frames(make: MakePair) -> Iterator[Figure]:
    """Each frame has another flaw, so none may be heard, and both ends must stay SEEKING."""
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
        yield at_most("cycles to train", pair.train(), 350 + 16, "1,350 less the deaf time")


def near_marks(make: MakePair) -> Iterator[Figure]:
    """Packets that have each set of the mark's bytes."""
    rng, pair = random.Random(8), make(Wiring())
    pair.train()
    pair.run(100)
    for kept in range(1 << MARK_BYTES):
        pair.run_until(lambda: not any(map(pair.outstanding, pair.ends)), 2000)
        for end in pair.ends:
            end.offer([1], packets=24)
            end.imitate(MARK ^ _spoil_bytes(rng, kept), 1)
        pair.run(24 + 14)
        for end in pair.ends:
            late = pair.outstanding(end)
            if kept.bit_count() < 4:
                yield exactly("packets held up, if unlike marks", late, 0, "the full rate")
            else:
                yield at_least("packets held up, if like marks", late, 1, "F5")


def damaged_marks(make: MakePair) -> Iterator[Figure]:
    """Runs of which each set of the mark's bytes is intact. Only nine or ten frame a receiver."""
    rng, pair = random.Random(9), make(Wiring())
    pair.train()
    for kept in range(1 << MARK_BYTES):
        pair.run(300)
        before = pair.b.ports["crc_errors"]
        # Bit 100 spoils every header, so a receiver that is framed is at once lost again.
        damage = stripe(1 << 100 | _spoil_bytes(rng, kept), 8)
        for _ in range(70):
            pair.ab.damage(damage)
            pair.run(1)
        losses = pair.b.ports["crc_errors"] - before
        framed = kept.bit_count() >= 9
        yield exactly("framed by the run", losses > 1, framed, "F9")
        yield exactly("losses in a run of our length", losses, 1 + framed, "one run of 22 marks")


def many_resets(make: MakePair) -> Iterator[Figure]:
    pair = make(Wiring())
    for resets in range(300):
        pair.train(limit=1500)
        # Without this, the far end would first wait for its time-out.
        pair.b.ports["phy_restart"] = 1
        pair.pulse("abandon", pair.a, cycles=4)
        pair.b.ports["phy_restart"] = 0
        pair.run(8)
        yield exactly("peer_resets", pair.b.ports["peer_resets"], resets, "E5, for those heard")
        yield exactly("recoveries", pair.b.ports["recoveries"], resets + 1, "one for each restart")


def forged_tags(make: MakePair) -> Iterator[Figure]:
    """A tag or an echo that is wrong in any one bit, under a right CRC, is a stranger's."""
    pair = make(Wiring())
    for bit in range(48):
        pair.a.ports["identity"], pair.b.ports["identity"] = 1 << bit % 32, 1 << bit * 7 % 32
        pair.train(limit=1500)
        # The first error asks for a run, whose tag idle then meets the forgery.
        for mask in (1, *[_forgery(Header(1 << bit))] * 100):
            pair.ab.damage(mask)
            pair.run(1)
        yield exactly("peer_resets", pair.b.ports["peer_resets"], bit + 1, "I6")
        # Without this, the far end would first wait for its time-out.
        pair.pulse("phy_restart", pair.a, cycles=4)


def _forgery(header: Header) -> int:
    """Inverts in any header the bits that this one has set, and keeps its CRC right."""
    return stripe(header.seal() ^ Header().seal(), 8)


def unsound_tag_idles(make: MakePair) -> Iterator[Figure]:
    """A tag idle that is wrong in any one fixed bit costs a framed receiver its framing."""
    pair = make(Wiring())
    pair.train()
    for bit in range(48, 80):
        pair.run(400)
        before = pair.b.ports["crc_errors"]
        # A false `nak` brings a run to a receiver that is not lost.
        pair.ba.damage(_forgery(Header(nak=1)))
        for mask in [_forgery(Header(1 << bit))] * 100:
            pair.ab.damage(mask)
            pair.run(1)
        yield at_least("losses at a tag idle", pair.b.ports["crc_errors"] - before, 1, "I3")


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


def loopback_plugs(make: MakePair) -> Iterator[Figure]:
    for pair in _twins(make):
        for end in pair.ends:
            end.offer([1])
        pair.train(limit=1500)
        pair.run(100)
        pair.move(pair.ab, pair.b)
        pair.move(pair.ba, pair.a)
        pair.run(300)
        for end in pair.ends:
            yield exactly("peer_resets", end.ports["peer_resets"], 1, "I1, I6")
        pair.drain()


def drawn_tags(make: MakePair) -> Iterator[Figure]:
    """The monitor reads the tags off the wire."""
    rng, drawn = random.Random(6), []
    for _ in range(12):
        pair, monitor = make(Wiring()), Monitor()
        for end in pair.ends:
            end.ports["identity"] = rng.getrandbits(32)
        traces = [pair.record(end, 1400) for end in pair.ends]
        pair.run(1400)
        replay(monitor, *traces)
        monitor.check()
        drawn.append((monitor.a.tag or 0, monitor.b.tag or 0))
    for tags in zip(*drawn, strict=True):
        yield exactly("different tags", len(set(tags)), 12, "I1")
        varying = reduce(and_, tags) ^ reduce(or_, tags)
        yield exactly("bits of a tag that vary", varying.bit_count(), 32, "I1")


def long_waits(make: MakePair) -> Iterator[Figure]:
    pair = make(Wiring())
    for cable in pair.cables:
        cable.cut()
    for wait, asking in ((262_130, 0), (20, 1), (230, 1), (30, 0)):
        pair.run(wait)
        for end in pair.ends:
            reason = "documented as high for 256 cycles, after --watchdog"
            yield exactly("phy_reset_request", end.ports["phy_reset_request"], asking, reason)


# A mutant's run stops at the first failure, so the short and general ones come first.
SCENARIOS: tuple[Scenario, ...] = (
    pauses_and_stalls,
    single_errors,
    wirings,
    documented_speed,
    retries,
    bit_errors,
    epochs,
    outages,
    other_kinds_of_end,
    flawed_frames,
    near_marks,
    damaged_marks,
    forged_tags,
    unsound_tag_idles,
    loopback_plugs,
    drawn_tags,
    long_waits,
    many_resets,
    hopeless_errors,
)
