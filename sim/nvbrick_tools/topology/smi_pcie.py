"""The PCIe tree behind nvidia-smi's matrix.

An NV cell hides the PCIe path between two GPUs, but their paths to network cards still show it.
"""

from itertools import count

import networkx as nx

from .pcie import Place
from .smi_matrix import Row
from .smi_words import PCIE_LABELS

# GPUs keep their numbers, and the other columns follow on.
Labels = dict[tuple[int, int], str]


def infer_places(rows: list[Row]) -> tuple[tuple[Place, ...], str]:
    """Each GPU's place, and a note on how it was found."""
    gpus = len(rows)
    labels = {
        (gpu, column): cell
        for gpu, row in enumerate(rows)
        for column, cell in enumerate(row.gpus + row.others)
        if cell in PCIE_LABELS
    }
    cpus = _cpus(rows, labels)
    if gpus > 2 and set(labels.values()) <= {"SYS"}:
        note = "Assumed: two GPUs to a PCIe switch, as in a DGX-1, since the matrix hides them."
        trees = leaves = [set(sorted(cpu)[i : i + 2]) for cpu in cpus for i in range(0, gpus, 2)]
    else:
        note = "Assumed: no PCIe switches but those that the matrix shows (PIX, PXB)."
        trees, leaves = (
            [{gpu for gpu in group if gpu < gpus} for group in _groups(gpus, labels, farthest)]
            for farthest in ("PXB", "PIX")
        )

    places: dict[int, Place] = {gpu: (n,) for n, cpu in enumerate(cpus) for gpu in cpu}
    numbers = count()
    # A switch above a single GPU changes no bandwidth, unless it tells PXB from PIX.
    for tree in (tree for tree in trees if len(tree) > 1):
        for members in [tree, *(leaf for leaf in leaves if leaf and leaf < tree)]:
            switch = next(numbers)
            places.update({gpu: (*places[gpu], switch) for gpu in members})
    return tuple(places[gpu] for gpu in range(gpus)), note


def _groups(gpus: int, labels: Labels, farthest: str) -> list[set[int]]:
    near = PCIE_LABELS[: PCIE_LABELS.index(farthest) + 1]
    graph: nx.Graph[int] = nx.Graph()
    graph.add_nodes_from(range(gpus))
    graph.add_edges_from(pair for pair, label in labels.items() if label in near)
    return sorted(nx.connected_components(graph), key=min)


def _cpus(rows: list[Row], labels: Labels) -> list[set[int]]:
    """The GPUs of each CPU. Groups with the same nearest cores share one, unless SYS is between."""
    cpus: list[set[int]] = []
    for group in _groups(len(rows), labels, "NODE"):
        for cpu in cpus:
            apart = any(
                "SYS" in (labels.get((a, b)), labels.get((b, a))) for a in cpu for b in group
            )
            if not apart and rows[min(cpu)].affinity == rows[min(group)].affinity:
                cpu |= group
                break
        else:
            cpus.append(group)
    return [{gpu for gpu in cpu if gpu < len(rows)} for cpu in cpus]
