"""The ways through a machine. Only switches forward, and only along shortest paths."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..errors import ToolError
from .devices import Device, Link
from .forwarding import NONE, Forwarding, Indices, Wires
from .machine import Topology


@dataclass(frozen=True)
class Hop:
    """One direction of one link."""

    link: Link
    source: Device

    @property
    def source_port(self) -> int:
        return self.link.port(self.source)

    @property
    def target(self) -> Device:
        return self.link.other(self.source)

    @property
    def target_port(self) -> int:
        return self.link.port(self.target)

    @property
    def reverse(self) -> "Hop":
        return Hop(self.link, self.target)


Path = tuple[Hop, ...]
Amounts = Mapping[tuple[Device, Device], float]
"""By source and destination."""


class Routes:
    """Works out the ways to each destination when they are first asked for."""

    def __init__(self, topology: Topology, failed: Collection[int] = ()) -> None:
        self.topology = topology
        self.failed = frozenset(topology.link(number).number for number in failed)
        self._wires = Wires(topology, self.failed)
        self._forwardings: dict[Device, Forwarding] = {}
        self._refuse_deadlock()

    def table(self, switch: Device) -> dict[tuple[int, Device], int]:
        """The egress port for each ingress port and destination. No entry turns a packet back."""
        wires = self._wires
        ingresses = np.flatnonzero(wires.target == wires.places[switch])
        return {
            (int(wires.port[ingress ^ 1]), dst): int(wires.port[egress])
            for dst in self.topology.nodes
            for ingress, egress in zip(ingresses, self._to(dst).onward[ingresses], strict=True)
            if egress != NONE
        }

    def paths(self, src: Device, dst: Device) -> list[Path]:
        """Those that follow the tables and share no link, shortest first and then by port."""
        forwarding = self._to(dst)
        starts = forwarding.starts[self._wires.source[forwarding.starts] == self._wires.places[src]]
        paths: list[list[Hop]] = [[] for _ in starts]
        for which, hops in forwarding.walk(starts):
            for path, hop in zip(which.tolist(), hops.tolist(), strict=True):
                paths[path].append(self._hop(hop))
        return list(map(tuple, paths))

    def count(self, src: Device, dst: Device) -> int:
        """How many `paths` there are, without the cost of making them."""
        return int(self._to(dst).path_counts[self._wires.places[src]])

    def longest(self, src: Device, dst: Device) -> int:
        """The hops of the longest of the `paths`, or 0."""
        return int(self._to(dst).longest_paths[self._wires.places[src]])

    def spread(self, amounts: Amounts) -> dict[Hop, float]:
        """What each hop carries, if each pair's amount is shared evenly among its `paths`."""
        (loads,) = self.loads([amounts]).tolist()
        return {self._hop(hop): load for hop, load in enumerate(loads) if load}

    def loads(self, patterns: Sequence[Amounts]) -> NDArray[np.float64]:
        """As `spread`, with a row for each pattern and a column for each hop.

        No pair may be in two patterns.
        """
        wires = self._wires
        shares: dict[Device, NDArray[np.float64]] = defaultdict(lambda: np.zeros(wires.nodes))
        rows: dict[Device, Indices] = defaultdict(lambda: np.zeros(wires.nodes, np.intp))
        for row, amounts in enumerate(patterns):
            for (src, dst), amount in amounts.items():
                shares[dst][wires.places[src]] = amount / (self.count(src, dst) or 1)
                rows[dst][wires.places[src]] = row
        loads = np.zeros((len(patterns), len(wires.source)))
        for dst, share in shares.items():
            forwarding = self._to(dst)
            starts = forwarding.starts[share[wires.source[forwarding.starts]] > 0]
            for which, hops in forwarding.walk(starts):
                sources = wires.source[starts[which]]
                # Paths from two sources may share a hop, so the same index can occur twice.
                np.add.at(loads.ravel(), rows[dst][sources] * loads.shape[1] + hops, share[sources])
        return loads

    def _to(self, dst: Device) -> Forwarding:
        if dst not in self._forwardings:
            self._forwardings[dst] = Forwarding(self._wires, self._wires.places[dst])
        return self._forwardings[dst]

    def _hop(self, number: int) -> Hop:
        link = self.topology.links[number // 2]
        return Hop(link, link.b if number % 2 else link.a)

    def _refuse_deadlock(self) -> None:
        """Dally and Seitz: routes are safe if no cycle of channels waits, each for the next."""
        # Nodes do not forward, so only links between switches can be in such a cycle.
        if not any(a.kind == b.kind == "switch" for a, b in self.topology.bundles):
            return
        # Slow to import.
        from scipy.sparse import csr_array
        from scipy.sparse.csgraph import connected_components

        waiting, awaited = np.hstack([self._turns_taken(dst) for dst in self.topology.nodes])
        hops = len(self._wires.source)
        waits = csr_array((np.ones(len(waiting)), (waiting, awaited)), shape=(hops, hops))
        _, groups = connected_components(waits, connection="strong")
        if not (circular := groups[waiting] == groups[awaited]).any():
            return
        following = dict(zip(waiting[circular].tolist(), awaited[circular].tolist(), strict=True))
        walked: dict[int, Hop] = {}
        hop = min(following)
        while hop not in walked:
            walked[hop], hop = self._hop(hop), following[hop]
        cycle = list(walked.values())[list(walked).index(hop) :]
        stops = " > ".join(str(hop.source) for hop in [*cycle, cycle[0]])
        numbers = ", ".join(str(hop.link.number) for hop in cycle)
        raise ToolError(
            f"the routes of {self.topology.name} could deadlock: packets can wait for each other "
            f"around {stops} (links {numbers})"
        )

    def _turns_taken(self, dst: Device) -> Indices:
        """Each hop that packets for `dst` take, above the hop that follows it.

        A table also has turns that no packet takes. Those cannot deadlock, and are left out.
        """
        forwarding = self._to(dst)
        taken = np.zeros(len(forwarding.onward), bool)
        for _, hops in forwarding.walk(forwarding.entries):
            taken[hops] = True
        hops = np.flatnonzero(taken & (forwarding.onward != NONE))
        return np.array([hops, forwarding.onward[hops]])
