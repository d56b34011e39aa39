"""Random faults on the batch engine, with the words on the cable replayed through the monitor.

The scoreboard sees only what is delivered. The monitor also holds each end to the wire's rules.
"""

import pytest
from tests.support.designs import ALL_WIDE, BOARD, GEARED, LINK, SMALL

from nvbrick_model import Deadlines, EndMonitor, Monitor, Wiring
from nvbrick_model.flit import MARK
from nvbrick_tools.batch import Fill, Library, Pair, replay, replay_end

CYCLES = 40_000


def errors(pair):
    for end, cable in zip(pair.ends, pair.cables, strict=True):
        cable.ber = pair.rng.choice([1e-5, 1e-4, 5e-4])
        end.imitate(MARK, pair.rng.choice([0, 0.5]))
    pair.run(2000)
    pair.ab.ber = pair.ba.ber = 0


def cut(pair):
    rng = pair.rng
    cable = rng.choice(pair.cables)
    cable.cut(rng.choice(list(Fill)), lanes=rng.choice([0xFF, 1 << rng.randrange(pair.lanes)]))
    pair.run(rng.choice([1, 300, 2500]))
    cable.restore()


def restart(pair):
    port = pair.rng.choice(["rst", "abandon", "phy_restart"])
    pair.pulse(port, pair.rng.choice(pair.ends), cycles=pair.rng.choice([2, 90]))


def campaign(pair):
    """Each kind of fault, with gaps that put some inside the recovery from the one before."""
    rng = pair.rng
    pair.running()
    errors(pair)
    while pair.a.flit_times < CYCLES:
        for fault in rng.sample([errors, cut, restart], 3):
            for end in pair.ends:
                end.offer(rng.choice([[1], [18], range(1, 19)]))
                end.pause, end.stall = rng.choice([0, 0, 0.9]), rng.choice([0, 0, 0.9, 1])
            fault(pair)
            pair.run(rng.choice([50, 1200, 3500, 4500]))


@pytest.mark.parametrize(
    ("config", "delay"), [(LINK, 0), (LINK, 256), (SMALL, 32)], ids=["short", "longest", "small"]
)
def test_faults_break_no_rule(make_rig, config, delay):
    pair, monitor = make_rig(config, delay=delay), Monitor(config.lanes)
    traces = [pair.record(end, CYCLES) for end in pair.ends]
    campaign(pair)
    replay(monitor, *traces)
    monitor.check()
    for seen in (monitor.a, monitor.b):
        assert seen.packets and seen.runs > 2
    assert monitor.a.restarts + monitor.b.restarts


def test_faults_break_no_rule_on_two_clocks(make_rig):
    pair = make_rig(BOARD)
    traces = [pair.record(end, CYCLES) for end in pair.ends]
    campaign(pair)
    for trace in traces:
        monitor = EndMonitor(BOARD.lanes)
        replay_end(monitor, trace)
        assert not monitor.violations
        assert monitor.reports[0].statistics.packets


@pytest.mark.parametrize("config", GEARED)
def test_faults_break_no_rule_at_any_word_width(make_rig, config):
    """The trace has a flit's worth of bits in each word, but not from a flit's first bit."""
    pair = make_rig(config)
    pair.a.clk_ratio = 1.001
    traces = [pair.record(end, CYCLES) for end in pair.ends]
    campaign(pair)
    deadlines = Deadlines().with_slack(config.port_bits)
    for trace in traces:
        monitor = EndMonitor(config.lanes, deadlines, lane_bits=128 // config.lanes)
        replay_end(monitor, trace)
        assert not monitor.violations
        assert monitor.reports[0].statistics.packets


@pytest.mark.parametrize("config", ALL_WIDE)
@pytest.mark.parametrize("delay", [0, 256])
def test_faults_break_no_rule_at_any_pace(make_rig, config, delay):
    pair = make_rig(config, delay=delay)
    pair.a.clk_ratio = 1.001
    traces = [pair.record(end, CYCLES) for end in pair.ends]
    campaign(pair)
    for trace in traces:
        monitor = EndMonitor(config.lanes, lane_bits=128 // config.lanes)
        replay_end(monitor, trace)
        assert not monitor.violations
        assert monitor.reports[0].statistics.packets


def test_no_retraining_sends_a_long_run_of_equal_bits(make_rig, config):
    pair = make_rig(config).running()
    trace, width = pair.record(pair.a, 120_000), 128 // pair.lanes
    for gap in range(1300, 1700, 11):
        pair.pulse(pair.rng.choice(["abandon", "phy_restart"]), *pair.ends, cycles=2)
        pair.run(gap + pair.rng.choice([0, 1500]))
    words = [word for sent, word in trace if sent]
    for lane in range(pair.lanes):
        bits = "".join(
            f"{word >> lane * width & (1 << width) - 1:0{width}b}"[::-1] for word in words
        )
        # Scrambled data has a run of 60 once in 2 ** 59 bits.
        assert "0" * 60 not in bits and "1" * 60 not in bits
    assert pair.b.ports["recoveries"] > 3


def test_a_lane_that_returns_just_before_the_start_is_still_in_step(make_rig):
    for _ in range(12):
        pair, monitor = make_rig(LINK, delay=256), Monitor()
        traces = [pair.record(end, 5000) for end in pair.ends]
        # The ends are READY at about 1,450, and each one's start arrives at about 2,000.
        pair.run(1550)
        pair.ab.cut(lanes=1 << pair.rng.randrange(8))
        pair.run(300)
        pair.ab.restore()
        pair.run(3200)
        replay(monitor, *traces)
        monitor.check()
        assert not monitor.b.restarts
        pair.until_traffic_flows()
        pair.assert_nothing_lost()


# The default link, with two faults that lose no packet if both ends have them.
FLAWED = """
module flawed(
    input clk, rst, s_axis_tvalid, s_axis_tlast, m_axis_tready, slow, rotated,
    input [127:0] s_axis_tdata, phy_rx, output [127:0] phy_tx, m_axis_tdata,
    output m_axis_tvalid, m_axis_tlast, m_axis_tuser, s_axis_tready, link_up, epoch_ended);
  wire [127:0] tx;
  reg [128 * 64 - 1:0] pipeline = 0;
  always @(posedge clk) pipeline <= {pipeline[128 * 63 - 1:0], tx};
  assign phy_tx = slow ? pipeline[128 * 63 +: 128] : rotated ? {tx[111:0], tx[127:112]} : tx;
  /* verilator lint_off PINMISSING */
  nvbrick_link link(
    .phy_tx(tx), .phy_rx(rotated ? {phy_rx[15:0], phy_rx[127:16]} : phy_rx),
    .abandon(1'b0), .phy_restart(1'b0), .identity(32'b0),
    .clk, .rst, .link_up, .epoch_ended,
    .s_axis_tdata, .s_axis_tvalid, .s_axis_tlast, .s_axis_tready,
    .m_axis_tdata, .m_axis_tvalid, .m_axis_tlast, .m_axis_tready, .m_axis_tuser);
endmodule
"""


@pytest.mark.parametrize(("fault", "rule"), [(None, None), ("slow", "R7"), ("rotated", "T2")])
def test_the_replay_finds_what_the_scoreboard_cannot(verilog, seed, fault, rule):
    """A slow end asks for replays too late. Lanes that both ends rotate alike cancel out."""
    pair = Pair(Library(verilog() + FLAWED, "flawed"), seed, Wiring(delay=8))
    traces = [pair.record(end, 4000) for end in pair.ends]
    for end in pair.ends:
        end.offer(range(1, 19))
        if fault:
            end.ports[fault] = 1
    pair.run(3000)
    pair.ab.damage(1)
    pair.run(1000)
    pair.drain()
    assert pair.b.packets == pair.a.sent_packets > 50

    replay(monitor := Monitor(), *traces)
    broken = {violation.rule for violation in monitor.violations}
    assert rule in broken if fault else not broken
