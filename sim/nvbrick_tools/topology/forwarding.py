"""What every switch does with packets for one destination, as arrays.

The largest machines have millions of such choices, which are too many to make one at a time.
A device is its place in `Topology.devices`. A hop is twice its link's number, plus 1 from `b`.
"""

from collections.abc import Collection, Iterator
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from .machine import Topology

Indices = NDArray[np.intp]
NONE = -1


class Wires:
    """Every hop's ends, and the live hops in the order in which a switch deals them out."""

    def __init__(self, topology: Topology, failed: Collection[int]) -> None:
        self.places = {device: place for place, device in enumerate(topology.devices)}
        self.nodes = len(topology.nodes)
        ends = [(self.places[link.a], self.places[link.b]) for link in topology.links]
        pairs = np.array(ends, np.intp).reshape(-1, 2)
        self.source, self.target = pairs.ravel(), pairs[:, ::-1].ravel()
        self.port = np.array([(link.a_port, link.b_port) for link in topology.links]).ravel()
        order = np.lexsort((self.target, self.source))
        self.live = order[~np.isin(order // 2, list(failed))]
        self.joined = np.zeros((len(self.places), len(self.places)), bool)
        self.joined[self.source[self.live], self.target[self.live]] = True


class Forwarding:
    def __init__(self, wires: Wires, destination: int) -> None:
        self._wires, self._destination = wires, destination
        self.distance = self._distances()
        """Hops to the destination from each switch, or `NONE` if it has no way there."""
        self.onward = self._onward()
        """The hop that follows each hop, or `NONE`."""

    def _distances(self) -> Indices:
        joined, nodes = self._wires.joined, self._wires.nodes
        distance = np.full(len(joined), NONE, np.intp)
        reached, hops = np.array([self._destination]), 0
        while reached.size:
            distance[reached] = hops
            fresh = joined[reached, nodes:].any(axis=0) & (distance[nodes:] == NONE)
            reached, hops = nodes + np.flatnonzero(fresh), hops + 1
        return distance

    def _onward(self) -> Indices:
        wires, distance = self._wires, self.distance
        exits = wires.live[distance[wires.source[wires.live]] > 0]
        nearer = distance[wires.target[exits]] == distance[wires.source[exits]] - 1
        choices, others = exits[nearer], exits[~nearer]
        switch, peer = wires.source[others], wires.target[others]
        # At the destination's own switch, what comes in on a node's i-th link leaves on the
        # destination's i-th. Elsewhere the incoming links are given the outgoing ones in turn, or
        # all would crowd onto the first.
        trunk = peer >= wires.nodes
        hand = np.where(trunk, wires.nodes, np.where(distance[switch] == 1, peer, 0))
        keys = switch * len(distance) + hand
        rank = np.arange(len(keys)) - np.searchsorted(keys, keys)
        counts = np.bincount(wires.source[choices], minlength=len(distance))
        firsts = counts.cumsum() - counts
        onward = np.full(len(wires.source), NONE, np.intp)
        onward[others ^ 1] = choices[firsts[switch] + rank % counts[switch]]
        return onward

    @cached_property
    def entries(self) -> Indices:
        """Each hop by which a node can begin: by node, then the shortest first, then by port."""
        wires = self._wires
        source, ahead = wires.source[wires.live], self.distance[wires.target[wires.live]]
        usable = (source < wires.nodes) & (source != self._destination) & (ahead != NONE)
        hops = wires.live[usable]
        order = np.lexsort((wires.port[hops], ahead[usable], source[usable]))
        entries: Indices = hops[order]
        return entries

    @cached_property
    def starts(self) -> Indices:
        """The entries whose paths share no link with an earlier one of their node's."""
        # Paths that meet go on together, so they share a link only if they share their last.
        last = self.entries.copy()
        for which, hops in self.walk(self.entries):
            last[which] = hops
        keys = self._wires.source[self.entries] * len(self.onward) + last
        return self.entries[np.sort(np.unique(keys, return_index=True)[1])]

    @cached_property
    def path_counts(self) -> Indices:
        """The number of paths from each node."""
        return np.bincount(self._wires.source[self.starts], minlength=self._wires.nodes)

    @cached_property
    def longest_paths(self) -> Indices:
        """The hops of the longest path from each node."""
        wires, longest = self._wires, np.zeros(self._wires.nodes, np.intp)
        lengths = 1 + self.distance[wires.target[self.starts]]
        np.maximum.at(longest, wires.source[self.starts], lengths)
        return longest

    def walk(self, starts: Indices) -> Iterator[tuple[Indices, Indices]]:
        """Step by step: which of the paths from `starts` go on, and by which hops."""
        which, hops = np.arange(len(starts)), starts
        while hops.size:
            yield which, hops
            hops = self.onward[hops]
            which, hops = which[hops != NONE], hops[hops != NONE]
