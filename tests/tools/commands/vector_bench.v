// Plays words.hex into a link's receiver, and prints what the link sends and delivers.
`timescale 1ns / 1ps
module vector_bench;
  reg clk = 0;
  reg [127:0] words[0:`WORDS-1];
  wire [127:0] tx, data;
  wire [15:0] errors;
  wire valid;
  integer cycle = 0;

  nvbrick_link link (
      .clk(clk), .rst(cycle == 0), .abandon(1'b0), .phy_restart(1'b0),
      .phy_tx(tx), .phy_rx(cycle < `WORDS ? words[cycle] : 128'b0),
      .s_axis_tdata(128'b0), .s_axis_tvalid(1'b0), .s_axis_tlast(1'b0),
      .m_axis_tdata(data), .m_axis_tvalid(valid), .m_axis_tready(1'b1), .crc_errors(errors));

  initial $readmemh("words.hex", words);
  initial repeat (2 * (`WORDS + 100)) #2 clk = !clk;

  always @(posedge clk) begin
    cycle <= cycle + 1;
    $display("tx %h", tx);
    if (valid) $display("beat %h", data);
    // Later, the silence after the last word would count too.
    if (cycle == `WORDS) $display("errors %0d", errors);
  end
endmodule
