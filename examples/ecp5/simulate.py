"""Runs two boards on Icarus, with behavioural SerDes: python -m examples.ecp5.simulate FOLDER"""

import re
import sys
from pathlib import Path

from nvbrick_tools.eda.toolchain import ICARUS, find
from nvbrick_tools.errors import ToolError

from .bitstream import TOP, board_verilog
from .transceiver import BUS_PLACES, LANES

SETTLING_CYCLES = 16
SOURCES = [Path(__file__).with_name(name) for name in ("models.v", "two_boards.v")]

_DUAL = """
  wire [63:0] bit_time;
  serdes_pll #(D_REFCK_MODE == "0b100" ? 25 : 16) pll(
    D_REFCLKI, D_FFC_MACRO_RST | D_FFC_DUAL_RST | D_FFC_TRST, D_FFS_PLOL, bit_time);
"""
_LANE = """
  initial if (@WA_BYPASS != "0b1" || @ENABLE_CG_ALIGN != "0b0") $display("FAILED: words slip");
  assign @HDOUTN = !@HDOUTP;
  serdes_transmitter @transmitter(
    bit_time, D_FFS_PLOL, @FFC_LANE_TX_RST, @FF_TXI_CLK, {{{tx}}}, @FF_TX_PCLK, @HDOUTP);
  serdes_receiver @receiver(
    bit_time, @FFC_RRST, @FFC_LANE_RX_RST, @HDINP, @FF_RXI_CLK,
    @FF_RX_PCLK, @FFS_RLOS, @FFS_RLOL, {{{rx}}});
"""
_OUTPUT = re.compile(r"HDOUT|FFS_|PCLK|FF_RX_D")


def dual_model(design: str) -> str:
    """The module DCUA, around the lanes of models.v. It has whatever names the design gives it."""
    (settings, connections), *_ = re.findall(r"(?s)DCUA #\((.*?)\) dual \((.*?)\);", design)
    parameters = ", ".join(f'{name} = ""' for name in re.findall(r"\.(\w+)\(", settings))
    ports = ", ".join(
        f"{'output' if _OUTPUT.search(name) else 'input'} {name}"
        for name in re.findall(r"\.(\w+)\(", connections)
    )
    tx, rx = (", ".join(f"@FF_{way}_D_{n}" for n in BUS_PLACES[::-1]) for way in ("TX", "RX"))
    lanes = (_LANE.format(tx=tx, rx=rx).replace("@", f"CH{lane}_") for lane in range(LANES))
    return f"module DCUA #(parameter {parameters}) ({ports});{_DUAL}{''.join(lanes)}endmodule\n"


def simulate(folder: Path) -> list[str]:
    """What the bench saw, a line for each step."""
    folder.mkdir(parents=True, exist_ok=True)
    design = board_verilog(SETTLING_CYCLES)
    models = (source.read_text() for source in SOURCES)
    (folder / f"{TOP}_bench.v").write_text("\n".join([*models, design, dual_model(design)]))
    icarus = find(ICARUS)
    icarus.run(["iverilog", "-s", "two_boards", "-o", "bench.vvp", f"{TOP}_bench.v"], folder)
    steps = re.findall(r"(?m)^(?:ok|FAILED).*", icarus.run(["vvp", "-n", "bench.vvp"], folder))
    if not steps or any(step.startswith("FAILED") for step in steps):
        raise ToolError("; ".join(steps[-2:]) or "the bench did nothing")
    return steps


if __name__ == "__main__":
    try:
        print(*simulate(Path(sys.argv[1])), sep="\n")
    except (ToolError, OSError) as error:
        sys.exit(f"simulate: error: {error}")
