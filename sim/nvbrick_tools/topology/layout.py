"""Where a drawing puts each device. Neighbours on a row or a circle are about 1 apart."""

import math
from collections import defaultdict
from itertools import combinations

import networkx as nx

from .devices import Device
from .machine import Topology

Positions = dict[Device, complex]


def lay_out(topology: Topology) -> Positions:
    graph: nx.Graph[Device] = nx.Graph()
    graph.add_nodes_from(topology.devices)
    graph.add_edges_from(topology.bundles.keys())
    if topology.switched:
        return _rows(topology, graph)
    nodes, gpus = list(topology.nodes), list(topology.nodes[: topology.gpus])
    # Try two orders round the circle, and take the one with shorter links: halves that face each
    # other suit two groups of four, and the plain order suits a ring.
    half = (len(gpus) + 1) // 2
    circles = [_circle(gpus[:half] + gpus[half:][::-1]), _circle(gpus)]
    positions = min(circles, key=lambda at: round(_length(graph.subgraph(gpus), at), 6))
    radius = abs(positions[gpus[0]])
    for cpu in nodes[topology.gpus :]:
        pull = sum(positions[peer] for peer in graph[cpu] if peer.kind == "gpu")
        if abs(pull) < 0.1:
            return _circle(nodes)
        positions[cpu] = pull / abs(pull) * (radius + 1)
    crowded = any(abs(a - b) < 0.8 for a, b in combinations(positions.values(), 2))
    return _circle(nodes) if crowded else positions


def _length(graph: "nx.Graph[Device]", positions: Positions) -> float:
    return sum(abs(positions[a] - positions[b]) for a, b in graph.edges)


def _circle(devices: list[Device]) -> Positions:
    """Anticlockwise, from just left of the top."""
    count = len(devices)
    radius = max(1.2, count / 5)
    turn = 1j * complex(math.cos(math.pi / count), math.sin(math.pi / count))
    unit = nx.circular_layout(nx.empty_graph(count))
    return {device: complex(*unit[i]) * turn * radius for i, device in enumerate(devices)}


def _rows(topology: Topology, graph: "nx.Graph[Device]") -> Positions:
    """Half of the nodes above and half below, and each switch towards the half that is nearer."""
    half = (len(topology.nodes) + 1) // 2
    top, bottom = list(topology.nodes[:half]), list(topology.nodes[half:])
    from_top, from_bottom = (
        {device: n for n, layer in enumerate(nx.bfs_layers(graph, side)) for device in layer}
        for side in (top, bottom)
    )
    far = len(graph)
    middle = defaultdict(list)
    for switch in topology.devices[len(topology.nodes) :]:
        middle[from_top.get(switch, far) - from_bottom.get(switch, far)].append(switch)
    rows = [row for row in (top, *(middle[key] for key in sorted(middle)), bottom) if row]
    # Wide enough that slanting links clear the neighbours of their ends.
    width = 1.2 * max(6, *map(len, rows))
    pitch = max(1.2, 0.7 * width / (len(rows) - 1))
    return {
        device: complex(width * (column + 0.5) / len(row), -pitch * depth)
        for depth, row in enumerate(rows)
        for column, device in enumerate(row)
    }
