// Behavioural stand-ins for the ECP5's clock and SerDes blocks, a bit at a time. They are written
// from what the design needs of those blocks, and are no substitute for Lattice's own models.
`timescale 1ps / 1fs

module EHXPLLL #(
  parameter CLKI_DIV = 1, CLKFB_DIV = 1, CLKOP_DIV = 1, CLKOP_CPHASE = 0,
  parameter CLKOP_ENABLE = "", FEEDBK_PATH = ""
) (input CLKI, CLKFB, RST, output reg CLKOP = 0, LOCK = 0);
  real first, period;
  initial begin
    @(posedge CLKI) first = $realtime;
    @(posedge CLKI) period = ($realtime - first) * CLKI_DIV / CLKFB_DIV;
    LOCK <= #(10 * period) 1;
    forever #(period / 2) CLKOP = !CLKOP;
  end
endmodule

module EXTREFB #(parameter REFCK_PWDNB = "", REFCK_RTERM = "") (input REFCLKP, REFCLKN, output REFCLKO);
  assign REFCLKO = REFCLKP;
endmodule

// The transmit PLL, which locks some time after its reset.
module serdes_pll #(parameter MULTIPLIER = 25) (
  input reference, reset, output reg unlocked = 1, output reg [63:0] bit_time = 0
);
  real last = 0;
  integer settled = 0;
  always @(posedge reference) begin
    if (last > 0) bit_time = $realtobits(($realtime - last) / MULTIPLIER);
    last = $realtime;
    settled = reset !== 0 ? 0 : settled + 1;
    unlocked = settled < 50;
  end
endmodule

module serdes_transmitter (
  input [63:0] bit_time, input unlocked, reset, word_clock_in, input [19:0] word,
  output reg word_clock = 0, pad = 0
);
  reg [19:0] taken = 0, leaving;
  integer place;
  real period;
  always @(posedge word_clock_in) taken <= reset ? 0 : word;
  always begin
    wait (!unlocked) period = $bitstoreal(bit_time);
    leaving = taken;
    for (place = 0; place < 20; place = place + 1) begin
      pad = leaving[place];
      if (place % 10 == 5) word_clock = !word_clock;
      #(period);
    end
  end
endmodule

// Its clock stands during `cdr_reset`, and runs fast until it has locked. A long run of equal bits
// costs it the lock, and words begin at whichever bit the last `reset` left them.
module serdes_receiver (
  input [63:0] bit_time, input cdr_reset, reset, pad, word_clock_in,
  output reg word_clock = 0, no_signal = 1, unlocked = 1, output reg [19:0] word = 0
);
  localparam LONGEST_RUN = 100, SILENCE = 1000, EDGES_TO_LOCK = 1500;
  real period, last_edge = 0, due = 0;
  integer edges = 0, written = 0, read = 0;
  reg [127:0] recent = 0;

  always @(pad) begin
    last_edge = $realtime;
    no_signal = 0;
    edges = edges + 1;
    if (!unlocked) due = $realtime + period / 2;
  end

  initial begin
    wait (bit_time != 0) period = $bitstoreal(bit_time);
    due = $realtime;
    forever begin
      while ($realtime < due - 0.01) #(due - $realtime);
      due = due + (unlocked ? 0.93 * period : period);
      recent = {pad === 1, recent[127:1]};
      written = written + 1;
      if (written % 10 == 0) begin
        if (!cdr_reset) word_clock = !word_clock;
        if (cdr_reset || $realtime - last_edge > LONGEST_RUN * period) edges = 0;
        no_signal = $realtime - last_edge > SILENCE * period;
        unlocked = edges < EDGES_TO_LOCK;
      end
    end
  end

  always @(posedge word_clock_in) begin
    if (reset || written - read < 20 || written - read > 128) read = written - 50 - {$random} % 20;
    word <= recent >> 128 - (written - read);
    read = read + 20;
  end
endmodule
