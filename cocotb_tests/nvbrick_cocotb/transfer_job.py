"""What `nvbrick send` and its bench tell each other, through files in the bench's folder."""

from dataclasses import dataclass

JOB, INPUT, OUTPUT, REPORT = "job.json", "input", "output", "report.json"
TOP, TOP_FILE = "nvbrick_pair", "transfer.v"


@dataclass(frozen=True)
class TransferJob:
    seed: int
    lanes: int
    ber: float
    reverse: bool
    invert: int
    skew: int
    delay: int
    patience: int
    """Cycles to wait for a packet, for each unit of `reach`."""
    reach: int
    pace: int
    clk_ratio: float
    in_blocks: bool
    """The top level is that of `TOP_FILE`. Otherwise it has each link's ports, after a_ or b_."""


@dataclass(frozen=True)
class Report:
    """Errors and recovery add up both directions. The lanes are as link b found them."""

    training_cycles: int
    lane_reversed: bool
    lane_polarity: int
    bit_errors: int
    crc_errors: int
    replays: int
    recoveries: int
    packets: int
    cycles: int
    """From the end of training to the last packet's arrival."""
    efficiency: float
    """The file's bits, over what the lanes could carry in `cycles`."""
