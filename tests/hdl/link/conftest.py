import pytest
from tests.support.designs import BOARD, ECP5, LINK, QSFP, WIDE, WIDE_GEARED

from nvbrick_cocotb import random_skew
from nvbrick_model import Wiring
from nvbrick_tools.batch import Pair


class Rig(Pair):
    """A pair with traffic both ways, over a cable wired at random."""

    def __init__(self, library, rng, config, delay=32, sizes=range(1, 19)):
        self.rng, self.lanes, self.skew = rng, config.lanes, config.max_skew
        self.config, self.lag = config, 64 * (config.pace - 1)
        super().__init__(library, rng.getrandbits(31), self.wiring(delay), back=self.wiring(delay))
        if config.has_rx_clk:
            self.a.ppm, self.b.ppm = rng.choice([(150, -150), (-150, 150)])
            self.b.next_edge += rng.randrange(1_000_000)
        for end in self.ends:
            end.slot = rng.randrange(end.pace)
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
        limit *= self.config.pace
        goals = [end.beats + 2 * self.config.buffer_depth + 76 for end in self.ends]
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


@pytest.fixture(
    params=[
        pytest.param(LINK, id="one_clock"),
        pytest.param(BOARD, id="two_clocks"),
        pytest.param(ECP5, id="geared"),
        pytest.param(WIDE, id="two_flits", marks=pytest.mark.long),
        pytest.param(QSFP, id="four_flits"),
        pytest.param(WIDE_GEARED, id="four_flits_geared", marks=pytest.mark.long),
    ]
)
def config(request):
    return request.param


@pytest.fixture
def rig(make_rig, config):
    """Makes a `Rig`. A test that uses it runs with one clock, with two, with three, and wide."""
    return lambda **options: make_rig(config, **options)
