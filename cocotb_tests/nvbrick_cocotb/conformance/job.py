"""What `nvbrick check` and its bench tell each other, through files in the bench's folder."""

from dataclasses import dataclass

JOB, FINDING, PULSE = "job.json", "finding.json", "pulse"
"""`PULSE` holds the current cycle, so that it is known even if the simulator dies."""

RESET_CYCLES = 16


@dataclass(frozen=True)
class CaseJob:
    case: str
    seed: int
    lanes: int
    max_skew: int
    patience: int
    """Cycles to wait for anything that the protocol gives no deadline."""
    timeout: int
    """Seconds that the simulator may spend on one cycle."""


@dataclass(frozen=True)
class Finding:
    rule: str
    cycle: int
    """From the end of the first reset."""
    message: str

    def __str__(self) -> str:
        return f"cycle {self.cycle}: {self.rule}: {self.message}"
