"""Rings through a set of devices that together use as many links as possible."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import permutations

import numpy as np

from ..topology import Device, Routes
from .cycles import Capacity, Order, edges, every_cycle, greedy_packings

# Up to 8 devices, every ring is tried. Beyond, they are searched for.
ALL_RINGS_UP_TO = 8
# The solver cannot be interrupted, so it gets only problems that take a fraction of a second. These
# limit the hops of all candidate rings together, and the rings in an integer problem.
MOST_HOPS_TO_SHARE = 16_000
MOST_RINGS_TO_ROUND = 200
TOLERANCE = 1e-6

Packing = dict[Order, float]
"""How many links each ring gets between neighbours; it may be a fraction."""


@dataclass(frozen=True)
class Ring:
    devices: tuple[Device, ...]
    links: float
    """How many links' worth it has between each device and the next."""

    @property
    def pairs(self) -> list[tuple[Device, Device]]:
        return list(zip(self.devices, (*self.devices[1:], self.devices[0]), strict=True))


def find_rings(routes: Routes, devices: Sequence[Device]) -> list[Ring]:
    """Empty if NVLink has no ring through them, or if a search among many devices finds none."""
    pairs = Ring(tuple(devices), 0).pairs
    links = min(routes.count(*pair) for pair in pairs)
    # Through switches, one ring can use all of a device's links.
    if links and any(routes.longest(*pair) > 1 for pair in pairs):
        return [Ring(tuple(devices), links)]

    capacity = {
        (a, b): links
        for a, b in permutations(range(len(devices)), 2)
        if (links := routes.count(devices[a], devices[b]))
    }
    return [
        Ring(tuple(devices[place] for place in order), round(links, 6))
        for order, links in _best_packing(len(devices), capacity).items()
        if links > TOLERANCE
    ]


def _best_packing(count: int, capacity: Capacity) -> Packing:
    """Whole links are preferred, since they make fewer rings."""
    orders = list(every_cycle(count, capacity)) if count <= ALL_RINGS_UP_TO else []
    if count <= ALL_RINGS_UP_TO and len(orders) <= MOST_RINGS_TO_ROUND:
        whole = _share_out(orders, capacity, whole=True)
    else:
        packings = sorted(greedy_packings(count, capacity), key=lambda one: -sum(one.values()))
        whole = {order: float(links) for order, links in packings[0].items()}
        found = dict.fromkeys(order for packing in packings for order in packing)
        orders = orders or list(found)[: MOST_HOPS_TO_SHARE // count]
    shared = _share_out(orders, capacity, whole=False)
    return shared if sum(shared.values()) > sum(whole.values()) + TOLERANCE else whole


def _share_out(orders: Sequence[Order], capacity: Capacity, *, whole: bool) -> Packing:
    if not orders:
        return {}
    from scipy.optimize import LinearConstraint, milp  # slow to import

    used = {edge for order in orders for edge in edges(order)}
    rows = {edge: row for row, edge in enumerate(sorted(used))}
    uses = np.zeros((len(rows), len(orders)))
    for column, order in enumerate(orders):
        uses[[rows[edge] for edge in edges(order)], column] = 1
    found = milp(
        -np.ones(len(orders)),
        constraints=LinearConstraint(uses, ub=[capacity[edge] for edge in rows]),
        integrality=np.full(len(orders), int(whole)),
        options={"node_limit": 100},
    )
    return {} if found.x is None else dict(zip(orders, found.x.tolist(), strict=True))
