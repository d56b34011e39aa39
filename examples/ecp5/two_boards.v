// Two boards, 300 ppm apart, on a cable that crosses the lanes and one pair. Only LEDs are read.
`timescale 1ps / 1fs

module board #(parameter real SPEED = 1) (input button_n, input [1:0] rx, output [1:0] tx, output [7:0] lit);
  reg oscillator = 0, reference = 0;
  wire [7:0] leds_n;
  always #(1e6 / 24 / SPEED) oscillator = !oscillator;
  always #(2500 / SPEED) reference = !reference;
  assign lit = ~leds_n;
  nvbrick_ecp5 fpga(
    .oscillator(oscillator), .button_n(button_n), .leds_n(leds_n),
    .serdes__reference_p(reference), .serdes__reference_n(!reference),
    .serdes__rx_p(rx), .serdes__rx_n(~rx), .serdes__tx_p(tx), .serdes__tx_n()
  );
endmodule

module two_boards;
  localparam TX_READY = 1, RX_READY = 2, UP = 3, TRAFFIC = 4, CRC_ERROR = 5, MISBUILT = 6, WRONG = 7;
  localparam real MICROSECOND = 1e6;
  reg plugged = 1, noise = 0, b_button_n = 1, must_stay_locked = 0;
  reg [1:0] a_rx = 0, b_rx = 0;
  wire [1:0] a_tx, b_tx;
  wire [7:0] a_lit, b_lit;

  board #(1.00015) a(1'b1, a_rx, a_tx, a_lit);
  board #(0.99985) b(b_button_n, b_rx, b_tx, b_lit);
  always @(b_tx[0]) a_rx[1] <= #15_030 b_tx[0];
  always @(b_tx[1]) a_rx[0] <= #21_170 !b_tx[1];
  always @(a_tx[0], plugged, noise) b_rx[1] <= #15_030 plugged & (a_tx[0] ^ noise);
  always @(a_tx[1], plugged) b_rx[0] <= #16_410 plugged & a_tx[1];

  task expect(input holds, input [8*60-1:0] what);
    begin
      $display("%0s: %0s, after %0.0f us", holds === 1 ? "ok" : "FAILED", what, $realtime / MICROSECOND);
      if (holds !== 1) $finish;
    end
  endtask

  initial #(250 * MICROSECOND) expect(0, "the bench ends");
  always @(negedge a_lit[RX_READY]) if (must_stay_locked) expect(0, "the far receiver stays locked");
  always @(negedge b_lit[TX_READY]) if (must_stay_locked) expect(0, "the transmitter stays on");

  initial begin
    wait (a_lit[UP] && b_lit[UP]) expect(a_lit[RX_READY:TX_READY] == 3, "both links are up");
    wait (a_lit[TRAFFIC] && b_lit[TRAFFIC]);
    expect(!a_lit[WRONG:CRC_ERROR] && !b_lit[WRONG:CRC_ERROR], "frames arrive, with no error");

    noise = 1;
    #600 noise = 0;
    #(2 * MICROSECOND) expect(b_lit[CRC_ERROR] && b_lit[UP] && !a_lit[CRC_ERROR], "an error is caught");

    must_stay_locked = 1;
    plugged = 0;
    wait (!a_lit[UP]) expect(!b_lit[UP] && !b_lit[RX_READY], "a pulled cable takes both down");
    plugged = 1;
    wait (a_lit[UP] && b_lit[UP]);
    must_stay_locked = 0;
    wait (!a_lit[TRAFFIC] && !b_lit[TRAFFIC]);
    expect(!a_lit[WRONG:MISBUILT] && !b_lit[WRONG:MISBUILT], "frames go on, and none is missing");

    b_button_n = 0;
    #(MICROSECOND) b_button_n = 1;
    wait (!a_lit[UP]) wait (a_lit[UP] && b_lit[UP]);
    #(3 * MICROSECOND) expect(!a_lit[WRONG] && !b_lit[WRONG], "one board's reset harms no frame");

    force a.fpga.checker.expected = 0;
    #(MICROSECOND) expect(a_lit[WRONG] && !b_lit[WRONG], "the checker would notice a lost beat");
    $finish;
  end
endmodule
