"""Telling a logic analyser's capture from a simulation whose clock was not found."""

from collections import Counter
from contextlib import suppress

from ..errors import ToolError
from .dump import Damaged, Dump, Moment
from .links import Link, how_to_name

# The depth of Vivado's largest ILA. Every sample of a pause takes time to decode.
LONGEST_PAUSE = 1 << 17


def require_capture(dump: Dump, link: Link) -> None:
    """A link's words change in most cycles, so in a capture they are mostly one tick apart."""
    steps: Counter[int] = Counter()
    changed_at: int | None = None
    last = longest = 0

    def step(now: Moment) -> None:
        nonlocal changed_at, last, longest
        if changed_at is not None:
            longest = max(longest, now.time - last)
        last = now.time
        if link.phy_tx.key in now.changes:
            if changed_at is not None:
                steps[min(now.time - changed_at, 2)] += 1
            changed_at = now.time

    # Decoding will meet the damage too, and tell of it.
    with suppress(Damaged):
        dump.play(link.signals, step)
    if steps[1] <= steps[2] or longest > LONGEST_PAUSE:
        raise ToolError(
            f"{link.name} has no clk, and is no capture of one sample a tick;"
            f" dump its clock, or {how_to_name('clk', dump.signals)}"
        )
