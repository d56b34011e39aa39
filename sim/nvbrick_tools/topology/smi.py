"""A machine from nvidia-smi's matrix, which names neither the generation nor any switch.

NV12 is either 12 links between two GPUs, or 12 from each GPU into switches that join them all.
"""

from itertools import combinations, permutations

import networkx as nx

from ..errors import ToolError
from .catalogue import BUILT_INS
from .devices import Bundle, Device, connect
from .generations import GENERATIONS, Generation
from .machine import Topology, check_ports
from .pcie import PcieTree, rates_note
from .smi_matrix import Row, read_matrix
from .smi_names import RACK_GPUS, Model, named_models
from .smi_pcie import infer_places
from .smi_switches import BOARD_GPUS, BOARDS, wire_switches

MOST_LINKS = max(generation.links for generation in GENERATIONS.values())
FEWEST_SWITCHED_LINKS = min(sum(split) for _, split in BOARDS.values())

Counts = list[list[int]]


def read_smi(
    text: str, name: str, generation: Generation | None = None, switched: bool | None = None
) -> Topology:
    rows = read_matrix(text)
    counts = [row.nvlinks for row in rows]
    islands = _islands(counts)
    notes: list[str] = []
    lopsided = _check_symmetry(rows, islands, switched)
    models = named_models(text)
    if switched is None:
        switched = lopsided or _needs_switches(counts, islands, generation, models)
        notes += [_reason(counts, islands, switched, lopsided)] if islands else []
    elif switched and not islands:
        raise ToolError("--switched needs NVLinks, and the matrix shows none")
    elif switched and (odd := _irregularity(counts, islands)):
        raise ToolError(f"--switched needs one NV count for each linked GPU, but {odd}")

    need = max(map(max if switched else sum, counts))
    fitting = [
        model
        for model in models
        if model.links >= need and (not switched or model.generation.number in BOARDS)
    ]
    if not generation:
        if fitting:
            generation = fitting[0].generation
            why = f"since the text names {' and '.join(model.name for model in fitting)}"
        else:
            generation, why = _guess_generation(counts, islands, switched)
            notes += [f"The text names {m.name}, which cannot have these links." for m in models]
        notes.append(f"Assumed: {generation}, {why}; --generation overrides.")
    model = next((model for model in fitting if model.generation == generation), None)
    notes += model.notes if model and islands else []

    if switched:
        live = [{gpu: max(counts[gpu]) for gpu in island} for island in islands]
        rack = model is not None and model.name in RACK_GPUS
        bundles, switches, switch_notes = wire_switches(live, generation, rack=rack)
        notes += switch_notes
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


def _check_symmetry(rows: list[Row], islands: list[list[int]], switched: bool | None) -> bool:
    """Whether some pair's counts differ, as they may only into switches with links down."""
    counts = [row.nvlinks for row in rows]
    into_switches = not _irregularity(counts, islands) and (
        max(map(max, counts)) >= FEWEST_SWITCHED_LINKS if switched is None else switched
    )
    lopsided = False
    for (a, first), (b, second) in combinations(enumerate(rows), 2):
        if first.gpus[b] == second.gpus[a]:
            continue
        if not (into_switches and counts[a][b] and counts[b][a]):
            raise ToolError(
                f"the matrix is not symmetric: row GPU{a}, column GPU{b} (line {first.line}) is "
                f"{first.gpus[b]}, but row GPU{b}, column GPU{a} (line {second.line}) is "
                f"{second.gpus[a]}"
            )
        lopsided = True
    return lopsided


def _irregularity(counts: Counts, islands: list[list[int]]) -> str | None:
    """Describes a cell that a machine with switches could not show, if there is one.

    With switches, each cell holds the live links of its row's GPU, or else the lesser count of its
    two GPUs.
    """
    live = list(map(max, counts))
    for island in islands:
        pairs = list(permutations(island, 2))
        if all(counts[a][b] == live[a] > 0 for a, b in pairs):
            continue
        for a, b in pairs:
            if counts[a][b] != (usual := min(live[a], live[b])) or not usual:
                found = f"NV{counts[a][b]}" if counts[a][b] else "no NVLink"
                return f"row GPU{a}, column GPU{b} has {found} where others have NV{usual}"
    return None


def _needs_switches(
    counts: Counts, islands: list[list[int]], generation: Generation | None, models: list[Model]
) -> bool:
    if _irregularity(counts, islands):
        return False
    direct, widest = max(map(sum, counts)), max(map(max, counts))
    if direct > MOST_LINKS:
        return True
    # A rack's GPUs have switches even if only two show, unless so few links suggest a mesh.
    if any(model.name in RACK_GPUS and 2 * widest > model.links for model in models):
        return True
    # If the counts fit a mesh of a later generation, the generation is more likely wrong than the
    # machine switched. The exception is a cell that holds exactly all of a GPU's links.
    possible = [generation] if generation else [model.generation for model in models]
    return bool(possible) and all(
        one.number in BOARDS and direct > one.links == widest for one in possible
    )


def _reason(counts: Counts, islands: list[list[int]], switched: bool, lopsided: bool) -> str:
    direct, widest = max(map(sum, counts)), max(map(max, counts))
    if lopsided:
        return "Assumed: switches, since the two ends of direct links would show the same count."
    if switched and direct == widest:
        return "Assumed: switches, as in this GPU's rack; --direct overrides."
    if switched:
        return (
            f"Assumed: switches, since NV{widest} to each peer would take {direct} links a GPU; "
            "--direct overrides."
        )
    on_a_board = any(sum(split) == widest for _, split in BOARDS.values())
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
    # If no generation fits, take the latest, so that the error names its limit.
    found = next(
        (g for g in fitting if not switched or g.number in BOARDS), GENERATIONS[max(GENERATIONS)]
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
