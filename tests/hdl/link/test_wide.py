"""Ends that handle two or four flits a clock, against their like and against other widths."""

from itertools import pairwise

import pytest
from tests.support.designs import ALL_WIDE, FRAMES, GTP, NARROW, QSFP, WIDE, WIDE_FAR, WIDE_GEARED
from tests.support.frames import frames_through_faults

from nvbrick import EndpointConfig, LinkConfig, NodeConfig, SwitchConfig
from nvbrick.bringup.register_map import REGISTERS
from nvbrick_cocotb import random_skew
from nvbrick_model import EndMonitor, Wiring
from nvbrick_tools.batch import Pair, replay_end

each_wide = pytest.mark.parametrize("config", ALL_WIDE)
UNLIKE = [
    (WIDE, FRAMES),
    (QSFP, GTP),
    (QSFP, NARROW),
    pytest.param(QSFP, LinkConfig(4, lane_bits=64, rx_clock=True), marks=pytest.mark.long),
]
SMALLEST_WINDOW = pytest.param(
    QSFP, LinkConfig(4, buffer_depth=64, frames=True, rx_clock=True), marks=pytest.mark.long
)


def shares(pair, flit_times=136_000):
    pair.run(8000)
    before = [end.beats for end in pair.ends]
    pair.run(flit_times)
    return [(end.beats - was) / flit_times for end, was in zip(pair.ends, before, strict=True)]


@each_wide
def test_it_trains_at_every_bit_offset_with_the_most_skew(library, rng, config):
    lanes = config.lanes
    for offset in range(config.pace * 128 // lanes):
        delays = random_skew(rng, config.max_skew, lanes)
        skew = tuple(delay - min(delays) + offset for delay in delays)
        wiring = Wiring(lanes, rng.randrange(9), skew, rng.random() < 0.5, rng.getrandbits(lanes))
        pair = Pair(library(config), rng.getrandbits(31), wiring)
        for end in pair.ends:
            end.offer(range(1, 19))
        pair.train(limit=3200)
        pair.drain()
        for end in pair.ends:
            found = end.ports["lane_reversed"], end.ports["lane_polarity"]
            assert found == (wiring.reverse and lanes > 1, wiring.invert), wiring
            assert end.ports["crc_errors"] == end.ports["replays"] == 0, wiring


@pytest.mark.parametrize("config", [WIDE, QSFP])
def test_too_much_skew_never_trains_in_any_slot(library, seed, config):
    width = 128 // config.lanes
    for slot in range(config.pace):
        skew = [slot * width] * config.lanes
        skew[1] += config.max_skew + width
        pair = Pair(library(config), seed, Wiring(config.lanes, skew=tuple(skew)))
        pair.run(8000)
        assert pair.a.cycles_up == pair.b.cycles_up == 0


@pytest.mark.parametrize("config", [WIDE, QSFP])
@pytest.mark.parametrize("flits", [4, 8, 15, 16, 32, 63, 256])
def test_no_slot_is_left_idle(library, seed, config, flits):
    """These frames take no more cycles on the stream than on the wire."""
    pair = Pair(library(config), seed, Wiring(config.lanes, delay=32))
    for end in pair.ends:
        end.offer([flits])
    on_the_wire = flits + -(-flits // 16)
    # F6's idles are 2 words in each 2,048.
    expected = flits / on_the_wire * (1 - config.rx_clock / 1024)
    assert shares(pair) == pytest.approx([expected] * 2, abs=0.0002)


def watched(trace, lanes):
    """The monitor's statistics and events for an end."""
    events = []
    replay_end(monitor := EndMonitor(lanes, on_event=events.append, lane_bits=128 // lanes), trace)
    assert not monitor.violations
    return monitor.reports[0].statistics, events


@pytest.mark.parametrize("config", [WIDE, QSFP])
@pytest.mark.parametrize("flits", [1, 2, 5])
def test_short_packets_that_wait_leave_with_no_gap(library, seed, config, flits):
    """A source gives only a frame a cycle, but a replay has many ready."""
    pair = Pair(library(config), seed, Wiring(config.lanes, delay=32))
    trace = pair.record(pair.a, 6000)
    pair.a.offer([flits])
    pair.run(3900)
    pair.ab.damage(1)
    pair.run(2100)
    replays = [event for event in watched(trace, config.lanes)[1] if event.kind == "replay"]
    assert len(replays) > 20
    for before, event in pairwise(replays):
        assert event.cycle - before.cycle == 1 + len(event.packet.payload)


@pytest.mark.parametrize("config", [FRAMES, WIDE])
def test_packets_stay_long_while_the_window_holds_them_back(library, seed, config):
    pair = Pair(library(config), seed, Wiring(config.lanes, delay=256))
    trace = pair.record(pair.a, 20_000)
    pair.a.offer([20_000])
    pair.run(20_000)
    sent, _ = watched(trace, config.lanes)
    assert sent.idles > 1000 and sent.payload_flits / sent.packets > 15


@each_wide
@pytest.mark.parametrize("sizes", [[], [1], [2], [16]], ids=["idles", "1", "2", "16"])
def test_an_error_in_any_bit_of_any_slot_is_replayed_once(library, rng, seed, config, sizes):
    pair = Pair(library(config), seed, Wiring(config.lanes, delay=8))
    for end in pair.ends if sizes else ():
        end.offer(sizes)
    pair.train()
    pair.run(1000)
    for count in range(1, 128 * config.pace + 1):
        pair.ab.damage(1 << count // config.pace % 128)
        pair.run(801)
        assert (pair.b.ports["crc_errors"], pair.a.ports["replays"]) == (count, count)
    pair.drain()
    assert pair.b.packets == pair.a.sent_packets
    assert pair.b.ports["replays"] == pair.b.ports["recoveries"] == 0


@pytest.mark.parametrize(("near", "far"), [*UNLIKE, SMALLEST_WINDOW])
def test_unlike_widths_survive_errors_cuts_and_resets(library, rng, seed, near, far):
    wiring = Wiring(near.lanes, 20, random_skew(rng, 224, near.lanes), reverse=True, invert=1)
    pair = Pair(library(near), seed, wiring, far_library=library(far))
    frames_through_faults(pair, rng, 40)


@pytest.mark.parametrize(("near", "far"), UNLIKE)
@pytest.mark.parametrize("ppm", [300, -300])
def test_unlike_widths_fill_the_wire_on_unlike_clocks(library, seed, near, far, ppm):
    pair = Pair(library(near), seed, Wiring(near.lanes, delay=8), far_library=library(far))
    pair.b.ppm, pair.b.clk_ratio = ppm * near.rx_clock, max(1.13, 128 / far.data_width + 0.01)
    for end in pair.ends:
        end.offer([256])
    assert min(shares(pair)) > 0.939
    assert not any(end.ports["replays"] for end in pair.ends)


@each_wide
@pytest.mark.parametrize("sizes", [[1], [2], [5], range(1, 19)], ids=["1", "2", "5", "mixed"])
def test_a_whole_window_fits_however_its_packets_lie(make_rig, rng, config, sizes):
    pair = make_rig(config, sizes=sizes).running()
    for _ in range(12):
        pair.a.pause, pair.b.stall = rng.choice([0, 0.5, 0.8]), 1
        pair.run(12_000)
        pair.b.stall = rng.choice([0, 0.9])
        pair.run(rng.randrange(2000))
    pair.assert_nothing_lost()
    assert pair.counts("replays") == pair.counts("recoveries") == (0, 0)


def access(pair, end, name, index=0, value=None):
    """Reads a register, or writes it."""
    ports = end.ports
    address = next(it.address for it in REGISTERS if it.name == name) + 4 * index
    asks, answer = (("ar",), "r") if value is None else (("aw", "w"), "b")
    ports["s_axil_araddr"] = ports["s_axil_awaddr"] = address
    ports["s_axil_wdata"], ports["s_axil_wstrb"] = value or 0, 0xF
    for channel in asks:
        ports[f"s_axil_{channel}valid"] = 1
    pair.run_until(lambda: ports[f"s_axil_{answer}valid"], 200)
    for channel in asks:
        ports[f"s_axil_{channel}valid"] = 0
    data = ports["s_axil_rdata"]
    pair.pulse(f"s_axil_{answer}ready", end, cycles=8)
    return data


@pytest.mark.long
@pytest.mark.parametrize("config", [WIDE_FAR, WIDE_GEARED])
def test_the_registers_count_flits_and_bits(library, rng, seed, config):
    lanes = config.lanes
    skew = random_skew(rng, config.max_skew, lanes)
    pair = Pair(library(config), seed, Wiring(lanes, 100, skew))
    a, b = pair.ends
    pair.train()
    for lane in range(lanes):
        assert access(pair, b, "skew", lane) == (skew[lane] - skew[0]) % (1 << 16)
    assert 200 < access(pair, a, "round_trip") < 200 + 256 + 2 * 192

    a.offer([3], packets=50)
    pair.run(3000)
    assert access(pair, a, "tx_flits") == access(pair, b, "rx_flits") == 50 * 4
    began, idles = a.flit_times, access(pair, a, "tx_idles")
    pair.run(4000)
    elapsed = a.flit_times - began
    assert access(pair, a, "tx_idles") - idles == pytest.approx(elapsed, abs=24)

    for end in pair.ends:
        access(pair, end, "control", value=0b10)
    pair.run(2000)
    access(pair, b, "command", value=0b10)
    pair.run(200)
    for _ in range(config.pace):
        pair.ab.damage(0b111 << 128 // lanes)
        pair.run(201)
    counts = [access(pair, b, "prbs_errors", lane) for lane in range(lanes)]
    assert counts == [3 * config.pace * (lane == 1) for lane in range(lanes)]
    assert access(pair, b, "prbs") == (1 << lanes) - 1 | 0b10 << 8


@pytest.mark.parametrize(
    ("options", "widths"),
    [
        ({"lane_bits": 32}, (32, 256, 2, 1024)),
        ({"data_width": 512}, (64, 512, 4, 2048)),
        ({"lanes": 4, "lane_bits": 128}, (128, 512, 4, 2048)),
        ({"lane_bits": 64, "tx_clock": True}, (64, 128, 1, 512)),
        ({"data_width": 256, "tx_clock": True}, (16, 256, 2, 1024)),
        ({"lane_bits": 32, "max_cable": 1024}, (32, 256, 2, 4096)),
    ],
)
def test_each_width_follows_from_the_other(options, widths):
    config = LinkConfig(**options)
    assert (config.lane_bits, config.data_width, config.pace, config.buffer_depth) == widths
    assert config.frames == (config.pace > 1)


@pytest.mark.parametrize(
    "options",
    [
        {"lane_bits": 32, "data_width": 128},
        {"lane_bits": 16, "data_width": 256},
        {"lane_bits": 128},
        {"lanes": 2, "data_width": 512},
    ],
)
def test_widths_that_differ_need_a_clock_each(options):
    with pytest.raises(ValueError, match="add --tx-clock"):
        LinkConfig(**options)
    assert LinkConfig(**options, tx_clock=True).tx_clock


@pytest.mark.parametrize("module", [EndpointConfig, SwitchConfig, NodeConfig])
def test_remote_memory_refuses_a_wide_link(module):
    window = {} if module is SwitchConfig else {"window": "all"}
    with pytest.raises(ValueError, match="only a link handles 2 flits a clock"):
        module(link=WIDE, **window)
