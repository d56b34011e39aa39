"""The corners of acknowledgement and replay, where other links have gone wrong."""

import re

import pytest
from tests.support.designs import LINK
from tests.support.power_up import without_initial_values

from nvbrick_tools.batch import Library


def hit(pair, cable, cycles=400):
    cable.damage(1 << pair.rng.randrange(128))
    pair.run(cycles)


@pytest.mark.parametrize("sizes", [[1], [3], [18]])
def test_a_full_window_is_replayed(rig, sizes):
    pair = rig(sizes=sizes).running()
    for replays in range(1, 11):
        pair.b.stall = 1
        pair.run(1500 * pair.config.pace)
        assert not pair.a.ports["s_axis_tready"]
        hit(pair, pair.ab, pair.rng.randrange(100, 600))
        # The acknowledgements that follow overtake the replay.
        pair.b.stall = 0
        pair.run(1000 * pair.config.pace)
        assert pair.counts("replays") == (replays, 0)
    pair.assert_nothing_lost()


def test_a_replay_at_every_packet_number_and_address(rig):
    """Errors come an odd time apart, so they fall on all sides of every counter's wrap."""
    pair = rig(sizes=[1]).running()
    for _ in range(2000):
        hit(pair, pair.ab, 211 + 2 * pair.lag)
    assert pair.b.packets > 100_000
    pair.assert_nothing_lost()


def test_a_second_error_at_any_point_of_the_replay(rig):
    pair = rig(delay=8).running()
    for gap in range(1, 200):
        hit(pair, pair.ab, gap)
        hit(pair, pair.ab, 600)
    assert pair.counts("recoveries") == (0, 0)
    pair.assert_nothing_lost()


@pytest.mark.parametrize("flits", [1, 18])
def test_the_last_packet_is_lost_and_only_idles_follow(rig, flits):
    pair = rig(delay=0).running()
    pair.drain()
    for wait in range(flits + 3, 2 * flits + 12):
        delivered = pair.b.packets
        pair.a.offer([flits], packets=1)
        pair.run(wait + pair.lag // 3)
        hit(pair, pair.ab, 400 + 2 * pair.lag)
        assert pair.b.packets == delivered + 1


def test_only_acknowledgements_are_lost(rig):
    pair = rig().running()
    pair.b.packets_left = 0
    # A long packet that was still under way could fail often enough for R10 to retrain.
    pair.run(1000)
    pair.ba.ber = 1e-3
    before = pair.b.beats
    pair.run(100_000)
    assert pair.b.beats - before > 20_000 and pair.b.ports["crc_errors"] == 0
    pair.ba.ber = 0
    pair.assert_nothing_lost()


@pytest.mark.parametrize("delay", [0, 8, 32, 256])
def test_both_ends_lost_recover_in_two_round_trips(rig, delay):
    pair = rig(delay=delay, sizes=[1]).running()
    for _ in range(20):
        pair.ab.damage(1), pair.ba.damage(1)
        pair.run(30 + pair.lag)
        stuck = pair.a.beats, pair.b.beats
        # A round trip for the retry, and the cable once more for its run and its stale packets.
        pair.run(5 * delay + 260 + (3 + 3 * pair.config.tx_clock) * pair.lag)
        assert pair.a.beats > stuck[0] and pair.b.beats > stuck[1]
        pair.run(4 * delay + 500 + 3 * pair.lag)
    pair.assert_nothing_lost()


def test_the_window_is_whole_after_every_kind_of_recovery(rig):
    def flits_taken_for_a_stalled_reader():
        pair.drain()
        pair.run(300)
        pair.b.stall, pair.a.pause, before = 1, 0.99, pair.a.sent_packets
        pair.a.offer([4])
        pair.run(80_000)
        return 4 * (pair.a.sent_packets - before)

    pair = rig().running()
    capacity = flits_taken_for_a_stalled_reader()
    # A wide buffer also keeps room for empty slots, and a frame's packet has a header.
    assert (384 if pair.config.pace == 1 else 500) < capacity <= pair.config.buffer_depth
    pair.a.pause, pair.b.stall, pair.ab.ber, pair.ba.ber = 0, 0.5, 1e-4, 1e-4
    pair.run(20_000)
    pair.pulse("phy_restart", pair.a, cycles=2)
    pair.run(20_000)
    pair.ab.ber = pair.ba.ber = 0
    # How many rows a wide receiver needs depends on the slots that the packets come in.
    spread = 0.1 * (pair.config.pace > 1)
    assert flits_taken_for_a_stalled_reader() == pytest.approx(capacity, rel=spread, abs=0)


def unkind(verilog):
    """Without initial values, and with RAMs whose read is garbage when it meets a write."""
    modules, spoilt = without_initial_values(verilog).split("endmodule"), 0
    for place, module in enumerate(modules):
        for ram in re.findall(r"reg \S+ (\w+) +\[\d+:0\];", module):
            enable, address = re.search(rf"(?:if \((.*)\)\s+)?{ram}\[(.*)\] <= ", module).groups()
            garbage = rf"= ({enable or 1}) && {address} == \1 ? ~{ram}[\1] : {ram}[\1];"
            modules[place], reads = re.subn(rf"= {ram}\[(.*)\];", garbage, modules[place])
            spoilt += reads
    # Four block RAMs, and the deskew buffer of each lane.
    assert spoilt == 4 + 8
    return "endmodule".join(modules)


def test_nothing_relies_on_power_up_values_or_a_transparent_ram(verilog, make_rig):
    library = Library(unkind(verilog()), "nvbrick_link")
    for _ in range(100):
        pair = make_rig(LINK, library).running()
        pair.assert_nothing_lost()
        assert not any(sum(pair.counts(name)) for name in ("crc_errors", "replays", "recoveries"))
    pair = make_rig(LINK, library)
    for _ in range(40):
        pair.ab.ber = pair.ba.ber = pair.rng.choice([0, 1e-5, 1e-4])
        for end in pair.ends:
            end.pause, end.stall = pair.rng.choice([0, 0.9]), pair.rng.choice([0, 0.5, 1])
        pair.run(5000)
    pair.assert_nothing_lost()
