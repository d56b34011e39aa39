// A camera board streams frames to a host board over four lanes. Each has its own clock.
//
//   nvbrick verilog --lanes 4 --rx-clock --frames --name camera_link -o camera_link.v
//   nvbrick verilog --lanes 4 --rx-clock --frames --name host_link --buffer-depth 256 -o host_link.v
//   iverilog -o two_boards two_boards.v camera_link.v host_link.v
//   vvp two_boards
`timescale 1ns / 100fs
module two_boards;
  localparam FRAME_BEATS = 100, FRAMES = 10;

  // 250 MHz, and 300 ppm slower.
  reg camera_clk = 0, host_clk = 0;
  always #2.0000 camera_clk = !camera_clk;
  always #2.0006 host_clk = !host_clk;

  reg camera_rst = 1, host_rst = 1;
  always @(posedge camera_clk) camera_rst <= 0;
  always @(posedge host_clk) host_rst <= 0;

  // The camera: frames of numbered beats, with 5 bytes in the last.
  reg [127:0] sent = 0;
  wire s_ready;
  wire s_valid = !camera_rst && sent < FRAME_BEATS * FRAMES;
  wire s_last = sent % FRAME_BEATS == FRAME_BEATS - 1;
  always @(posedge camera_clk) if (s_valid && s_ready) sent <= sent + 1;

  // In place of SerDes and cable: wires, with the lanes reversed, one inverted, and one bit error.
  // Each receiver's recovered clock is the far board's clock.
  wire [127:0] camera_tx, host_tx;
  wire [127:0] host_rx = {camera_tx[31:0], ~camera_tx[63:32], camera_tx[95:64], camera_tx[127:96]}
      ^ (sent == 300 && s_ready);

  camera_link camera (
      .clk(camera_clk), .rst(camera_rst), .identity(32'd1), .abandon(1'b0), .phy_restart(1'b0),
      .phy_tx(camera_tx), .phy_rx(host_tx), .rx_clk(host_clk),
      .s_axis_tdata(sent), .s_axis_tkeep(s_last ? 16'h001F : 16'hFFFF), .s_axis_tlast(s_last),
      .s_axis_tvalid(s_valid), .s_axis_tready(s_ready), .m_axis_tready(1'b1));

  wire [127:0] m_data;
  wire [15:0] m_keep, crc_errors;
  wire m_valid, m_last;
  host_link host (
      .clk(host_clk), .rst(host_rst), .identity(32'd2), .abandon(1'b0), .phy_restart(1'b0),
      .phy_tx(host_tx), .phy_rx(host_rx), .rx_clk(camera_clk),
      .s_axis_tdata(128'b0), .s_axis_tkeep(16'b0), .s_axis_tlast(1'b0), .s_axis_tvalid(1'b0),
      .m_axis_tdata(m_data), .m_axis_tkeep(m_keep), .m_axis_tlast(m_last),
      .m_axis_tvalid(m_valid), .m_axis_tready(1'b1), .crc_errors(crc_errors));

  // The host checks every beat.
  integer received = 0;
  wire last_due = received % FRAME_BEATS == FRAME_BEATS - 1;
  always @(posedge host_clk) if (m_valid) begin
    if (m_data !== received || m_last !== last_due || m_keep !== (last_due ? 16'h001F : 16'hFFFF))
      $fatal(1, "beat %0d is wrong", received);
    received <= received + 1;
  end

  initial begin
    wait (received == FRAME_BEATS * FRAMES);
    $display("%0d frames arrived intact, with %0d CRC error mended", FRAMES, crc_errors);
    $finish;
  end
  initial #100000 $fatal(1, "timed out");
endmodule
