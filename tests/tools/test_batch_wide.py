"""The engine's wide ports and streams, on stand-ins whose every cycle is known."""

from contextlib import nullcontext
from functools import cache

import pytest

from nvbrick_model import Wiring
from nvbrick_tools.batch import Bench, Library, Pair, ScoreboardError

# Not a link at all. The streams are joined by a register, which `fault` spoils. phy_tx is `word`,
# and `heard` is the last word that a clock took from phy_rx.
STAND_IN = """
module stand_in(
    input clk, rst, {clocks} s_axis_tvalid, s_axis_tlast, m_axis_tready, input [2:0] fault,
    input [{bits}-1:0] s_axis_tdata, phy_rx, word, input [{bits}/8-1:0] s_axis_tkeep,
    output reg [{bits}-1:0] phy_tx, heard, m_axis_tdata, output reg [{bits}/8-1:0] m_axis_tkeep,
    output reg m_axis_tvalid = 0, m_axis_tlast, output reg [1:0] m_axis_tuser,
    output [{lanes}-1:0] lane_polarity, output s_axis_tready, link_up, epoch_ended,
    output reg [31:0] words = 0);
  reg first = 1;
  reg [{bits}-1:0] kept;
  integer i;
  always @* for (i = 0; i < {bits}; i = i + 1) kept[i] = s_axis_tdata[i] & s_axis_tkeep[i / 8];
  assign {{lane_polarity, link_up, epoch_ended}} = 2;
  assign s_axis_tready = m_axis_tready || !m_axis_tvalid;
  always @(posedge {rx}) {{heard, words}} <= {{phy_rx, words + 32'd1}};
  always @(posedge clk) begin
    phy_tx <= word;
    if (s_axis_tready) begin
      if (s_axis_tvalid) first <= 0;
      {{m_axis_tvalid, m_axis_tlast}} <= {{s_axis_tvalid, s_axis_tlast}};
      {{m_axis_tdata, m_axis_tkeep, m_axis_tuser}} <= {{kept, s_axis_tkeep, 1'b0, first}};
      if (fault == 1) m_axis_tdata <= s_axis_tdata;
      if (fault == 2) m_axis_tdata[{bits}-1] <= kept[{bits}-1] ^ s_axis_tkeep[{bits}/8-1];
      if (fault == 3 && !s_axis_tlast) {{m_axis_tdata[{bits}-1-:8], m_axis_tkeep[{bits}/8-1]}} <= 0;
      if (fault == 4 && !s_axis_tkeep[{bits}/8-1]) begin
        {{m_axis_tdata, m_axis_tkeep}} <= {{kept << 8, s_axis_tkeep << 1}};
      end
    end else if (fault == 5) m_axis_tdata[{bits}-1] <= !m_axis_tdata[{bits}-1];
  end
endmodule
"""


@cache
def stand_in(pace, lanes=4, clocks=""):
    rx = "rx_clk" if clocks else "clk"
    return Library(STAND_IN.format(bits=128 * pace, lanes=lanes, clocks=clocks, rx=rx), "stand_in")


def looped(seed, *shape):
    bench = Bench(seed)
    end = bench.add_end(stand_in(*shape))
    bench.connect(end, end, Wiring(lanes=4))
    return bench, end


def by_lane(words, bits, lanes):
    """Each lane's bits in order of time, as text."""
    width = bits // lanes
    texts = [f"{word:0{bits}b}"[::-1] for word in words]
    return ["".join(text[at : at + width] for text in texts) for at in range(0, bits, width)]


@pytest.mark.parametrize(
    ("near", "far", "lanes", "clocks"),
    [(2, 2, 8, ""), (4, 2, 4, ""), (1, 4, 4, ""), (2, 1, 4, ""), (2, 4, 4, "rx_clk,")],
)
@pytest.mark.parametrize("delay", [0, 3])
def test_each_lane_keeps_its_order_between_any_widths(rng, seed, near, far, lanes, clocks, delay):
    wiring = Wiring(lanes, delay)
    pair = Pair(stand_in(near, lanes), seed, wiring, far_library=stand_in(far, lanes, clocks))
    pair.run(8 - pair.a.flit_times)
    traces, sent, heard = [pair.record(end, 40) for end in pair.ends], [], []
    for time in range(40):
        if time % near == 0:
            sent.append(pair.a.ports["phy_tx"])
            pair.a.ports["word"] = rng.getrandbits(128 * near)
        pair.run(1)
        if time % far == far - 1:
            heard.append(pair.b.ports["heard"])
    sent, heard = by_lane(sent, 128 * near, lanes), by_lane(heard, 128 * far, lanes)
    late = delay * 128 // lanes
    assert heard == [("0" * late + lane)[: len(lane)] for lane in sent]
    assert by_lane([tx for tx, _ in traces[0].cycles()], 128, lanes) == sent
    assert by_lane([rx for _, rx in traces[1].cycles()], 128, lanes) == heard


def test_rx_clk_rises_once_for_each_word_of_the_far_clock(seed):
    pair = Pair(stand_in(2), seed, Wiring(lanes=4), far_library=stand_in(4, 4, "rx_clk,"))
    pair.a.ppm = 20_000
    pair.run(4000)
    assert pair.b.ports["words"] == pair.a.flit_times // 4 > pair.b.cycles


def test_slot_moves_the_clock(seed):
    bench, end = looped(seed, 4)
    end.slot = 3
    bench.run(1)
    assert (end.cycles, end.slot) == (1, 0)


@pytest.mark.parametrize(("clocks", "cycles"), [("", 1000), ("rx_clk, tx_clk,", 1130)])
def test_a_wide_end_has_fewer_cycles(seed, clocks, cycles):
    bench, end = looped(seed, 4, 4, clocks)
    end.offer([8])
    bench.run(4000)
    assert end.cycles_up == end.cycles == pytest.approx(cycles, abs=1)
    assert (end.pace, end.beats) == (4, 4 * (end.cycles - 1))


@pytest.mark.parametrize(("pace", "beats"), [(1, 9), (2, 5), (4, 3)])
def test_latencies_are_in_cycles(seed, pace, beats):
    bench, end = looped(seed, pace)
    end.offer([9], packets=1)
    bench.run(100)
    assert (end.beats, end.first_latency, end.latency) == (9, 1, beats)


@pytest.mark.parametrize("pace", [1, 2, 4])
@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (0, None),
        (1, "without tkeep is not 0"),
        (2, "corrupt|begins no epoch"),
        (3, "dense frame has a gap|corrupt|begins no epoch"),
        (4, "dense frame has a gap"),
        (5, "changed a beat that it had offered"),
    ],
)
def test_the_scoreboard_sees_the_whole_beat(seed, pace, fault, message):
    bench, end = looped(seed, pace)
    end.ports["fault"] = fault
    end.pause, end.stall, end.ragged = 0.3, 0.5, 0.5
    end.imitate(0x1234, 0.2)
    end.offer(range(1, 19))
    with pytest.raises(ScoreboardError, match=message) if fault else nullcontext():
        bench.run(8000)
        bench.drain()
        assert end.packets == end.sent_packets > 100
