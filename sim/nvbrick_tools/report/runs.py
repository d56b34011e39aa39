"""The simulations and estimates behind the report.

Only three modules are built: the default link, the default endpoint, and the four-link node that
a DGX-1 and an S822LC share.
"""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeVar

from nvbrick import EndpointConfig, LinkConfig
from nvbrick.verilog import endpoint_verilog
from nvbrick_model import Wiring

from ..batch import EndpointPair, Library, ScoreboardError
from ..batch.rates import share_of_raw_rate
from ..eda.exports import exported
from ..errors import ToolError
from ..soak import Point, Shard
from ..system import Job, Outcome, estimate, run_rtl
from ..system.plan import PACKET_FLITS
from ..system.summary import format_size
from ..topology import Device, Routes, load

T = TypeVar("T")

PAYLOADS = (16, 32, 64, 128, 256)
ENDPOINT_CABLE_CYCLES = 32
ERROR_RATES = (0, 1e-7, 1e-6, 3e-6, 1e-5, 3e-5, 1e-4, 3e-4)
GOODPUT_CABLE_CYCLES = 8
GOODPUT_CYCLES = 400_000
# Each is a size at which real machines were measured. Only the smallest is quick to simulate.
SMALL_BYTES = 4 << 20
LARGE_COPY_BYTES = 256 << 20
LARGE_BYTES = 1 << 30


@dataclass(frozen=True)
class Case:
    machine: str
    workload: str
    gpus: Sequence[int]
    cut: str = ""
    size: int = SMALL_BYTES

    def job(self, seed: int) -> Job:
        topology = load(self.machine)
        failed = [link.number for link in topology.find_links(self.cut)] if self.cut else []
        devices = [Device("gpu", gpu) for gpu in self.gpus]
        return Job.on(Routes(topology, failed), self.workload, self.size, devices, seed=seed)

    def __str__(self) -> str:
        cut = f", link {self.cut} cut" if self.cut else ""
        gpus = ",".join(map(str, self.gpus))
        what = f"{self.workload} of {format_size(self.size)}"
        if self.workload == "all-to-all":
            what += f" (a copy of {format_size(self.size // len(self.gpus))} to each peer)"
        return f"{self.machine}{cut}, {what} on GPUs {gpus}"


COPY = Case("dgx1", "copy", (0, 1))
# In an all-to-all of two, each keeps half of its buffer, and so sends `SMALL_BYTES`.
EXCHANGE = Case("dgx1", "all-to-all", (0, 1), size=2 * SMALL_BYTES)
GANGED = Case("s822lc", "copy", (0, 1))
ALL_REDUCE = {gpus: Case("dgx1", "all-reduce", range(gpus)) for gpus in (2, 3, 4, 8, 5)}
CUT = Case("dgx1", "all-reduce", range(8), cut="0-1")

LARGE_COPY = replace(COPY, size=LARGE_COPY_BYTES)
LARGE_EXCHANGE = replace(EXCHANGE, size=2 * LARGE_COPY_BYTES)
LARGE_GANGED = replace(GANGED, size=LARGE_COPY_BYTES)
NO_LINK = Case("dgx1", "copy", (0, 5), size=LARGE_COPY_BYTES)
LARGE_ALL_REDUCE = {gpus: replace(case, size=LARGE_BYTES) for gpus, case in ALL_REDUCE.items()}
PCIE_ALL_REDUCE = Case("pcie", "all-reduce", range(8), size=LARGE_BYTES)
LATER = {
    generation: Case(machine, "all-reduce", range(8), size=LARGE_BYTES)
    for generation, machine in enumerate(("dgx1v", "hgx-a100-8", "hgx-h100-8", "hgx-b200-8"), 2)
}
SWITCHED_COPY = {
    generation: replace(LATER[generation], workload="copy", gpus=(0, 1)) for generation in (3, 4, 5)
}

# PCIe has no hardware here, and the later machines would each need builds of their own.
SIMULATED = (COPY, EXCHANGE, GANGED, *(ALL_REDUCE[gpus] for gpus in (2, 3, 4, 8)), CUT)
ONLY_ESTIMATED = (
    *(LARGE_COPY, LARGE_EXCHANGE, LARGE_GANGED, NO_LINK, ALL_REDUCE[5], PCIE_ALL_REDUCE),
    *LARGE_ALL_REDUCE.values(),
    *LATER.values(),
    *SWITCHED_COPY.values(),
)


@dataclass(frozen=True)
class Results:
    """All but `estimated` stay empty if nothing is simulated."""

    seed: int
    estimated: dict[Case, Outcome]
    simulated: dict[Case, Outcome] = field(default_factory=dict)
    efficiency: dict[tuple[int, bool], float] = field(default_factory=dict)
    """Payload over raw rate, by payload in bytes and whether both ends write."""
    goodput: dict[float, float] = field(default_factory=dict)
    """By bit error rate."""


def goodput_point(ber: float) -> Point:
    return Point(ber, PACKET_FLITS, GOODPUT_CABLE_CYCLES)


def run_all(seed: int, *, simulate: bool) -> Results:
    estimated = {case: estimate(case.job(seed)) for case in (*SIMULATED, *ONLY_ESTIMATED)}
    if not simulate:
        return Results(seed, estimated)
    try:
        goodput = {
            ber: Shard(LinkConfig(), goodput_point(ber), GOODPUT_CYCLES, False, seed).run().goodput
            for ber in _announced(ERROR_RATES, "the link", "bit error rate {:g}")
        }
        efficiency = dict(_efficiencies(seed))
    except ScoreboardError as error:
        raise ToolError(f"the simulation failed: {error} (seed {seed})") from None
    simulated = {case: run_rtl(case.job(seed)) for case in _announced(SIMULATED, "machines", "{}")}
    return Results(seed, estimated, simulated, efficiency, goodput)


def _efficiencies(seed: int) -> Iterator[tuple[tuple[int, bool], float]]:
    library = Library(exported(endpoint_verilog, EndpointConfig(window="all")), "nvbrick_endpoint")
    for payload in _announced(PAYLOADS, "the endpoint", "{}-byte writes"):
        for both_ways in (False, True):
            pair = EndpointPair(library, seed, wiring=Wiring(delay=ENDPOINT_CABLE_CYCLES))
            pair.train()
            share = share_of_raw_rate(pair, "write", both_ways=both_ways, burst_bytes=payload)
            yield (payload, both_ways), share


def _announced(items: Sequence[T], subject: str, form: str) -> Iterator[T]:
    """Lines rather than a bar, since builds and machine runs report progress of their own."""
    for number, item in enumerate(items, 1):
        print(
            f"Simulating {subject}, {number} of {len(items)}:", form.format(item), file=sys.stderr
        )
        yield item
