"""What `nvbrick check` and the suite tell each other, through files in the simulator's folder."""

from dataclasses import dataclass, field

JOB_VARIABLE = "NVBRICK_JOB"
"""Names the file of the `Job`. A user's own Makefile needs none."""
NOTES, PULSE = "notes.json", "pulse"
"""`PULSE` holds the current cycle, so that it is known even if the simulator dies."""


@dataclass(frozen=True)
class Job:
    patience: int = 8000
    """Cycles to wait for anything that the protocol gives no deadline."""
    timeout: int = 0
    """Seconds that the simulator may spend on one cycle."""
    ties: dict[str, int] = field(default_factory=dict)
    """Values for further inputs of the top level."""


@dataclass
class Notes:
    """What cocotb's results file does not hold."""

    skipped: str | None = None
    trial: tuple[str, str] | None = None
    """The rule that the case was probing when it ended, and what that rule expected."""
    cause: str | None = None
    """Why a cable failed the case."""
    events: list[str] = field(default_factory=list)
