"""A machine from nvidia-smi's matrix, which names neither the generation nor any switch.

NV12 is either 12 links between two GPUs, or 12 from each GPU into switches that join them all.
"""

from itertools import combinations

import networkx as nx

from ..errors import ToolError
from .catalogue import BUILT_INS, star
from .devices import Bundle, Device, connect
from .generations import GENERATIONS, Generation
from .machine import Topology, check_ports
from .pcie import PcieTree, rates_note
from .smi_matrix import read_matrix
from .smi_pcie import infer_places

BOARD_GPUS = 8
MOST_LINKS = max(generation.links for generation in GENERATIONS.values())
# By generation: an 8-GPU board, and a GPU's links to each of its switches.
_BOARDS = {
    2: ("a DGX-2's board", [1] * 6),
    3: ("hgx-a100-8", [2] * 6),
    4: ("hgx-h100-8", [4, 5, 5, 4]),
    5: ("hgx-b200-8, which are unconfirmed", [9, 9]),
}

Counts = list[list[int]]


def read_smi(
    text: str, name: str, generation: Generation | None = None, switched: bool | None = None
) -> Topology:
    rows = read_matrix(text)
    counts = [row.nvlinks for row in rows]
    islands = _islands(counts)
    notes: list[str] = []
    if switched is None:
        switched = _needs_switches(counts, islands, generation)
        notes += [_reason(counts, islands, switched)] if islands else []
    elif switched and not islands:
        raise ToolError("--switched needs NVLinks, and the matrix shows none")
    elif switched and (odd := _irregularity(counts, islands)):
        raise ToolError(f"--switched needs the same NV count between all linked GPUs, but {odd}")

    if not generation:
        generation, why = _guess_generation(counts, islands, switched)
        notes.append(f"Assumed: {generation}, {why}; --generation overrides.")

    if switched:
        bundles, switches = _switched(counts, islands, generation, notes)
    else:
        bundles, switches = _direct(counts, islands, generation), 0
        if islands:
            notes.append("nvidia-smi does not show NVLinks to CPUs, so any are left out.")
    places, pcie_note = infer_places(rows)
    notes += [pcie_note, rates_note(generation)]
    pcie = PcieTree.of(generation, places)
    return Topology(name, generation, len(rows), 0, switches, connect(bundles), pcie, tuple(notes))


def _islands(counts: Counts) -> list[list[int]]:
    """The groups of GPUs that NVLinks join."""
    pairs = combinations(range(len(counts)), 2)
    graph: nx.Graph[int] = nx.Graph([(a, b) for a, b in pairs if counts[a][b]])
    return sorted(sorted(island) for island in nx.connected_components(graph))


def _irregularity(counts: Counts, islands: list[list[int]]) -> str | None:
    """A cell that switches would not give."""
    for island in islands:
        usual = max(max(counts[gpu]) for gpu in island)
        for a, b in combinations(island, 2):
            if counts[a][b] != usual:
                found = f"NV{counts[a][b]}" if counts[a][b] else "no NVLink"
                return f"row GPU{a}, column GPU{b} has {found} where others have NV{usual}"
    return None


def _needs_switches(
    counts: Counts, islands: list[list[int]], generation: Generation | None
) -> bool:
    if _irregularity(counts, islands):
        return False
    direct = max(map(sum, counts))
    if direct > MOST_LINKS:
        return True
    # A mesh that a later GPU could have is more likely the wrong --generation than a switch,
    # unless the count is exactly all of this one's links.
    return (
        generation is not None
        and generation.number in _BOARDS
        and direct > generation.links == max(map(max, counts))
    )


def _reason(counts: Counts, islands: list[list[int]], switched: bool) -> str:
    direct, widest = max(map(sum, counts)), max(map(max, counts))
    if switched:
        return (
            f"Assumed: switches, since NV{widest} to each peer would take {direct} links a GPU; "
            "--direct overrides."
        )
    on_a_board = any(sum(split) == widest for _, split in _BOARDS.values())
    if on_a_board and not _irregularity(counts, islands):
        return (
            f"Assumed: direct links, but NV{widest} is ambiguous: some GPUs of a board with "
            "switches look the same; --switched overrides."
        )
    return f"Assumed: direct links, up to {direct} a GPU, and no switch."


def _guess_generation(
    counts: Counts, islands: list[list[int]], switched: bool
) -> tuple[Generation, str]:
    need = max(map(max if switched else sum, counts))
    if not need:
        return GENERATIONS[1], "which without NVLink only sets the speed of PCIe"
    if switched and need == MOST_LINKS and max(map(len, islands)) > 2 * BOARD_GPUS:
        return GENERATIONS[BUILT_INS["nvl72"].generation], "as in nvl72"
    if not switched and need == 3 and all(len(island) == 2 for island in islands):
        return GENERATIONS[2], "since pairs at NV3 are what an IBM AC922 shows"
    fitting = (g for g in GENERATIONS.values() if g.links >= need)
    # If none fits, the latest one's limit is what the user is told.
    found = next(
        (g for g in fitting if not switched or g.number in _BOARDS), GENERATIONS[max(GENERATIONS)]
    )
    return found, f"the earliest that can have {need} link{'s' * (need > 1)} a GPU"


def _direct(counts: Counts, islands: list[list[int]], generation: Generation) -> list[Bundle]:
    pairs = combinations(range(len(counts)), 2)
    bundles = [(Device("gpu", a), Device("gpu", b), counts[a][b]) for a, b in pairs if counts[a][b]]
    try:
        check_ports(bundles, generation)
    except ToolError as error:
        if max(map(max, counts)) > generation.links:
            raise
        if not (odd := _irregularity(counts, islands)):
            raise ToolError(f"{error}; if switches join the GPUs, use --switched") from None
        if max(map(sum, counts)) > MOST_LINKS:
            raise ToolError(f"{error}; nor can it be switched, since {odd}") from None
        raise
    return bundles


def _switched(
    counts: Counts, islands: list[list[int]], generation: Generation, notes: list[str]
) -> tuple[list[Bundle], int]:
    bundles: list[Bundle] = []
    switches = 0
    for gpus in islands:
        links = counts[gpus[0]][gpus[1]]
        check_ports([(Device("gpu", gpus[0]), Device("switch", 0), links)], generation)
        board, split = _BOARDS.get(generation.number, ("", []))
        known = sum(split) == links
        if known and len(gpus) <= BOARD_GPUS:
            note = f"Assumed: the {len(split)} switches of {board}."
            bundles += star(gpus, split, switches)
        elif known and len(gpus) <= 2 * BOARD_GPUS and generation.number <= 3:
            note = "Assumed: two boards as in a DGX-2, with each switch linked to its twin."
            bundles += _two_boards(gpus, split, switches)
            switches += len(split)
        else:
            note = f"Assumed: {links} switches and a link from each GPU to each, as in nvl72."
            split = [1] * links
            bundles += star(gpus, split, switches)
        switches += len(split)
        if note not in notes:
            notes.append(note)
    return bundles, switches


def _two_boards(gpus: list[int], split: list[int], first: int) -> list[Bundle]:
    second = first + len(split)
    trunks = [
        (Device("switch", first + i), Device("switch", second + i), BOARD_GPUS * links)
        for i, links in enumerate(split)
    ]
    return star(gpus[:BOARD_GPUS], split, first) + star(gpus[BOARD_GPUS:], split, second) + trunks
