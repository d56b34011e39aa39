"""The engine itself: its cable is the model's, and its scoreboard notices faults."""

from contextlib import nullcontext

import pytest
from tests.support.designs import BOARD

from nvbrick_cocotb import random_skew
from nvbrick_model import Channel, Monitor, Wiring
from nvbrick_model.flit import MARK
from nvbrick_tools.batch import Bench, Library, Pair, ScoreboardError, replay


@pytest.mark.parametrize("lanes", [8, 4, 2, 1])
def test_the_cable_is_the_models(library, rng, seed, lanes):
    wiring = Wiring(lanes, 3, random_skew(rng, 150, lanes), True, rng.getrandbits(lanes))
    pair, channel = Pair(library(), seed, wiring), Channel(wiring)
    channel.step(0)  # the cycle of reset
    for _ in range(200):
        expected = channel.step(pair.a.ports["phy_tx"])
        pair.run(1)
        assert pair.b.ports["phy_rx"] == expected


def test_errors_come_at_the_rate_asked(library, seed):
    pair = Pair(library(), seed)
    pair.ab.ber = 1e-2
    pair.run(20_000)
    assert pair.ab.bit_errors == pytest.approx(1e-2 * 128 * 20_000, rel=0.04)
    assert pair.ba.bit_errors == 0


def test_a_seed_repeats_a_run(library, seed):
    def run(seed):
        pair = Pair(library(), seed)
        pair.ab.ber = 1e-4
        pair.a.offer(range(1, 19))
        pair.run(20_000)
        return pair.b.beats, pair.ab.bit_errors, pair.b.ports["m_axis_tdata"]

    assert run(seed) == run(seed) != run(seed + 1)


# Not a link at all: a register from s_axis to m_axis, which `fault` spoils on its 20th beat.
FAULTY = """
module faulty(
    input clk, rst, s_axis_tvalid, s_axis_tlast, m_axis_tready, input [2:0] fault,
    input [127:0] s_axis_tdata, phy_rx, output [127:0] phy_tx, output reg [127:0] m_axis_tdata,
    output reg m_axis_tvalid = 0, m_axis_tlast, m_axis_tuser,
    output s_axis_tready, link_up, epoch_ended);
  integer beat = 0;
  wire [2:0] now = beat == 20 ? fault : 0;
  assign {phy_tx, link_up, epoch_ended} = {128'b0, 1'b1, now == 6};
  assign s_axis_tready = m_axis_tready || !m_axis_tvalid || fault == 7;
  always @(posedge clk) if (s_axis_tready) begin
    if (s_axis_tvalid) beat <= beat + 1;
    m_axis_tvalid <= s_axis_tvalid && now != 1;
    if (now != 2) m_axis_tdata <= {45'b0, s_axis_tdata[82:1], s_axis_tdata[0] ^ (now == 3)};
    m_axis_tlast <= s_axis_tlast && now != 4;
    m_axis_tuser <= beat == 0 || now == 5;
  end
endmodule
"""


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (0, None),
        (1, "lost, repeated or corrupted"),
        (2, "lost, repeated or corrupted"),
        (3, "lost, repeated or corrupted"),
        (4, "m_axis_tlast is wrong"),
        (5, "begins no epoch"),
        (6, "epoch_ended pulsed inside a packet"),
        (7, "changed a beat that it had offered"),
    ],
)
def test_the_scoreboard_notices(seed, fault, message):
    bench = Bench(seed)
    end = bench.add_end(Library(FAULTY, "faulty"))
    bench.connect(end, end, Wiring())
    end.ports["fault"] = fault
    end.stall = 0.5 * (fault in (0, 7))
    end.offer([1])
    with pytest.raises(ScoreboardError, match=message) if fault else nullcontext():
        bench.run(200)
        assert end.packets > 20


def test_the_scoreboard_tells_apart_epochs_that_begin_alike(library, seed):
    """A header that imitates a mark has only three bits of its own."""
    pair = Pair(library(), seed)
    pair.a.imitate(MARK, 1)
    for _ in range(100):
        pair.train()
        pair.run(200)
        pair.ab.cut()
        pair.a.offer([1], packets=3)
        pair.run(50)
        pair.pulse("abandon", *pair.ends, cycles=8)
        pair.ab.restore()
    pair.a.offer([1], packets=40)
    pair.run(3000)
    assert (pair.b.dropped, pair.b.packets) == (300, 40)


def test_a_trace_holds_the_words_on_the_ports_and_stops_when_full(library, seed):
    pair, seen = Pair(library(), seed, Wiring(delay=3)), []
    pair.ba.ber = 1e-2
    trace = pair.record(pair.a, 100)
    for _ in range(120):
        sent = pair.a.ports["phy_tx"]
        pair.run(1)
        seen.append((sent, pair.a.ports["phy_rx"]))
    assert list(trace.cycles()) == seen[:100]


def test_ends_on_different_clocks_cannot_be_replayed_together(library, seed):
    pair = Pair(library(BOARD), seed, Wiring(lanes=4))
    pair.b.ppm = 20_000
    traces = [pair.record(end, 200) for end in pair.ends]
    pair.run(200)
    with pytest.raises(ValueError, match="do not share a clock"):
        replay(Monitor(4), *traces)
