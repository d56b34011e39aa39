"""One case of the suite, and what it may need of a design."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any

from ..options import Options
from .job import Job, Notes
from .ports import Kind, link_numbers, recognise


@dataclass(frozen=True)
class Design:
    ports: frozenset[str]
    """The documented ones that the suite may use."""
    options: Options
    simulator: str
    picked: bool
    """Whether the user chose the cases."""

    @property
    def kind(self) -> Kind:
        return recognise(self.ports)

    @property
    def links(self) -> list[str]:
        return link_numbers(self.ports)

    @property
    def geared(self) -> bool:
        return any(name.endswith("tx_clk") for name in self.ports)


@dataclass(frozen=True)
class Run:
    """What a case is given."""

    dut: Any
    design: Design
    job: Job
    notes: Notes = field(default_factory=Notes)


Need = Callable[[Design], str | None]
"""Says what a design lacks, if anything."""


def port(name: str) -> Need:
    """Where links are numbered, each must have it."""

    def lack(design: Design) -> str | None:
        for number in design.links:
            forms = {name, f"link{number}_{name}", name.replace("_", f"{number}_", 1)}
            if not forms & design.ports:
                return f"the port {name}"
        return None

    return lack


def when(holds: Callable[[Design], object], lack: str) -> Need:
    return lambda design: None if holds(design) else lack


TIME = when(
    lambda design: design.picked or "icarus" not in design.simulator.lower(),
    "half a minute or more on Icarus, and so runs there only if picked",
)


@dataclass(frozen=True)
class Case:
    name: str
    rules: str
    """The rules that it provokes. The monitors check all of theirs in every case."""
    script: Callable[[Run], Awaitable[None]]
    needs: tuple[Need, ...] = ()
    kinds: tuple[Kind, ...] = tuple(Kind)

    def reason_to_skip(self, design: Design) -> str | None:
        lacks = filter(None, (need(design) for need in self.needs))
        return next((f"needs {lack}" for lack in lacks), None)
