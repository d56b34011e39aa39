`include "board.svh"

// The generated link, with registers on its lanes and an input that switches its SerDes on.
module board_link #(parameter STAGES = 1) (
  input  logic         clk, rst, serdes_enable,
  input  logic [127:0] s_axis_tdata,
  input  logic         s_axis_tvalid, s_axis_tlast,
  output logic         s_axis_tready,
  output logic [127:0] m_axis_tdata,
  output logic         m_axis_tvalid, m_axis_tlast, m_axis_tuser,
  input  logic         m_axis_tready,
  output logic [127:0] phy_tx,
  input  logic [127:0] phy_rx,
  output logic         link_up,
  output logic [15:0]  crc_errors
);
  logic [127:0] sent, received;

  stages #(STAGES) outward(.clk, .word(serdes_enable && !rst ? sent : '0), .delayed(phy_tx));
  stages #(STAGES) inward(.clk, .word(phy_rx), .delayed(received));

  nvbrick_link link(
    .clk, .rst, .link_up, .crc_errors, .phy_tx(sent), .phy_rx(received),
    .s_axis_tdata, .s_axis_tvalid, .s_axis_tlast, .s_axis_tready,
    .m_axis_tdata, .m_axis_tvalid, .m_axis_tlast, .m_axis_tuser, .m_axis_tready,
    .phy_restart(1'b0), .abandon(1'b0), .identity(32'(`SERIAL_NUMBER))
  );
endmodule
