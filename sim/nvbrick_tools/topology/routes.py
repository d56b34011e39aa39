"""The ways through a machine. Only switches forward, and only along shortest paths."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass

from ..errors import ToolError
from .devices import Device, Link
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


Path = tuple[Hop, ...]


class Routes:
    """Works out each table and path when it is first asked for."""

    def __init__(self, topology: Topology, failed: Collection[int] = ()) -> None:
        self.topology = topology
        self.failed = frozenset(topology.link(number).number for number in failed)
        # Each device's live links, by the neighbour at their other end.
        self._exits: dict[Device, dict[Device, list[Hop]]] = {d: {} for d in topology.devices}
        for pair, links in sorted(topology.bundles.items()):
            if live := [link for link in links if link.number not in self.failed]:
                for near, far in (pair, pair[::-1]):
                    self._exits[near][far] = [Hop(link, near) for link in live]
        self._distances: dict[Device, dict[Device, int]] = {}
        self._turns: dict[tuple[Device, Device], dict[int, Hop]] = {}
        self._paths: dict[tuple[Device, Device], list[Path]] = {}
        self._refuse_deadlock()

    def table(self, switch: Device) -> dict[tuple[int, Device], int]:
        """The egress port for each ingress port and destination. No entry turns a packet back."""
        return {
            (ingress, dst): hop.source_port
            for dst in self.topology.nodes
            for ingress, hop in self._turns_at(switch, dst).items()
        }

    def paths(self, src: Device, dst: Device) -> list[Path]:
        """Those that follow the tables and share no link, shortest first and then by port."""
        if (src, dst) not in self._paths:
            self._paths[src, dst] = self._disjoint(src, dst) if src != dst else []
        return list(self._paths[src, dst])

    def _disjoint(self, src: Device, dst: Device) -> list[Path]:
        reach = self._distances_to(dst)
        starts = [hop for peer, hops in self._exits[src].items() if peer in reach for hop in hops]
        paths: list[Path] = []
        taken: set[int] = set()
        for start in sorted(starts, key=lambda hop: (reach[hop.target], hop.source_port)):
            path = [start]
            while (here := path[-1].target) != dst:
                path.append(self._turns_at(here, dst)[path[-1].link.port(here)])
            numbers = [hop.link.number for hop in path]
            if taken.isdisjoint(numbers):
                taken.update(numbers)
                paths.append(tuple(path))
        return paths

    def _distances_to(self, dst: Device) -> dict[Device, int]:
        """From itself, and from each switch that can reach it."""
        if dst not in self._distances:
            distances, queue = {dst: 0}, [dst]
            for device in queue:
                for peer in self._exits[device]:
                    if peer.kind == "switch" and peer not in distances:
                        distances[peer] = distances[device] + 1
                        queue.append(peer)
            self._distances[dst] = distances
        return self._distances[dst]

    def _turns_at(self, switch: Device, dst: Device) -> dict[int, Hop]:
        if (switch, dst) not in self._turns:
            self._turns[switch, dst] = self._spread(switch, dst)
        return self._turns[switch, dst]

    def _spread(self, switch: Device, dst: Device) -> dict[int, Hop]:
        distances, exits = self._distances_to(dst), self._exits[switch]
        if switch not in distances:
            return {}
        nearer = {peer for peer in exits if distances.get(peer) == distances[switch] - 1}
        choices = [hop for peer, hops in exits.items() if peer in nearer for hop in hops]
        turns: dict[int, Hop] = {}
        dealt: Counter[bool] = Counter()
        for peer, hops in exits.items():
            if peer in nearer:
                continue
            # Across one switch, a node's i-th link continues on the destination's i-th. Other
            # ingress links are dealt out in turn, or all would crowd onto the first choices.
            trunk = peer.kind == "switch"
            first = dealt[trunk] if trunk or dst not in nearer else 0
            for rank, hop in enumerate(hops, first):
                turns[hop.source_port] = choices[rank % len(choices)]
            dealt[trunk] += len(hops)
        return turns

    def _refuse_deadlock(self) -> None:
        """Dally and Seitz: routes are safe if no cycle of channels waits, each for the next."""
        # Nodes do not forward, so only links between switches can be in such a cycle.
        if not any(a.kind == b.kind == "switch" for a, b in self.topology.bundles):
            return
        import networkx as nx  # slow to import

        waits: nx.DiGraph[Hop] = nx.DiGraph()
        for dst in self.topology.nodes:
            waits.add_edges_from(self._dependencies(dst))
        if nx.is_directed_acyclic_graph(waits):
            return
        core = next(part for part in nx.strongly_connected_components(waits) if len(part) > 1)
        start = min(core, key=lambda hop: (hop.source, hop.link.number))
        cycle = [edge[0] for edge in nx.find_cycle(waits.subgraph(core), start)]
        stops = " > ".join(str(hop.source) for hop in [*cycle, cycle[0]])
        numbers = ", ".join(str(hop.link.number) for hop in cycle)
        raise ToolError(
            f"the routes of {self.topology.name} could deadlock: packets can wait for each other "
            f"around {stops} (links {numbers})"
        )

    def _dependencies(self, dst: Device) -> list[tuple[Hop, Hop]]:
        """Only the turns that some node's packets take: a table has others, which are harmless."""
        reach = self._distances_to(dst)
        queue = list(
            dict.fromkeys(
                self._turns_at(peer, dst)[hop.target_port]
                for src in self.topology.nodes
                for peer, hops in self._exits[src].items()
                if src != dst and reach.get(peer, 0) > 1
                for hop in hops
            )
        )
        seen, found = set(queue), []
        for hop in queue:
            onward = self._turns_at(hop.target, dst)[hop.target_port]
            if onward.target != dst:
                found.append((hop, onward))
                if onward not in seen:
                    seen.add(onward)
                    queue.append(onward)
        return found
