"""The limits, defaults and names that the arguments and their help show.

These are copies, because their owners take up to half a second to import. A test holds each to its
owner.
"""

LANE_COUNTS = (8, 4, 2, 1)
DEFAULT_LANES = 8
MIN_DEPTH, DEFAULT_DEPTH, MAX_DEPTH = 64, 512, 4096
DEFAULT_MAX_SKEW = 224
LANE_BITS = (8, 10, 16, 20, 32, 40, 64, 80, 128)
DATA_WIDTHS = (32, 64, 128, 256, 512)
DEFAULT_CABLE, MAX_CABLE = 256, 2048
DEFAULT_WATCHDOG = 1 << 25
DEFAULT_CLK_RATIO = 1.13
CONSTRAINT_FORMATS = ("xdc", "sdc")
MAX_LINKS, MAX_SWITCH_PORTS, MAX_CLIENTS = 18, 72, 3
DEFAULT_TIMEOUT, SWITCH_TIMEOUT = 1_000_000, 50_000
TOPS = ("link", "endpoint", "switch", "node")
REGISTER_FORMATS = ("c", "markdown")
DEVICES = ("um5g-85k", "85k")

SIMULATORS = ("icarus", "verilator")
KINDS = ("link", "frames", "endpoint", "native", "switch", "node")
WAVE_PORTS = ("phy_tx", "phy_rx", "clk", "rx_clk", "tx_clk", "rst")
MIXED = 0

GENERATIONS = (1, 2, 3, 4, 5)
WORKLOADS = ("copy", "all-reduce", "all-to-all", "atomics")
DEFAULT_OPERATIONS = 64
ENGINES = ("rtl", "estimate")
