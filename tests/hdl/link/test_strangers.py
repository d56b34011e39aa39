"""Moved cables. The scoreboard allows a packet from another end only if it begins an epoch."""

import pytest
from tests.support.designs import BOARD, SMALL

from nvbrick_model import Wiring
from nvbrick_tools.batch import Bench, Fill


class TwoPairs(Bench):
    """Ends 0 and 1, and 2 and 3. Cable n leads to end n. By default only `identity` differs."""

    def __init__(self, library, rng, lanes=8, identities=range(4), wirings=None):
        super().__init__(rng.getrandbits(31))
        for identity in identities:
            self.add_end(library).ports["identity"] = identity
        for n, wiring in enumerate(wirings or [Wiring(lanes, delay=20)] * 4):
            self.connect(self.ends[n ^ 1], self.ends[n], wiring)
        self.pulse("rst", *self.ends)

    def load(self, sizes, packets=1 << 40):
        for end in self.ends:
            end.offer(sizes, packets)
        self.train()
        self.run(500)
        return self

    def replug(self, sources, gap=0, fill=Fill.ZEROS):
        for cable in self.cables:
            cable.cut(fill)
        self.run(gap)
        for cable, source in zip(self.cables, sources, strict=True):
            self.move(cable, self.ends[source])
            cable.restore()

    def each(self, port):
        return [end.ports[port] for end in self.ends]

    def assert_one_new_epoch(self):
        self.run(7000)
        self.drain()
        assert self.each("peer_resets") == [1] * 4
        assert [(end.epochs_ended, end.epochs_begun) for end in self.ends] == [(1, 2)] * 4


SWAPPED, LOOPED, RING = (3, 2, 1, 0), (0, 1, 2, 3), (2, 3, 1, 0)


@pytest.mark.parametrize("sources", [SWAPPED, LOOPED])
@pytest.mark.parametrize("gap", [1, 30, 1500, 6000])
def test_a_moved_cable_is_a_peer_reset(library, config, rng, sources, gap):
    for fill in Fill:
        bench = TwoPairs(library(config), rng, config.lanes).load(range(1, 19))
        bench.run(rng.randrange(200))
        bench.replug(sources, gap, fill)
        bench.assert_one_new_epoch()


@pytest.mark.parametrize(("sizes", "packets"), [([1], 1 << 40), ([17], 1 << 40), ([1], 1)])
def test_a_swap_that_damages_no_bit_is_noticed(library, config, rng, sizes, packets):
    """The pairs run in step, so a stranger's numbers and acknowledgements are all plausible."""
    for cycle in range(17):
        bench = TwoPairs(library(config), rng, config.lanes).load(sizes, packets)
        bench.run(cycle)
        bench.replug(SWAPPED)
        bench.assert_one_new_epoch()


def test_a_stranger_is_noticed_through_errors(library, rng):
    for _ in range(40):
        bench = TwoPairs(library(), rng).load([1, 2])
        for cable in bench.cables:
            cable.ber = 1e-3
        bench.replug(SWAPPED, rng.choice([0, 3000]))
        bench.run(10_000)
        for cable in bench.cables:
            cable.ber = 0
        bench.assert_one_new_epoch()


def test_link_up_never_rises_for_a_stranger(library, rng):
    bench = TwoPairs(library(), rng).load([1])
    bench.replug(SWAPPED, gap=3000)
    up = [end.cycles_up for end in bench.ends]
    bench.run_until(lambda: all(bench.each("peer_resets")), 3000)
    assert [end.cycles_up for end in bench.ends] == up


@pytest.mark.parametrize("running", [False, True])
def test_ends_that_hear_one_end_and_talk_to_another_stay_down(library, rng, running):
    bench = TwoPairs(library(), rng)
    if running:
        bench.load([1, 18])
    bench.replug(RING, gap=3000)
    up = [end.cycles_up for end in bench.ends]
    bench.run(30_000)
    assert [end.cycles_up for end in bench.ends] == up
    bench.replug(SWAPPED)
    bench.run(5000)
    bench.drain()
    assert bench.each("peer_resets") == [running] * 4


def test_a_partner_that_has_had_an_epoch_elsewhere_is_a_stranger(library, rng):
    """Ends 0 and 3 wait unplugged, while 1 and 2 begin an epoch together."""
    bench = TwoPairs(library(), rng).load([1, 18])
    bench.replug((1, 2, 1, 2))
    for waiting in (0, 3):
        bench.cables[waiting].cut()
    bench.run(8000)
    assert bench.each("peer_resets") == [0, 1, 1, 0]
    bench.replug((1, 0, 3, 2))
    bench.run(8000)
    bench.drain()
    assert bench.each("peer_resets") == [1, 2, 2, 1]


OTHER_CABLES = {
    "length": Wiring(delay=21),
    "polarity": Wiring(delay=20, invert=0x10),
    "reversal": Wiring(delay=20, reverse=True),
    "skew": Wiring(delay=20, skew=(0, 0, 0, 0, 0, 3, 0, 0)),
}


@pytest.mark.parametrize("difference", [*OTHER_CABLES, "reset"])
def test_only_exact_twins_need_an_identity(library, rng, difference):
    usual = Wiring(delay=20)
    wirings = [usual] * 2 + [OTHER_CABLES.get(difference, usual)] * 2
    bench = TwoPairs(library(), rng, identities=[0] * 4, wirings=wirings)
    if difference == "reset":
        bench.run(1)
        bench.pulse("rst", bench.ends[2])
    bench.load([1, 18]).replug(SWAPPED, gap=3000)
    bench.assert_one_new_epoch()


def test_a_change_of_identity_waits_for_the_next_epoch(rig):
    pair = rig().running()
    pair.a.ports["identity"] = 5
    pair.pulse("phy_restart", pair.a, cycles=2)
    pair.until_traffic_flows()
    pair.assert_nothing_lost()


def test_hearing_a_stranger_with_a_smaller_window_loses_nothing(library, seed):
    """End 0 has a full buffer. It hears end 2, which cannot hear it, and then its partner again."""
    bench = Bench(seed)
    ends = [bench.add_end(library(config)) for config in (BOARD, BOARD, SMALL, SMALL)]
    cables = [bench.connect(ends[n ^ 1], ends[n], Wiring(4, delay=20)) for n in range(4)]
    bench.pulse("rst", *ends)
    ends[0].offer(range(1, 19))
    bench.run(2500)
    for cable in cables:
        cable.cut()
    bench.run(3000)
    taken = ends[0].sent_packets
    bench.move(cables[0], ends[2])
    cables[0].restore()
    bench.run(3000)
    assert ends[0].sent_packets == taken, "R5: there is no room for more"
    bench.move(cables[0], ends[1])
    for cable in cables:
        cable.restore()
    bench.drain()
    assert ends[1].packets == ends[0].sent_packets
