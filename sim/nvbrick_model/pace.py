"""An end's pace, and what follows from it (L8, T2, F6)."""

from .training import Message

PACES = (1, 2, 4)
"""By the value of a message's `pace`."""
LAG_PER_FLIT = 64  # L8


def pace_of(message: Message) -> int:
    return PACES[min(message.pace, len(PACES) - 1)]


def check_pace(pace: int) -> None:
    if pace not in PACES:
        raise ValueError(f"pace must be 1, 2 or 4, not {pace}")


def lag_of(pace: int) -> int:
    """In cycles."""
    check_pace(pace)
    return LAG_PER_FLIT * (pace - 1)


def spare_flits(pace: int) -> int:
    """How many idles or marks in a row F6 owes an end of this pace."""
    return 2 * pace - 1
