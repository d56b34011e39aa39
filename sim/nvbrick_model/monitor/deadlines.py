"""The times that the monitor enforces."""

from dataclasses import asdict, dataclass, replace

from ..bits import FLIT_BITS
from ..pace import lag_of
from ..reach import CABLE_PER_REACH

SLACK_PER_FLIT = 8  # L7
# Slack uses up L5's bound and does not raise it, and the deaf time is a least time.
_WITHOUT_SLACK = ("cable", "deaf", "slack")


@dataclass(frozen=True)
class Deadlines:
    """In cycles at an end's own lanes, for a reach and a pace of 1.

    Those that begin with a rule are the specification's.
    """

    cable: int = 272
    """L5: the most that the slowest lane delays."""
    deaf: int = 1000
    """T4: the least time from a restart to a frame that is heard."""
    restart: int = 64
    """T4: the most time from a restart to its first frame."""
    phase: int = 96
    """T7, T8: from hearing a frame to showing its effect."""
    training_timeout: int = 600
    """T10."""
    link_timeout: int = 2200
    """T11."""
    first_run: int = 64
    """F7."""
    nak: int = 64
    """R7: from a loss of framing to the change of `nak`."""
    answer: int = 64
    """R7: from a change of `nak` to a mark."""
    retry: int = 1024
    """R8."""
    fresh: int = 320
    """R9."""
    find_lanes: int = 600
    """Undamaged frames for this long are surely heard by a LOCKED end, or T10 would restart it."""
    pipeline: int = 64
    """How late a restart may show on the lanes, and how many flits it may catch on their way."""
    echo: int = 64
    """I4: from knowing its partner until every tag idle has an echo."""
    first_echo: int = 128
    """I4: from being up and knowing its partner to the first echo."""
    stranger: int = 64
    """I6: from meeting a stranger to the restart."""
    settle: int = 64
    """R6: from an acknowledgement's arrival to the last time that its packet may begin."""
    refund: int = 256
    """V3: the free cycles from a flit's leaving its buffer until its credit is given back."""
    slack: int = 0
    """L7: how much the times above have of it. A higher pace takes some back."""

    def __post_init__(self) -> None:
        for name, cycles in asdict(self).items():
            if cycles < 0:
                raise ValueError(f"the deadline {name} must be 0 or more, not {cycles}")

    def with_slack(self, port_bits: int) -> "Deadlines":
        """For an end whose SerDes words have this many bits on all lanes together (L7)."""
        if port_bits < 1:
            raise ValueError(f"port_bits must be 1 or more, not {port_bits}")
        slack = SLACK_PER_FLIT * ((port_bits - 1) // FLIT_BITS)
        return replace(self.extended(slack), slack=self.slack + slack)

    def extended(self, slack: int) -> "Deadlines":
        """For an end whose words take this many cycles more to come and go."""
        times = asdict(self)
        return replace(self, **{n: times[n] + slack for n in times if n not in _WITHOUT_SLACK})

    def at_pace(self, pace: int) -> "Deadlines":
        """With L8's lag, and with slack only for the bits beyond this many flits (L7)."""
        lag, spared = lag_of(pace), min(self.slack, SLACK_PER_FLIT * (pace - 1))
        longer = self.extended(lag - spared)
        return replace(longer, fresh=longer.fresh - lag, slack=self.slack - spared)

    def at_reach(self, reach: int) -> "Deadlines":
        """With the times that L5, T4, T11 and R8 scale.

        Each step of reach adds the specification's time, so that slack is not multiplied.
        """
        steps = reach - 1
        return replace(
            self,
            cable=self.cable + steps * CABLE_PER_REACH,
            deaf=self.deaf + steps * Deadlines.deaf,
            link_timeout=self.link_timeout + steps * Deadlines.link_timeout,
            retry=self.retry + steps * Deadlines.retry,
        )
