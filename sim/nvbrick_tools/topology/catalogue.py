"""The built-in machines."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

from .devices import Bundle, Device, connect
from .generations import GENERATIONS, Generation
from .machine import Topology
from .pcie import BASELINE_NOTE, PcieTree, Place, baseline_places, rates_note


@dataclass(frozen=True)
class BuiltIn:
    summary: str
    generation: int
    gpus: int
    bundles: Sequence[Bundle]
    notes: tuple[str, ...] = ()
    places: tuple[Place, ...] | None = None
    """Only where the real PCIe tree is known."""

    def build(self, name: str, generation: Generation | None = None) -> Topology:
        usual = GENERATIONS[self.generation]
        generation = generation or usual
        notes = [*self.notes, *([] if self.places else [BASELINE_NOTE]), rates_note(generation)]
        if generation != usual:
            notes.insert(0, f"As asked, {generation} in place of {usual}.")
        ends = {end for a, b, _ in self.bundles for end in (a, b)}
        cpus, switches = (sum(end.kind == kind for end in ends) for kind in ("cpu", "switch"))
        pcie = PcieTree.of(generation, self.places or baseline_places(self.gpus))
        links = connect(self.bundles)
        return Topology(name, generation, self.gpus, cpus, switches, links, pcie, tuple(notes))


def star(gpus: Sequence[int], split: Sequence[int], first_switch: int = 0) -> list[Bundle]:
    """Each GPU has `split[i]` links to switch i."""
    return [
        (Device("gpu", gpu), Device("switch", switch), count)
        for gpu in gpus
        for switch, count in enumerate(split, first_switch)
    ]


def _direct(pairs: Sequence[tuple[int, int]], count: int = 1) -> list[Bundle]:
    return [(Device("gpu", a), Device("gpu", b), count) for a, b in pairs]


def _to_cpus(count: int) -> list[Bundle]:
    return [(Device("gpu", gpu), Device("cpu", gpu // 2), count) for gpu in range(4)]


_QUAD = list(combinations(range(4), 2))
_CUBE_MESH = sorted([*_QUAD, *combinations(range(4, 8), 2), *((i, i + 4) for i in range(4))])
_DOUBLED = {(0, 3), (0, 4), (1, 2), (1, 5), (2, 3), (4, 7), (5, 6), (6, 7)}
_DGX1V = [bundle for pair in _CUBE_MESH for bundle in _direct([pair], 1 + (pair in _DOUBLED))]
_DGX_PLACES = baseline_places(8)
_POWER_PLACES = ((0,), (0,), (1,), (1,))
_POWER_NOTE = "Assumed: each GPU is on its CPU's own PCIe, and QPI stands in for IBM's SMP bus."

BUILT_INS = {
    "dgx1": BuiltIn(
        "DGX-1: two fully connected quads, joined corner to corner",
        1,
        8,
        _direct(_CUBE_MESH),
        places=_DGX_PLACES,
    ),
    "dgx1v": BuiltIn("DGX-1V: the same, with eight links doubled", 2, 8, _DGX1V, (), _DGX_PLACES),
    "power8": BuiltIn(
        "POWER8 as drawn: a mesh, and each GPU's fourth link to a CPU",
        1,
        4,
        _direct(_QUAD) + _to_cpus(1),
        ("This layout was drawn; the machine that shipped is s822lc.", _POWER_NOTE),
        _POWER_PLACES,
    ),
    "s822lc": BuiltIn(
        "POWER8 as shipped: two triangles, two links a side",
        1,
        4,
        _direct([(0, 1), (2, 3)], 2) + _to_cpus(2),
        (_POWER_NOTE,),
        _POWER_PLACES,
    ),
    "hgx-a100-4": BuiltIn("HGX A100: a mesh, 4 links a pair", 3, 4, _direct(_QUAD, 4)),
    "hgx-a100-8": BuiltIn("HGX A100: 2 links to each switch", 3, 8, star(range(8), [2] * 6)),
    "hgx-h100-4": BuiltIn("HGX H100: a mesh, 6 links a pair", 4, 4, _direct(_QUAD, 6)),
    "hgx-h100-8": BuiltIn(
        "HGX H100: 4, 5, 5 and 4 links to the switches", 4, 8, star(range(8), [4, 5, 5, 4])
    ),
    "hgx-b200-4": BuiltIn(
        "By analogy with hgx-h100-4: a mesh, 6 links a pair",
        5,
        4,
        _direct(_QUAD, 6),
        ("Assumed: the mesh of hgx-h100-4, by analogy. We know of no such board from NVIDIA.",),
    ),
    "hgx-b200-8": BuiltIn(
        "HGX B200: 9 links to each switch",
        5,
        8,
        star(range(8), [9, 9]),
        ("Unconfirmed: that each GPU has 9 links to each of the 2 switches.",),
    ),
    "nvl72": BuiltIn(
        "GB200 NVL72: one link to each switch",
        5,
        72,
        star(range(72), [1] * 18),
        (
            "Unconfirmed: that each GPU has one link to each of the 18 switches.",
            "The rack's Grace CPUs are left out, and its PCIe tree is only a baseline to compare.",
        ),
    ),
    "pcie": BuiltIn("A DGX-1 without NVLink, as a baseline", 1, 8, [], places=_DGX_PLACES),
}


def built_in_name(text: str) -> str | None:
    """Whatever its case and separators: DGX-1 is dgx1."""
    return next((name for name in BUILT_INS if _squeeze(name) == _squeeze(text)), None)


def _squeeze(name: str) -> str:
    return re.sub(r"[-_ ]", "", name.lower())
