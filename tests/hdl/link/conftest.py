import pytest
from tests.support.designs import BOARD, ECP5, LINK

from nvbrick_cocotb import random_skew
from nvbrick_model import Wiring
from nvbrick_tools.batch import Pair


class Rig(Pair):
    """A pair with traffic both ways, over a cable wired at random."""

    def __init__(self, library, rng, config, delay=32, sizes=range(1, 19)):
        self.rng, self.lanes, self.skew = rng, config.lanes, config.max_skew
        super().__init__(library, rng.getrandbits(31), self.wiring(delay), back=self.wiring(delay))
        if config.has_rx_clk:
            self.a.ppm, self.b.ppm = rng.choice([(150, -150), (-150, 150)])
            self.b.next_edge += rng.randrange(1_000_000)
        for end in self.ends:
            end.offer(sizes)

    def wiring(self, delay):
        rng, lanes = self.rng, self.lanes
        skew = random_skew(rng, self.skew, lanes)
        return Wiring(lanes, delay, skew, rng.random() < 0.5, rng.getrandbits(lanes))

    def running(self):
        self.train()
        self.run(700 + self.rng.randrange(100))
        return self

    def counts(self, name):
        return self.a.ports[name], self.b.ports[name]

    def until_down(self, limit):
        return self.run_until(lambda: self.counts("link_up") == (0, 0), limit)

    def until_traffic_flows(self, limit=12_000):
        """Until both readers get more than could have been waiting in their buffers."""
        goals = [end.beats + 1100 for end in self.ends]
        self.run_until(lambda: self.a.beats > goals[0] and self.b.beats > goals[1], limit, step=64)

    def assert_nothing_lost(self):
        self.drain()
        assert (self.b.packets, self.a.packets) == (self.a.sent_packets, self.b.sent_packets)
        assert self.counts("peer_resets") == (0, 0)
        assert self.a.epochs_begun == self.b.epochs_begun == 1


@pytest.fixture
def make_rig(library, rng):
    """Makes a `Rig` of a configuration, or of an `altered` build of it."""

    def make(config, altered=None, **options):
        return Rig(altered or library(config), rng, config, **options)

    return make


@pytest.fixture(params=[LINK, BOARD, ECP5], ids=["one_clock", "two_clocks", "geared"])
def config(request):
    return request.param


@pytest.fixture
def rig(make_rig, config):
    """Makes a `Rig`. A test that uses it runs with one clock, with two and with three."""
    return lambda **options: make_rig(config, **options)
