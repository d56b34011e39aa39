// The top level of `nvbrick send`: two links, whose ports Python serves a block of cycles at a time.
module nvbrick_pair(
  input clk,
  // A block has one cycle more than this.
  input [2:0] last_slot,
  // The latest cycles, the newest highest. Python reads them just after a falling edge.
  output reg [8*388-1:0] seen = 0,
  // For this cycle and the rest of its block, the first lowest.
  input [8*256-1:0] arriving,
  // Beat n, with its tlast, waits in place n mod 8.
  input [8*129-1:0] beats,
  input [31:0] offered,
  output reg [31:0] taken = 0,
  output lane_reversed,
  output [7:0] lane_polarity,
  output [16:0] crc_errors, replays, recoveries
);
  reg rst = 1;
  reg [2:0] slot = 0;
  wire [127:0] a_phy_tx, a_phy_rx, b_phy_tx, b_phy_rx, s_tdata, m_tdata;
  wire s_tready, s_tlast, m_tvalid, m_tlast, a_tvalid, a_link_up, b_link_up;
  wire s_tvalid = taken != offered;

  assign {b_phy_rx, a_phy_rx} = arriving[slot*256 +: 256];
  assign {s_tlast, s_tdata} = beats[taken[2:0]*129 +: 129];

  always @(posedge clk) begin
    rst <= 0;
    if (!rst && s_tvalid && s_tready) taken <= taken + 1;
  end

  always @(negedge clk) if (!rst) begin
    slot <= slot == last_slot ? 0 : slot + 1;
    seen <= {
      a_link_up & b_link_up, a_tvalid, m_tvalid, m_tvalid ? {m_tlast, m_tdata} : 129'd0,
      b_phy_tx, a_phy_tx, seen[8*388-1:388]
    };
  end

  nvbrick_link a(
    .clk(clk), .rst(rst), .phy_tx(a_phy_tx), .phy_rx(a_phy_rx), .link_up(a_link_up),
    .s_axis_tdata(s_tdata), .s_axis_tvalid(s_tvalid), .s_axis_tlast(s_tlast),
    .s_axis_tready(s_tready), .m_axis_tvalid(a_tvalid), .m_axis_tready(1'b1),
    .phy_restart(1'b0), .abandon(1'b0), .identity(32'd0)
  );
  nvbrick_link b(
    .clk(clk), .rst(rst), .phy_tx(b_phy_tx), .phy_rx(b_phy_rx), .link_up(b_link_up),
    .s_axis_tdata(128'd0), .s_axis_tvalid(1'b0), .s_axis_tlast(1'b0),
    .m_axis_tdata(m_tdata), .m_axis_tvalid(m_tvalid), .m_axis_tlast(m_tlast), .m_axis_tready(1'b1),
    .phy_restart(1'b0), .abandon(1'b0), .identity(32'd0)
  );

  assign lane_reversed = b.lane_reversed;
  assign lane_polarity = b.lane_polarity;
  assign crc_errors = a.crc_errors + b.crc_errors;
  assign replays = a.replays + b.replays;
  assign recoveries = a.recoveries + b.recoveries;
endmodule
