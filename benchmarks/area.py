"""Area and clock rate, from the open ECP5 flow."""

from textwrap import fill
from typing import Any

from .command import nvbrick
from .pages import Row, table

COLUMNS = "LUTs", "Flip-flops", "Block RAMs", "MHz", "By seed"
BOARD = "--lanes 4 --rx-clock --frames --registers"
GEARED = ("--lanes 2 --lane-bits 20 --frames", "--lanes 4 --lane-bits 32 --frames")


def _figures(found: dict[str, Any]) -> Row:
    by_seed = ", ".join(map(str, found.get("mhz_by_seed", ())))
    area = found["luts"], found["flip_flops"], found["block_rams"]
    return *area, found.get("mhz", "not placed"), by_seed


def synthesis() -> str:
    default = nvbrick("synth", "--xilinx").found
    builds = (
        ("default", default),
        ("default", nvbrick("synth", "--device", "85k").found),
        (f"`{BOARD}`", nvbrick("synth", *BOARD.split()).found),
    )
    rows = [(name, found["device"].partition(",")[0], *_figures(found)) for name, found in builds]
    cells = ", ".join(f"{count:,} {kind}" for kind, count in default["xilinx_cells"].items())
    xilinx = fill(f"For the default on a 7-series part, `synth_xilinx` gives {cells}.", 100)
    return f"{table(('Build', 'Device', *COLUMNS), rows)}\n\n{xilinx}"


def gearing() -> str:
    rows = []
    for options in GEARED:
        found = nvbrick("synth", "--tx-clock", *options.split()).found
        clocks = (found["mhz_by_clock"][clock] for clock in ("clk", "tx_clk", "rx_clk"))
        area = found["luts"], found["flip_flops"], found["block_rams"]
        rows.append((f"`{options}`", *area, *clocks))
    return table(("`--tx-clock`", *COLUMNS[:3], "`clk`", "`tx_clk`", "`rx_clk`"), rows)


def endpoint_area() -> str:
    def figures(links: int, seeds: int) -> Row:
        options = "--window", "all", "--links", links, "--seeds", seeds
        return f"`--links {links}`", *_figures(
            nvbrick("synth", "--top", "endpoint", *options).found
        )

    return table(("`--top endpoint --window all`", *COLUMNS), [figures(1, 3), figures(4, 0)])
