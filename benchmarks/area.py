"""Area and clock rate, from the open ECP5 flow."""

from typing import Any

from .command import nvbrick
from .pages import Row, table

COLUMNS = "LUTs", "Flip-flops", "Block RAMs", "MHz", "By seed"
BOARD = "--lanes 4 --rx-clock --frames --registers"
GEARED = ("--lanes 2 --lane-bits 20 --frames", "--lanes 4 --lane-bits 32 --frames")

# By their seeds and bits a clock.
WIDE = {
    "--lane-bits 32 --frames": (3, 256),
    "--lanes 4 --lane-bits 128 --rx-clock --frames": (1, 512),
}
RIFLS_LIKE = "--rx-clock --frames"
# The LUTs that each cell of `synth_xilinx` takes.
XILINX_LUTS = {f"LUT{inputs}": 1 for inputs in range(1, 7)}
XILINX_LUTS |= {"SRL16E": 1, "SRLC32E": 1, "RAM32M": 4, "RAM64M": 4}


def _figures(found: dict[str, Any]) -> Row:
    by_seed = ", ".join(map(str, found.get("mhz_by_seed", ())))
    area = found["luts"], found["flip_flops"], found["block_rams"]
    return *area, found.get("mhz", "not placed"), by_seed


def synthesis() -> str:
    builds = (
        ("default", nvbrick("synth").found),
        ("default", nvbrick("synth", "--device", "85k").found),
        (f"`{BOARD}`", nvbrick("synth", *BOARD.split()).found),
    )
    rows = [(name, found["device"].partition(",")[0], *_figures(found)) for name, found in builds]
    return table(("Build", "Device", *COLUMNS), rows)


def wide_area() -> str:
    rows = []
    for options, (seeds, bits) in WIDE.items():
        found = nvbrick("synth", *options.split(), "--seeds", seeds).found
        rows.append((f"`{options}`", *_figures(found), f"{found['mhz'] * bits / 1000:.1f}"))
    return table(("Build", *COLUMNS, "Gb/s"), rows)


def xilinx() -> str:
    def row(options: str, bits: int) -> Row:
        cells = nvbrick("synth", *options.split(), "--seeds", 0, "--xilinx").found["xilinx_cells"]
        luts = sum(cells.get(kind, 0) * each for kind, each in XILINX_LUTS.items())
        flip_flops = sum(count for kind, count in cells.items() if kind.startswith("FD"))
        rams = cells.get("RAMB36E1", 0) + cells.get("RAMB18E1", 0) / 2
        return f"`{options}`" if options else "default", bits, luts, flip_flops, f"{rams:g}"

    builds = {"": 128, RIFLS_LIKE: 128} | {options: bits for options, (_, bits) in WIDE.items()}
    heading = "Build", "Bits a clock", "LUTs", "Flip-flops", "RAMB36"
    return table(heading, [row(*build) for build in builds.items()])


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
