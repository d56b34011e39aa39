"""An end's reach, and the cable that it covers (L5, T2, T12)."""

from .pace import lag_of
from .training import Message

REACHES = (1, 2, 4, 8)
"""By the value of a message's `reach`."""
CABLE_PER_REACH = 256
MAX_CABLE = CABLE_PER_REACH * REACHES[-1]
ROUND_TRIP_MARGIN = 256  # T12


def reach_of(message: Message) -> int:
    return REACHES[message.reach]


def least_reach(max_cable: int) -> int:
    """The least that covers a cable of this many cycles."""
    if not 1 <= max_cable <= MAX_CABLE:
        raise ValueError(f"max_cable must be from 1 to {MAX_CABLE} cycles, not {max_cable}")
    return next(reach for reach in REACHES if max_cable <= CABLE_PER_REACH * reach)


def longest_round_trip(max_cable: int, link_reach: int, *paces: int) -> int:
    """With any more, the cable between ends of these paces is too long (T12)."""
    cable = min(max_cable, CABLE_PER_REACH * link_reach)
    return 2 * cable + ROUND_TRIP_MARGIN + sum(map(lag_of, paces))
