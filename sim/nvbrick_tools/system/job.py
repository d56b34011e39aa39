"""What is to be run, and what came of it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Self

from ..errors import ToolError
from ..topology import Device, Hop, Routes, Topology

WORKLOADS = ("copy", "all-reduce", "all-to-all", "atomics")
MAX_SIZE = 1 << 38
WORD_BYTES = 8
DEFAULT_OPERATIONS = 64

# Assumed latencies. They are in time, not cycles, since a faster link makes no memory quicker and
# no cable shorter. At generation 5 the memory takes 400 cycles, the most that a node hides by
# reading ahead.
MEMORY_NANOSECONDS = 128
CABLE_NANOSECONDS = 12.8


@dataclass(frozen=True)
class Job:
    routes: Routes
    workload: str
    devices: tuple[Device, ...]
    size: int
    """Bytes: of the copy, of each device's buffer in a collective, or of the atomics' table."""
    ber: float = 0
    operations: int = DEFAULT_OPERATIONS
    """Atomics from each device."""
    seed: int = 1

    def __post_init__(self) -> None:
        devices = self.devices
        for place, device in enumerate(devices):
            self.topology.node_id(device)
            if device in devices[:place]:
                raise ToolError(f"{device} is named twice")
        if self.workload == "copy" and len(devices) != 2:
            raise ToolError(
                f"a copy needs two GPUs, its source and its destination, not {len(devices)}"
            )
        if self.workload == "atomics" and devices[0].kind == "cpu":
            raise ToolError(f"{devices[0]} cannot hold the table, since a CPU refuses atomics")
        if self.workload != "atomics" and len(devices) < 2:
            raise ToolError(f"{self.workload} needs two GPUs or more")
        smallest = WORD_BYTES if self.workload == "atomics" else 1
        if not smallest <= self.size <= MAX_SIZE:
            raise ToolError(f"the size must be from {smallest} B to {MAX_SIZE >> 30} GiB")

    @classmethod
    def on(
        cls,
        routes: Routes,
        workload: str,
        size: int,
        devices: Sequence[Device] = (),
        *,
        ber: float = 0,
        operations: int = DEFAULT_OPERATIONS,
        seed: int = 1,
    ) -> Self:
        """With no `devices`: the first two GPUs for a copy, all of them for a collective, and for
        atomics the first with those that NVLink joins to it."""
        if not devices:
            topology = routes.topology
            devices = first, *others = topology.nodes[: topology.gpus]
            if workload == "copy":
                devices = devices[:2]
            elif workload == "atomics":
                whole = Routes(topology)
                devices = first, *([gpu for gpu in others if whole.count(gpu, first)] or others)
        return cls(routes, workload, tuple(devices), size, ber, operations, seed)

    @property
    def topology(self) -> Topology:
        return self.routes.topology

    @property
    def memory_cycles(self) -> int:
        return self.topology.generation.cycles(MEMORY_NANOSECONDS)

    @property
    def cable_cycles(self) -> int:
        return self.topology.generation.cycles(CABLE_NANOSECONDS)

    @property
    def counted_bytes(self) -> float:
        """What `bandwidth_gb_s` counts: for a collective, nccl-tests' bus bandwidth."""
        ranks = len(self.devices)
        return {
            "copy": self.size,
            "all-reduce": self.size * 2 * (ranks - 1) / ranks,
            "all-to-all": self.size * (ranks - 1) / ranks,
            "atomics": WORD_BYTES * self.operations * ranks,
        }[self.workload]


class Counters(NamedTuple):
    """Of one end of a link. The estimate gives expected values."""

    replays: float = 0
    recoveries: float = 0
    crc_errors: float = 0


@dataclass(frozen=True)
class Outcome:
    job: Job
    engine: str
    cycles: float
    """From the first request to the last response."""
    use: dict[Hop, float]
    """The share of those cycles in which each direction of a link took a packet's flit."""
    counters: dict[Hop, Counters]
    """The counters of the link end that each hop starts from."""
    notes: list[str] = field(default_factory=list)
    over_pcie: list[tuple[Device, Device]] = field(default_factory=list)

    @property
    def seconds(self) -> float:
        return self.cycles / (self.job.topology.generation.flit_ghz * 1e9)

    @property
    def bandwidth_gb_s(self) -> float:
        return self.job.counted_bytes / self.seconds / 1e9

    @property
    def use_by_link(self) -> dict[int, float]:
        """The use of each link's busier direction, by link number."""
        return {
            link.number: max(self.use.get(Hop(link, end), 0) for end in (link.a, link.b))
            for link in self.job.topology.links
        }
