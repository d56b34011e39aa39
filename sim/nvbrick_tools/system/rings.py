"""Rings through a set of devices that together use as many links as possible."""

import random
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice, permutations

import numpy as np

from ..topology import Device, Routes

# Up to 8 devices, every ring is tried. Beyond, they are drawn at random.
ALL_RINGS_UP_TO = 8
SEARCHES = 400
STEPS_A_SEARCH = 2000

Order = tuple[int, ...]


@dataclass(frozen=True)
class Ring:
    devices: tuple[Device, ...]
    links: float
    """How many links' worth it has between each device and the next."""

    @property
    def pairs(self) -> list[tuple[Device, Device]]:
        return list(zip(self.devices, (*self.devices[1:], self.devices[0]), strict=True))


def find_rings(routes: Routes, devices: Sequence[Device]) -> list[Ring]:
    """None, if NVLink has no ring through them."""
    in_order = Ring(tuple(devices), 0)
    paths = [routes.paths(*pair) for pair in in_order.pairs]
    # Through switches, one ring can use all of a device's links.
    if all(paths) and any(len(path) > 1 for some in paths for path in some):
        return [Ring(in_order.devices, min(map(len, paths)))]

    count = len(devices)
    capacity = {
        (a, b): links
        for a, b in permutations(range(count), 2)
        if (links := len(routes.paths(devices[a], devices[b])))
    }
    orders = list(dict.fromkeys(_orders(count, capacity)))
    if not orders:
        return []
    return [
        Ring(tuple(devices[place] for place in order), float(links))
        for order, links in zip(orders, _pack(orders, capacity), strict=True)
        if links > 1e-6
    ]


def _orders(count: int, capacity: Mapping[tuple[int, int], int]) -> Iterator[Order]:
    onward = [[b for b in range(count) if (a, b) in capacity] for a in range(count)]
    rng = random.Random(0)

    def walks(walk: Order) -> Iterator[Order]:
        yield walk
        choices = [place for place in onward[walk[-1]] if place not in walk]
        if count > ALL_RINGS_UP_TO:
            # Warnsdorff's rule: the place with the fewest ways on goes first.
            rng.shuffle(choices)
            choices.sort(key=lambda place: sum(next not in walk for next in onward[place]))
        for place in choices:
            yield from walks((*walk, place))

    def closed(some: Iterator[Order]) -> Iterator[Order]:
        return (walk for walk in some if len(walk) == count and 0 in onward[walk[-1]])

    if count <= ALL_RINGS_UP_TO:
        yield from closed(walks((0,)))
        return
    for _ in range(SEARCHES):
        for order in islice(closed(islice(walks((0,)), STEPS_A_SEARCH)), 1):
            yield from (order, (0, *order[:0:-1]))


def _pack(orders: Sequence[Order], capacity: Mapping[tuple[int, int], int]) -> list[float]:
    """The links' worth of each ring. Whole links are preferred, since they make fewer rings."""
    from scipy.optimize import LinearConstraint, milp  # slow to import

    rows = {pair: row for row, pair in enumerate(capacity)}
    uses = np.zeros((len(rows), len(orders)))
    for column, order in enumerate(orders):
        for pair in zip(order, (*order[1:], order[0]), strict=True):
            uses[rows[pair], column] = 1
    limits = LinearConstraint(uses, ub=list(capacity.values()))
    cost = -np.ones(len(orders))
    shared = milp(cost, constraints=limits)
    whole = milp(
        cost, constraints=limits, integrality=np.ones(len(orders), int), options={"node_limit": 100}
    )
    best = whole if whole.fun is not None and whole.fun <= (shared.fun or 0) + 1e-6 else shared
    assert best.x is not None
    return [round(float(links), 6) for links in best.x]
