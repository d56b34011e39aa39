from collections import Counter

import pytest
from tests.support.designs import ENDPOINT, GANG

from nvbrick_model import Wiring
from nvbrick_tools.batch import Burst, BurstKind, EndpointPair

REGION_BYTES = 4 * 4096


class Rig(EndpointPair):
    def __init__(self, library, rng, links, delay):
        super().__init__(library, rng.getrandbits(31), links, Wiring(delay=delay))
        self.rng = rng

    def shake(self, ber=0):
        """Gives each AXI port its own random stalls and latency, and each cable this error rate."""
        rng = self.rng
        for side in self.sides:
            for manager in side.managers:
                manager.pause, manager.stall_r, manager.stall_b = rng.choices((0, 0.1, 0.7), k=3)
            for target in side.targets:
                target.stall, target.wants_both = rng.choice((0, 0.1, 0.6)), rng.random() < 0.3
                target.latency = rng.choice((1, 5, 200))
        for cable in (cable for both in self.cables for cable in both):
            cable.ber = ber

    def counts(self, name):
        return self.a.each(name) + self.b.each(name)

    def page(self):
        return self.rng.getrandbits(32) << 16

    def random_traffic(self, bursts, meanwhile=lambda: None, other_bytes_read=None):
        """On every port, writes to some regions while reading others, and checks every byte."""
        rng, expected, checks = self.rng, {}, []
        asked = Counter(other_bytes_read)
        before = {side: sum(t.bytes_read for t in side.targets) for side in self.sides}
        for side, far in (self.sides, self.sides[::-1]):
            for manager in side.managers:
                regions = [self.page() for _ in range(4)]
                for region in regions:
                    expected[far, region] = bytearray(rng.randbytes(REGION_BYTES))
                    far.memory.write(region, bytes(expected[far, region]))
                for _ in range(bursts):
                    writes = rng.random() < 0.5
                    region = rng.choice(regions[:2] if writes else regions[2:])
                    burst, beats = random_burst(rng, region, writes)
                    manager.submit(burst)
                    image = expected[far, region]
                    # The memory spoils the lanes that a read does not cover, and they must be 0.
                    read = bytearray(16 * len(beats))
                    for beat, addresses in enumerate(beats):
                        for address in addresses:
                            lane = 16 * beat + address % 16
                            if writes:
                                image[address - region] = burst.lanes[lane]
                            else:
                                read[lane] = image[address - region]
                                asked[far] += 1
                    if not writes:
                        checks.append((burst, read))
        meanwhile()
        self.finish()
        assert {burst.job.status for manager in self.managers for burst in manager.bursts} == {0}
        assert all(burst.lanes == read for burst, read in checks)
        for (side, region), image in expected.items():
            assert side.memory.read(region, REGION_BYTES) == image
        for side in self.sides:
            assert sum(t.bytes_read for t in side.targets) - before[side] == asked[side]
        assert not any(self.counts("malformed_packets"))

    def forget_bursts(self):
        assert not any(manager.unfinished for manager in self.managers)
        for manager in self.managers:
            manager.bursts.clear()


def random_burst(rng, region, writes):
    """Any legal burst, and the addresses that each of its beats reads or writes."""
    kind = rng.choice([BurstKind.INCR, BurstKind.INCR, BurstKind.WRAP, BurstKind.FIXED])
    size = rng.choice((0, 1, 2, 3, 4, 4, 4))
    step, start = 1 << size, region + rng.randrange(REGION_BYTES)
    if kind == BurstKind.INCR:
        room = (4096 - (start & -step) % 4096) // step
        count = min(room, rng.choice((1, 2, 9, 16, 17, rng.randint(1, 256))))
        starts = [start, *((start & -step) + step * n for n in range(1, count))]
    elif kind == BurstKind.WRAP:
        start, count = start & -step, rng.choice((2, 4, 8, 16))
        total = step * count
        starts = [(start & -total) + (start + step * n) % total for n in range(count)]
    else:
        starts = [start] * rng.randint(1, 16)
    beats = [range(at, (at | step - 1) + 1) for at in starts]
    # ID 15 is left for atomics, which may not share theirs with other bursts.
    shape = {"size": size, "kind": kind, "id": rng.randrange(15)}
    if not writes:
        return Burst.of(start, len(beats), **shape), beats
    holes = rng.choice((0, 0, 0.005, 0.5, 1))
    beats = [[address for address in beat if rng.random() >= holes] for beat in beats]
    strobes = [sum(1 << address % 16 for address in beat) for beat in beats]
    return Burst.of(start, len(beats), rng.randbytes(16 * len(beats)), strobes, **shape), beats


@pytest.fixture
def rig(library, rng):
    """Makes two endpoints, just out of reset."""
    return lambda config=ENDPOINT, delay=32: Rig(library(config), rng, config.links, delay)


@pytest.fixture(params=[ENDPOINT])
def pair(rig, request):
    made = rig(request.param)
    made.train()
    return made


@pytest.fixture(params=[GANG], ids=["gang"])
def untrained_gang(rig, request):
    return rig(request.param)


@pytest.fixture
def gang(untrained_gang):
    untrained_gang.train()
    return untrained_gang
