"""Our own file format, which can describe any machine."""

import json
import re
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from difflib import get_close_matches
from itertools import groupby, product
from typing import Any

from ..errors import ToolError
from .devices import Bundle, Device, connect
from .generations import GENERATIONS, Generation
from .machine import MAX_NODES, MAX_PORTS, MAX_SWITCHES, Topology, check_ports, check_size
from .pcie import BASELINE_NOTE, PcieTree, Place, baseline_places, rates_note

FORMAT_VERSION = 1
MAX_LINKS = (MAX_NODES + MAX_SWITCHES) * MAX_PORTS // 2
MAX_GB_S = 10_000
_KEYS = ("format", "name", "generation", "gpus", "cpus", "switches", "notes", "links", "pcie")
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\ufffe\uffff]")

Table = dict[str, Any]


def write_toml(topology: Topology) -> str:
    def quoted(text: object) -> str:
        # For printable text, JSON's strings are TOML's.
        return json.dumps(str(text), ensure_ascii=False)

    def array(key: str, items: list[str]) -> list[str]:
        return [f"{key} = [", *(f"    {item}," for item in items), "]"]

    runs = groupby(topology.links, lambda link: (quoted(link.a).lower(), quoted(link.b).lower()))
    links = [f"{{ a = {a}, b = {b}, count = {len(list(run))} }}" for (a, b), run in runs]
    pcie = topology.pcie
    places = ["/".join([f"cpu{cpu}", *(f"pcie{n}" for n in rest)]) for cpu, *rest in pcie.places]
    lines = [
        f"format = {FORMAT_VERSION}",
        f"name = {quoted(topology.name)}",
        f"generation = {topology.generation.number}",
        f"gpus = {topology.gpus}",
        f"cpus = {topology.cpus}",
        f"switches = {topology.switches}",
        *array("notes", [quoted(note) for note in topology.notes]),
        *array("links", links),
        "",
        "[pcie]",
        f"gb_s = {pcie.gb_s}",
        f"cpu_link = {quoted(pcie.cpu_link)}",
        f"cpu_gb_s = {pcie.cpu_gb_s}",
        *array("places", [quoted(place) for place in places]),
    ]
    return "\n".join([*lines, ""])


def read_toml(text: str, name: str, generation: Generation | None = None) -> Topology:
    try:
        table = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise ToolError(f"not valid TOML: {error}{_line_at_fault(text, error)}") from None
    # The format is checked before the keys, since a newer format may have other keys.
    if "format" in table and (found := _whole(table, "format", 1, 10**9)) > FORMAT_VERSION:
        raise ToolError(
            f"format {found} is newer than this nvbrick, which reads format {FORMAT_VERSION}"
        )
    _check_keys(table, _KEYS, required=("format", "generation", "gpus"))

    name = _text(table.get("name", name), "name")
    notes = [_text(note, "a note") for note in _list(table, "notes")]
    stated = GENERATIONS[_whole(table, "generation", min(GENERATIONS), max(GENERATIONS))]
    generation = generation or stated
    if generation != stated:
        notes.insert(0, f"As asked, {generation} in place of {stated}.")
    gpus = _whole(table, "gpus", 1, MAX_NODES)
    cpus = _whole(table, "cpus", 0, MAX_NODES)
    switches = _whole(table, "switches", 0, MAX_SWITCHES)
    check_size(gpus, cpus, switches)
    with _within("[pcie]"):
        pcie = _pcie(table.get("pcie", {}), gpus, generation, notes)
    unwired = Topology(name, generation, gpus, cpus, switches, (), pcie, tuple(notes))

    bundles: list[Bundle] = []
    for number, entry in enumerate(_list(table, "links"), 1):
        with _within(f"entry {number} of links"):
            bundles += _bundles(entry, unwired)
        if len(bundles) > MAX_LINKS:
            break  # some device is over its limit already
    check_ports(bundles, generation)
    return replace(unwired, links=connect(bundles))


def _line_at_fault(text: str, error: Exception) -> str:
    """The faulty line, quoted to show what an editor hides, such as a no-break space."""
    found = re.search(r"\(at line ([0-9]+), column [0-9]+\)$", str(error))
    return ": " + _shown(text.split("\n")[int(found[1]) - 1]) if found else ""


def _bundles(entry: object, machine: Topology) -> list[Bundle]:
    entry = _check_keys(entry, ("a", "b", "count"), required=("a", "b"))
    count = _whole(entry, "count", 1, MAX_PORTS)
    firsts, seconds = (_devices(entry[end], machine) for end in "ab")
    # A range against itself is a mesh, with each pair once.
    pairs: dict[frozenset[Device], Bundle] = {}
    for a, b in product(firsts, seconds):
        if a != b:
            pairs.setdefault(frozenset((a, b)), (a, b, count))
    if not pairs:
        raise ToolError(f"{firsts[0]} is linked to itself")
    return list(pairs.values())


def _devices(value: object, machine: Topology) -> list[Device]:
    """One, or a range such as gpu0..7."""
    start, dots, end = _spelled(value).partition("..")
    first = last = machine.device(start)
    if dots:
        last = Device.parse(end)
        last = machine.require(Device(first.kind, last.index) if end.strip().isdigit() else last)
    if last.kind != first.kind or last < first:
        raise ToolError(f"{_shown(value)} is not a range, such as gpu0..7")
    return [Device(first.kind, index) for index in range(first.index, last.index + 1)]


def _pcie(table: object, gpus: int, generation: Generation, notes: list[str]) -> PcieTree:
    table = _check_keys(table, ("gb_s", "cpu_link", "cpu_gb_s", "places"))
    if "places" in table:
        places = _places(_list(table, "places"), gpus)
    else:
        places = baseline_places(gpus)
        notes.append(BASELINE_NOTE)
    usual = PcieTree.of(generation, places)
    rates = {"gb_s": usual.gb_s, "cpu_gb_s": usual.cpu_gb_s}
    if missing := [key for key in rates if key not in table]:
        one = f"Assumed: pcie.{missing[0]} = {rates[missing[0]]:g}."
        notes.append(one if len(missing) == 1 else rates_note(generation))
    for key in rates.keys() - missing:
        if type(table[key]) not in (int, float) or not 0.001 <= table[key] <= MAX_GB_S:
            raise ToolError(f"{key} must be from 0.001 to {MAX_GB_S}, not {_shown(table[key])}")
        rates[key] = float(table[key])
    cpu_link = _text(table.get("cpu_link", usual.cpu_link), "cpu_link")
    return PcieTree(places, rates["gb_s"], cpu_link, rates["cpu_gb_s"])


def _places(values: list[object], gpus: int) -> tuple[Place, ...]:
    if len(values) != gpus:
        raise ToolError(f"places needs one entry for each of {gpus} GPUs, and has {len(values)}")
    places: list[Place] = []
    above: dict[int, Place] = {}
    for gpu, value in enumerate(values):
        if not re.fullmatch(r"(?i)cpu[0-9]{1,3}(/pcie[0-9]{1,3}){0,8}", _spelled(value)):
            raise ToolError(f"GPU{gpu}'s place is {_shown(value)}, not one like cpu0 or cpu0/pcie1")
        place = tuple(map(int, re.findall(r"[0-9]+", str(value))))
        for depth, switch in enumerate(place[1:], 1):
            if above.setdefault(switch, place[:depth]) != place[:depth]:
                raise ToolError(f"GPU{gpu}'s place gives pcie{switch} a second parent")
        places.append(place)
    return tuple(places)


@contextmanager
def _within(place: str) -> Iterator[None]:
    try:
        yield
    except ToolError as error:
        raise ToolError(f"{place}: {error}") from None


def _check_keys(table: object, known: tuple[str, ...], required: tuple[str, ...] = ()) -> Table:
    if not isinstance(table, dict):
        raise ToolError(f"expected a table with the keys {', '.join(known)}, not {_shown(table)}")
    for key in table:
        if key in known:
            continue
        if key in _KEYS:
            raise ToolError(f"{key} belongs at the top of the file, before any [table]")
        nearest = get_close_matches(key.lower(), known, n=1)
        hint = f"did you mean {nearest[0]}?" if nearest else f"the keys are {', '.join(known)}"
        raise ToolError(f"unknown key {_shown(key)}; {hint}")
    for key in required:
        if key not in table:
            start = f"; start with format = {FORMAT_VERSION}" if key == "format" else ""
            raise ToolError(f"the key {key} is missing{start}")
    return table


def _whole(table: Table, key: str, low: int, high: int) -> int:
    """`low` is the default too."""
    value = table.get(key, low)
    if type(value) is not int or not low <= value <= high:
        form = f"a whole number from {low} to {high}" + ", without quotes" * isinstance(value, str)
        raise ToolError(f"{key} must be {form}, not {_shown(value)}")
    return value


def _list(table: Table, key: str) -> list[object]:
    if not isinstance(value := table.get(key, []), list):
        raise ToolError(f"{key} must be a list, not {_shown(value)}")
    return value


def _text(value: object, what: str) -> str:
    # Control characters would reach the terminal, and are not allowed in an SVG.
    if not isinstance(value, str) or _CONTROL.search(line := " ".join(value.split())):
        raise ToolError(f"{what} must be printable text, not {_shown(value)}")
    return line


def _spelled(value: object) -> str:
    """TOML can hold a number too long, or tables too deep, for Python to print."""
    try:
        return str(value)
    except (ValueError, RecursionError):
        return "a huge value"


def _shown(value: object) -> str:
    text = repr(value) if isinstance(value, str) else _spelled(value)
    return text if len(text) <= 40 else f"{text[:37]}..."
