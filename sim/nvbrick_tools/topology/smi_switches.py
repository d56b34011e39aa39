"""The switches behind nvidia-smi's matrix, which shows only how many links each GPU has up."""

from collections import Counter, defaultdict

from .catalogue import star
from .devices import Bundle, Device
from .generations import Generation
from .machine import check_ports

BOARD_GPUS = 8
# By generation: an 8-GPU board, and a GPU's links to each of its switches.
BOARDS = {
    2: ("a DGX-2's board", [1] * 6),
    3: ("hgx-a100-8", [2] * 6),
    4: ("hgx-h100-8", [4, 5, 5, 4]),
    5: ("hgx-b200-8, which are unconfirmed", [9, 9]),
}

LiveLinks = dict[int, int]
"""By GPU, for GPUs that the same switches join."""


def wire_switches(
    islands: list[LiveLinks], generation: Generation, *, rack: bool
) -> tuple[list[Bundle], int, list[str]]:
    """The links, the number of switches, and notes on what was assumed."""
    bundles: list[Bundle] = []
    switches, notes = 0, []
    for live in islands:
        check_ports(
            [(Device("gpu", gpu), Device("switch", gpu), links) for gpu, links in live.items()],
            generation,
        )
        links = max(live.values())
        # The A800 and the H800 are sold with up to two thirds of the links. More means a fault.
        if rack or 3 * links > 2 * generation.links:
            links = generation.links
        whole, count, note = _healthy(list(live), links, generation, switches, rack)
        working, down = _without_last_links(whole, {gpu: links - up for gpu, up in live.items()})
        bundles += working
        switches += count
        notes += [note, _down_note(down)] if down else [note]
    return bundles, switches, list(dict.fromkeys(notes))


def _healthy(
    gpus: list[int], links: int, generation: Generation, first: int, rack: bool
) -> tuple[list[Bundle], int, str]:
    board, split = BOARDS.get(generation.number, ("", []))
    known = sum(split) == links and not rack
    if known and len(gpus) <= BOARD_GPUS:
        note = f"Assumed: the {len(split)} switches of {board}."
        return star(gpus, split, first), len(split), note
    if known and len(gpus) <= 2 * BOARD_GPUS and generation.number <= 3:
        note = "Assumed: two boards as in a DGX-2, with each switch linked to its twin."
        return _two_boards(gpus, split, first), 2 * len(split), note
    note = f"Assumed: {links} switches and a link from each GPU to each, as in nvl72."
    return star(gpus, [1] * links, first), links, note


def _two_boards(gpus: list[int], split: list[int], first: int) -> list[Bundle]:
    second = first + len(split)
    trunks = [
        (Device("switch", first + i), Device("switch", second + i), BOARD_GPUS * links)
        for i, links in enumerate(split)
    ]
    return star(gpus[:BOARD_GPUS], split, first) + star(gpus[BOARD_GPUS:], split, second) + trunks


def _without_last_links(
    bundles: list[Bundle], missing: dict[int, int]
) -> tuple[list[Bundle], dict[Device, list[Device]]]:
    """The links that are up, and for each GPU the switches of the links that it lost.

    Every GPU loses its last links, so that a pair keeps as many paths as the GPU with fewer has
    links.
    """
    left = Counter({Device("gpu", gpu): count for gpu, count in missing.items()})
    working, down = [], defaultdict[Device, list[Device]](list)
    for near, switch, count in reversed(bundles):
        if lost := min(count, left[near]):
            left[near] -= lost
            down[near] += [switch] * lost
        if lost < count:
            working.append((near, switch, count - lost))
    return working[::-1], down


def _down_note(down: dict[Device, list[Device]]) -> str:
    gpus = defaultdict(list)
    for gpu, switches in sorted(down.items()):
        gpus[", ".join(map(str, sorted(switches)))].append(str(gpu))
    links = "; ".join(f"{', '.join(some)} to {switches}" for switches, some in gpus.items())
    return (
        "Assumed: these links are down and left out, since the matrix says how many but not "
        f"which: {links}."
    )
