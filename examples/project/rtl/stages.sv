// Registers between the link and a SerDes that is far away on the chip.
module stages #(parameter COUNT = 1) (
  input  logic         clk,
  input  logic [127:0] word,
  output logic [127:0] delayed
);
  logic [128*COUNT-1:0] words;

  always_ff @(posedge clk) words <= (128*COUNT)'({words, word});
  assign delayed = words[128*COUNT-1 -: 128];
endmodule
