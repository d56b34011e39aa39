// One cycle of reset, then training and traffic in loopback. No control output may ever be X.
`timescale 1ns / 1ps
module reset_bench;
  reg clk = 0, rst = 1;
  reg [127:0] count = 0;
  wire [127:0] phy, data;
  wire [79:0] counters;
  wire [7:0] polarity;
  wire [2:0] notes;
  wire ready, valid, last, user, up, ended, reversed;
  integer cycle, beats = 0;

  nvbrick_link link (
      .clk(clk), .rst(rst), .abandon(1'b0), .phy_restart(1'b0),
      .phy_reset_request(notes[0]), .version_mismatch(notes[1]), .lanes_mismatch(notes[2]),
`ifdef RX_CLOCK
      .rx_clk(clk),
`endif
      .phy_tx(phy), .phy_rx(phy),
      .s_axis_tdata(count), .s_axis_tvalid(!rst), .s_axis_tlast(count[0]), .s_axis_tready(ready),
      .m_axis_tdata(data), .m_axis_tvalid(valid), .m_axis_tlast(last), .m_axis_tuser(user),
      .m_axis_tready(1'b1), .link_up(up), .epoch_ended(ended),
      .lane_reversed(reversed), .lane_polarity(polarity),
      .crc_errors(counters[15:0]), .replays(counters[31:16]), .recoveries(counters[47:32]),
      .peer_resets(counters[63:48]), .oversize_packets(counters[79:64]));

  always @(posedge clk) begin
    rst <= 0;
    if (ready) count <= count + 1;
    if (valid && data === beats) beats <= beats + 1;
  end

  initial begin
    for (cycle = 0; cycle < 1600; cycle = cycle + 1) begin
      #2 clk = 1;
      #2 clk = 0;
      if (^{phy, notes, counters, polarity, ready, valid, last, user, up, ended, reversed} === 1'bx)
        $display("X in cycle %0d", cycle);
    end
    if (beats > 100 && counters == 0) $display("traffic flows");
  end
endmodule
