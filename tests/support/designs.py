"""The configurations that tests share, and their Verilog and batch-engine builds.

Each configuration costs an export and a build, which take longer than most tests. Use one of these
where you can, or add an option to one.
"""

from dataclasses import fields, is_dataclass
from functools import cache

import pytest

from nvbrick import EndpointConfig, LinkConfig, NodeConfig, SwitchConfig
from nvbrick.verilog import endpoint_verilog, link_verilog, node_verilog, switch_verilog
from nvbrick_tools.batch import Library
from nvbrick_tools.eda.exports import exported

LINK = LinkConfig()
BOARD = LinkConfig(lanes=4, rx_clock=True)
SMALL = LinkConfig(lanes=4, buffer_depth=64, watchdog=100_000)
FEWER_LANES = [SMALL, *(pytest.param(LinkConfig(n), marks=pytest.mark.long) for n in (2, 1))]
FRAMES = LinkConfig(frames=True)
# The default but for a watchdog that a simulation can wait for.
GRADED = LinkConfig(watchdog=1 << 18)
FAR = LinkConfig(max_cable=1024)
# The SerDes words of an ECP5 and of an Artix-7's GTP, and a narrow stream on another of the GTP's.
ECP5 = LinkConfig(lanes=2, lane_bits=20, tx_clock=True)
GTP = LinkConfig(lanes=4, lane_bits=32, tx_clock=True, frames=True, registers=True)
NARROW = LinkConfig(lanes=4, lane_bits=40, tx_clock=True, data_width=32)
# Two flits a clock as in openHMC, four as a QSFP28 port needs, and four behind a gearbox.
WIDE = LinkConfig(lane_bits=32)
QSFP = LinkConfig(lanes=4, lane_bits=128, rx_clock=True)
WIDE_GEARED = LinkConfig(lanes=2, lane_bits=80, tx_clock=True, data_width=512, registers=True)
WIDE_FAR = LinkConfig(lane_bits=64, registers=True, max_cable=512)
# Every lane count, with frames of 1 to 16 words.
ALL_WIDE = [
    WIDE,
    QSFP,
    *(
        pytest.param(config, marks=pytest.mark.long)
        for config in (
            WIDE_GEARED,
            WIDE_FAR,
            LinkConfig(lanes=2, lane_bits=128, buffer_depth=128, rx_clock=True),
            LinkConfig(lanes=1, tx_clock=True, data_width=512, buffer_depth=256),
        )
    ),
]
# Every word width, and every ratio of a ring's entry to a flit.
GEARED = [
    ECP5,
    GTP,
    *(
        pytest.param(LinkConfig(lanes, lane_bits=bits, tx_clock=True), marks=pytest.mark.long)
        for lanes, widths in {1: (8, 10), 2: (16, 40), 4: (20, 64, 80), 8: (80, 128)}.items()
        for bits in widths
    ),
]
# The shortest there is, for the tests that wait for it.
TIMEOUT = 4096
ENDPOINT = EndpointConfig(window="all")
GANG = EndpointConfig(links=3, timeout=4096, window="all")
SWITCH = SwitchConfig()

EXPORTS = {
    LinkConfig: link_verilog,
    EndpointConfig: endpoint_verilog,
    SwitchConfig: switch_verilog,
    NodeConfig: node_verilog,
}


def module_of(config):
    """As `nvbrick verilog --top` names it."""
    return type(config).__name__.removesuffix("Config").lower()


def top_of(config):
    return f"nvbrick_{module_of(config)}"


def options_of(config):
    """The fields that differ from their defaults. A window of "all" counts as no option."""
    names = [field.name for field in fields(config)]
    plain = type(config)(**{"window": "all"} if "window" in names else {})
    if "lanes" in names:
        # What only follows from these is no option of its own.
        followed = LinkConfig(config.lanes, max_cable=config.max_cable)
        names = [
            name
            for name in names
            if name in ("lanes", "max_cable") or getattr(config, name) != getattr(followed, name)
        ]
    return {n: getattr(config, n) for n in names if getattr(config, n) != getattr(plain, n)}


def label(config):
    """For a test's id, such as "endpoint-links_3-timeout_4096"."""
    words = [module_of(config)]
    for name, value in options_of(config).items():
        if is_dataclass(value):
            words.append(label(value))
        elif isinstance(value, bool | range):
            words.append(name if value else f"no_{name}")
        else:
            words.append(f"{name}_{value}")
    return "-".join(words)


@cache
def verilog_of(config):
    """The text that users get."""
    return exported(EXPORTS[type(config)], config)


@cache
def library_of(config):
    """That text, built for the batch engine."""
    return Library(verilog_of(config), top_of(config))
