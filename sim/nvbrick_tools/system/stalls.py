"""What bit errors cost a machine.

A wire is one direction of a link. An error stalls its wire until the damaged packet has been
replayed, and through credits a stall holds up other wires too.
"""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from math import sqrt

import numpy as np

from nvbrick import LinkConfig
from nvbrick.transaction.port.channels import RESERVED_FLITS
from nvbrick.transaction.port.credits import THRESHOLD

from ..soak.formula import answer_cycles
from ..topology.generations import FLIT_BITS
from .plan import BLOCK_BYTES, PACKET_BYTES, PACKET_FLITS

CREDITS = LinkConfig().buffer_depth - RESERVED_FLITS - THRESHOLD
# The flits that a copy engine has given to one link and cannot move to another, beyond what the
# link's credits cover: two blocks wait at the channel, and a third is being read.
QUEUED_FLITS = 3 * BLOCK_BYTES // PACKET_BYTES * PACKET_FLITS


@dataclass(frozen=True)
class Stalls:
    ber: float
    cable_cycles: int
    hop_cycles: int
    """For a packet to cross a link, and its credits to come back."""
    hops: int
    """Of the longest path."""

    @property
    def per_flit(self) -> float:
        """The stalls for each flit that is delivered."""
        return (1 / self._intact(PACKET_FLITS) - 1) / PACKET_FLITS

    @property
    def unheard(self) -> float:
        """The share of requests for a replay that meet an error the other way, and are repeated."""
        return 1 - self._intact(self._answer(1))

    @property
    def framed(self) -> float:
        """The share of time in which a receiver is not waiting for a replay."""
        return 1 / (1 + self.per_flit * self._answer(1) * (1 + self.unheard))

    def slowdown(self, reverse: float) -> float:
        """A wire's cycles for each flit, if the other direction carries `reverse` times as many.

        Credits tie a wire to the others of its path, and to the other direction, where credits
        queue behind the data. A wire can get ahead of one that it is tied to only by the spare
        credits; after that, a stall on one stops both. The gap between them is a bounded random
        walk.
        """
        reverse = min(reverse, 1)
        answer = self._answer(reverse)
        # A lost request for a replay stalls both directions at once, which opens no gap between
        # them.
        shared = answer**2 / (self._spare_credits + answer) * (1 - self.unheard)
        tied = (1 - reverse) * _crowding(self.hops) + reverse * _crowding(2 * self.hops)
        return 1 + self.per_flit * (answer * (1 + self.unheard) + shared * tied)

    def last_link(self, flits: float, links: int, reverse: float) -> float:
        """What errors add to the latency of the last of parallel `links`, with `flits` each.

        A copy engine gives a slow link fewer blocks, so only stalls during a link's last few blocks
        make it late. Those blocks and their response can meet a stall on every hop.
        """
        crossing = self.hops * self.hop_cycles
        exposed = self.hops * min(flits, self._lead) + crossing
        spread = _lateness([(0, self._variance(reverse) * exposed)] * links)
        return crossing * (self.slowdown(reverse) - 1) + spread

    def last_stream(self, streams: Iterable[tuple[float, int]], fan: int, reverse: float) -> float:
        """How much later the last stream ends than the longest does on average.

        A stream is the flits of each of its links, and their number. A copy engine feeds `fan`
        streams in turn, so in a long run they wait for each other again and again.
        """
        variance, slowdown = self._variance(reverse), self.slowdown(reverse)
        times = [(flits * slowdown, variance * flits / links) for flits, links in streams]
        waits = max(times, default=(0, 0))[1] * _crowding(fan) / (2 * self._lead)
        return max(_lateness(times), waits)

    @property
    def _spare_credits(self) -> int:
        return CREDITS - self.hop_cycles

    @property
    def _lead(self) -> int:
        """The flits by which one link of a copy engine can fall behind the others."""
        return QUEUED_FLITS + self._spare_credits

    def _intact(self, flits: float) -> float:
        return float((1 - self.ber) ** (FLIT_BITS * flits))

    def _answer(self, reverse: float) -> float:
        """The cycles that one error costs.

        The request for a replay waits for half a packet only if the other direction is busy.
        """
        return answer_cycles(PACKET_FLITS, self.cable_cycles) - (1 - reverse) * PACKET_FLITS / 2

    def _variance(self, reverse: float) -> float:
        """The variance of a wire's time, for each flit. Errors are a Poisson process."""
        return (self.slowdown(reverse) - 1) ** 2 / self.per_flit if self.per_flit else 0


def _crowding(walkers: int) -> float:
    """The time that so many tied wires lose waiting for each other, where two lose 1."""
    return sum(1 / n for n in range(1, walkers))


def _lateness(times: Iterable[tuple[float, float]]) -> float:
    """How far the latest of some times is expected to lie beyond the greatest of their means.

    Each time is normally distributed, and given as its mean and variance.
    """
    counts = Counter(time for time in times if time[1])
    if counts.total() < 2:
        return 0
    from scipy.special import log_ndtr  # slow to import

    means, variances = np.array(list(counts)).T
    reach = 6 * sqrt(variances.max())
    moments, step = np.linspace(-reach, reach, 241, retstep=True)
    scores = (moments[:, None] + means.max() - means) / np.sqrt(variances)
    all_ended = np.exp(log_ndtr(scores) @ np.array(list(counts.values())))
    return max(0, float(reach + step / 2 - step * all_ended.sum()))
