from nvbrick.verilog import Verilog

from .planting import is_equivalent, plant

# Nothing reaches `q` through `b`, though no rewriting of Yosys's sees that.
DESIGN = """
module top(input clk, input a, input b, output reg q = 0);
  reg one = 0, twin = 1;
  always @(posedge clk) begin one <= a; twin <= ~a; q <= one ^ (one & twin & b); end
endmodule
"""


def test_only_a_fault_that_cannot_show_is_called_equivalent():
    folder, mutants = plant(Verilog(DESIGN, "top", (), {}), 60, 1)
    equivalent = {mutant for mutant in mutants if is_equivalent(mutant, folder)}
    for visible in ("-port CLK ", "-wire q "):
        faults = {mutant for mutant in mutants if visible in mutant.command}
        assert faults and not faults & equivalent
    assert any("-wire b " in mutant.command for mutant in equivalent)
