"""What the transaction monitor counts."""

from collections import Counter
from dataclasses import dataclass, field

from ..codec import Decoded
from ..fields import NO_CREDITS, Credits, Kind


@dataclass
class TransactionStatistics:
    """What one end sent, in all epochs. Replays do not count."""

    packets: Counter[Kind] = field(default_factory=Counter)
    ae_flits: int = 0
    be_flits: int = 0
    data_flits: int = 0
    busy: int = 0
    """CREDITs with that bit (X11)."""
    credits_given: Credits = NO_CREDITS
    credits_spent: Credits = NO_CREDITS
    allowance: Credits = NO_CREDITS
    """Now (V2)."""
    most_outstanding: int = 0
    """Tags in use at once."""
    broken_requests: int = 0
    """With `chained` set and no chain open, which is lawful after a reset on any hop (X4)."""
    unfinished_chains: int = 0
    """Those that a new chain of the same `source` cut short, which is lawful likewise."""

    def count(self, sent: Decoded) -> None:
        self.packets[sent.kind] += 1
        self.ae_flits += sent.ae
        self.be_flits += sent.be
        self.busy += sent.busy
        self.data_flits += len(sent.message.data) if sent.message else 0
        self.credits_given = self.credits_given.plus(sent.credits)
        self.credits_spent = self.credits_spent.plus(sent.cost)
