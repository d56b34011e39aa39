"""Resets and `abandon`. The scoreboard allows a gap only before a packet with `m_axis_tuser`."""

import pytest

from nvbrick_tools.batch import Fill

PORTS = ["rst", "abandon"]


def settle(pair):
    """Once the last reset has been noticed, nothing more may go missing."""
    for end in pair.ends:
        end.pause = end.stall = 0
    pair.run(5000)
    pair.until_traffic_flows()
    dropped = pair.a.dropped, pair.b.dropped
    pair.drain()
    assert (pair.a.dropped, pair.b.dropped) == dropped
    for source, reader in ((pair.a, pair.b), (pair.b, pair.a)):
        # A frame that a reset cut short is dropped, but was never sent whole.
        cut_short = reader.epochs_begun * pair.config.frames
        assert reader.packets + reader.dropped <= source.sent_packets + cut_short


@pytest.mark.parametrize("port", PORTS)
@pytest.mark.parametrize("delay", [0, 256])
def test_the_far_end_notices_each_new_epoch_once(rig, rng, port, delay):
    pair = rig(delay=delay).running()
    for epoch in range(1, 21):
        pair.a.pause = rng.choice([0, 0.9])
        pair.pulse(port, pair.a)
        pair.run(6500 + 8 * pair.lag + rng.randrange(100))
        assert pair.counts("peer_resets") == (0, epoch)
        assert (pair.b.epochs_ended, pair.a.epochs_ended) == (epoch, epoch * (port == "abandon"))
        assert pair.a.epochs_begun == pair.b.epochs_begun == epoch + 1
    settle(pair)


@pytest.mark.parametrize("delay", [0, 256])
def test_a_reset_at_any_point_of_training(rig, delay):
    """The cable still holds answers to frames from before the reset, which must be ignored."""
    for cycle in range(1090, 1450 + 5 * delay, 3 + delay // 25):
        pair = rig(delay=delay)
        pair.run(cycle)
        pair.pulse("rst", pair.a)
        pair.run(delay + 60)
        had_been_up = pair.b.cycles_up > 0
        pair.until_traffic_flows()
        assert pair.counts("peer_resets") == (0, had_been_up)
        pair.drain()


@pytest.mark.parametrize("port", PORTS)
def test_a_reset_at_any_cycle_of_traffic(rig, port):
    pair = rig(delay=3, sizes=[1, 2, 18]).running()
    for cycle in range(64):
        pair.run(cycle)
        pair.pulse(port, pair.a)
        pair.until_traffic_flows()
        assert pair.counts("peer_resets") == (0, cycle + 1)
    settle(pair)


@pytest.mark.parametrize("delay", [0, 256])
def test_resets_in_quick_succession_among_other_faults(rig, rng, delay):
    pair = rig(delay=delay).running()
    for _ in range(300):
        pair.pulse(
            rng.choice([*PORTS, "phy_restart"]),
            rng.choice(pair.ends),
            cycles=rng.choice([1, 2, 90]),
        )
        for end, cable in zip(pair.ends, pair.cables, strict=True):
            end.pause, end.stall = rng.choice([0, 0, 0.9, 1]), rng.choice([0, 0, 0.9, 1])
            cable.ber = rng.choice([0, 0, 1e-4])
            cable.cut(rng.choice(list(Fill)), lanes=0xFF * (rng.random() < 0.1))
        pair.run(rng.randrange(rng.choice([5, 1500, 5000, 9000])))
    for cable in pair.cables:
        cable.ber = cable.cut_lanes = 0
    settle(pair)
    assert min(pair.a.epochs_begun, pair.b.epochs_begun) > 5


@pytest.mark.parametrize("sizes", [[1], [18]])
def test_resets_before_a_stalled_reader(rig, sizes):
    pair = rig(delay=8, sizes=sizes).running()
    pair.b.stall = 1
    pair.run(1000)
    for resets in range(1, 9):
        pair.pulse("rst", pair.a)
        pair.run(5000)
        assert pair.b.ports["peer_resets"] == resets
        # The stall holds up only its own direction.
        before = pair.a.beats
        pair.run(1000)
        # A frame has headers, and takes at least a cycle of the stream.
        least = {1: 240, 18: 870}[sizes[0]] if pair.config.frames else 997
        assert pair.a.beats - before >= least
    settle(pair)


def test_abandon_keeps_the_counters(rig):
    pair = rig().running()
    pair.ba.damage(1)
    pair.run(500)
    pair.pulse("abandon", pair.a, cycles=3000)
    pair.run(5000)
    assert (pair.a.ports["crc_errors"], pair.a.ports["recoveries"], pair.a.epochs_ended) == (
        1,
        0,
        1,
    )


def test_what_was_abandoned_in_an_outage_never_lands(rig):
    pair = rig().running()
    pair.ab.cut()
    pair.run(5000)
    arrived, stranded = pair.b.packets, pair.outstanding(pair.a)
    pair.a.packets_left = 0
    pair.pulse("abandon", pair.a)
    pair.run(100)
    assert pair.a.epochs_ended == 1 and stranded > 10
    # A packet that had not begun by then belongs to the next epoch.
    waiting = pair.a.busy
    pair.ab.restore()
    pair.train()
    pair.drain()
    assert pair.b.packets == arrived + waiting + 1
