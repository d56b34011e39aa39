"""Cycles that visit every vertex of a graph. Finding one is hard, so the search has a limit."""

import random
from collections.abc import Iterator, Mapping

Order = tuple[int, ...]
Capacity = Mapping[tuple[int, int], int]
"""The links from one vertex to another, where there are any."""

# Counted in steps rather than seconds, so that every computer finds the same cycles.
MOST_STEPS = 60_000
STEPS_A_VERTEX = 20


def edges(order: Order) -> list[tuple[int, int]]:
    return list(zip(order, (*order[1:], order[0]), strict=True))


def every_cycle(count: int, capacity: Capacity, walk: Order = (0,)) -> Iterator[Order]:
    if len(walk) == count and (walk[-1], 0) in capacity:
        yield walk
    for vertex in range(count):
        if (walk[-1], vertex) in capacity and vertex not in walk:
            yield from every_cycle(count, capacity, (*walk, vertex))


def greedy_packings(count: int, capacity: Capacity) -> Iterator[dict[Order, int]]:
    """Sets of cycles that fit together, with the links of each. Every cycle runs both ways."""
    search = _Search()
    while search.steps < MOST_STEPS:
        left = {(a, b): min(links, capacity.get((b, a), 0)) for (a, b), links in capacity.items()}
        neighbours: list[set[int]] = [set() for _ in range(count)]
        for a, b in filter(left.get, left):
            neighbours[a].add(b)
        # Preparing a search counts against the limit too, most of all in a dense graph.
        search.steps += count + len(left) // 10
        packing: dict[Order, int] = {}
        while search.steps < MOST_STEPS and (order := search.cycle(neighbours)):
            links = min(left[edge] for edge in edges(order))
            for way in (order, (0, *order[:0:-1])):
                packing[way] = links
                for a, b in edges(way):
                    left[a, b] -= links
                    if not left[a, b]:
                        neighbours[a].remove(b)
        yield packing


class _Search:
    def __init__(self) -> None:
        self.steps = 0
        self._rng = random.Random(0)

    def cycle(self, neighbours: list[set[int]]) -> Order | None:
        """Posa's method: extend a path, and when it is stuck, turn its tail round."""
        if min(map(len, neighbours)) < 2:
            return None
        rng, count = self._rng, len(neighbours)
        path = [rng.randrange(count)]
        unvisited = set(range(count)) - {*path}
        for _ in range(STEPS_A_VERTEX * count):
            self.steps += 1
            near = neighbours[path[-1]]
            if onward := sorted(near & unvisited):
                # Warnsdorff's rule: the vertex with the fewest ways on goes first.
                some = rng.sample(onward, min(len(onward), 4))
                path.append(min(some, key=lambda vertex: len(neighbours[vertex] & unvisited)))
                unvisited.remove(path[-1])
            elif not unvisited and path[0] in near:
                start = path.index(0)
                return (*path[start:], *path[:start])
            else:
                # Join the end to a neighbour on the path, which turns the tail round. If the tail
                # is one vertex that changes nothing, so go on from the path's other end.
                pivot = path.index(rng.choice(sorted(near))) + 1
                path[pivot:] = path[pivot:][::-1]
                if pivot == len(path) - 1:
                    path.reverse()
        return None
