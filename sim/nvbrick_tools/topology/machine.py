"""A machine: its devices, the NVLinks between them, and its PCIe tree."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from ..errors import ToolError
from .devices import Bundle, Device, Kind, Link
from .generations import Generation
from .pcie import PcieTree

MAX_NODES = 128
MAX_SWITCHES = 128
MAX_PORTS = 128


@dataclass(frozen=True)
class Topology:
    name: str
    generation: Generation
    gpus: int
    cpus: int
    """Only those that are NVLink nodes. The x86 CPUs of a DGX are in `pcie` alone."""
    switches: int
    links: tuple[Link, ...]
    pcie: PcieTree
    notes: tuple[str, ...] = ()
    """What is assumed or unconfirmed."""

    def __post_init__(self) -> None:
        check_size(self.gpus, self.cpus, self.switches)
        for link in self.links:
            self.require(link.a)
            self.require(link.b)
        check_ports(((link.a, link.b, 1) for link in self.links), self.generation)

    @property
    def switched(self) -> bool:
        return self.switches > 0

    @cached_property
    def devices(self) -> tuple[Device, ...]:
        return tuple(Device(kind, i) for kind, n in self._counts.items() for i in range(n))

    @property
    def nodes(self) -> tuple[Device, ...]:
        """The GPUs and CPUs, in the order of their `node_id`."""
        return self.devices[: self.gpus + self.cpus]

    def links_of(self, device: Device) -> tuple[Link, ...]:
        """In the order of its ports."""
        return self._attached[device]

    def ports(self, device: Device) -> int:
        return len(self._attached[device])

    @cached_property
    def bundles(self) -> dict[tuple[Device, Device], tuple[Link, ...]]:
        """The links between each two neighbours, the lesser device first."""
        found: dict[tuple[Device, Device], list[Link]] = {}
        for link in self.links:
            found.setdefault((min(link.a, link.b), max(link.a, link.b)), []).append(link)
        return {pair: tuple(links) for pair, links in found.items()}

    def between(self, a: Device, b: Device) -> tuple[Link, ...]:
        return self.bundles.get((min(a, b), max(a, b)), ())

    def node_id(self, device: Device) -> int:
        if self.require(device).kind == "switch":
            raise ToolError(f"{device} is a switch, not a GPU or a CPU")
        return device.index + (self.gpus if device.kind == "cpu" else 0)

    def device(self, text: str) -> Device:
        """Such as 3, gpu3, cpu0 or sw2."""
        return self.require(Device.parse(text))

    def require(self, device: Device) -> Device:
        count = self._counts[device.kind]
        if 0 <= device.index < count:
            return device
        first, last = Device(device.kind, 0), Device(device.kind, count - 1)
        has = {0: f"no {device.kind.replace('cpu', 'CPU')} on NVLink", 1: f"only {first}"}
        raise ToolError(
            f"{self.name} has no {device}: it has {has.get(count, f'{first} to {last}')}"
        )

    def link(self, number: int) -> Link:
        if 0 <= number < len(self.links):
            return self.links[number]
        has = f"links 0 to {len(self.links) - 1}" if self.links else "no NVLink"
        raise ToolError(f"{self.name} has no link {number}: it has {has}")

    def find_links(self, text: str) -> list[Link]:
        """One for each item between commas: a number, or a pair for the first link between them."""
        return [self._find_link(item.strip()) for item in text.split(",")]

    def _find_link(self, text: str) -> Link:
        if re.fullmatch(r"[0-9]{1,9}", text):
            return self.link(int(text))
        if len(ends := text.split("-")) != 2 or not all(ends):
            raise ToolError(f"{text!r} is not a link's number, or a pair such as 0-1 or gpu0-sw2")
        a, b = map(self.device, ends)
        if links := self.between(a, b):
            return links[0]
        peers = ", ".join(map(str, sorted({link.other(a) for link in self.links_of(a)})))
        raise ToolError(
            f"{self.name} has no link between {a} and {b}: {a} is linked to {peers or 'nothing'}"
        )

    @cached_property
    def _counts(self) -> dict[Kind, int]:
        return {"gpu": self.gpus, "cpu": self.cpus, "switch": self.switches}

    @cached_property
    def _attached(self) -> dict[Device, tuple[Link, ...]]:
        ports: dict[Device, dict[int, Link]] = {device: {} for device in self.devices}
        for link in self.links:
            ports[link.a][link.a_port] = ports[link.b][link.b_port] = link
        return {device: tuple(at[port] for port in range(len(at))) for device, at in ports.items()}


def check_size(gpus: int, cpus: int = 0, switches: int = 0) -> None:
    if gpus < 1:
        raise ToolError("a machine needs at least one GPU")
    if gpus + cpus > MAX_NODES:
        raise ToolError(f"{gpus + cpus} GPUs and CPUs are over the limit of {MAX_NODES}")
    if switches > MAX_SWITCHES:
        raise ToolError(f"{switches} switches are over the limit of {MAX_SWITCHES}")


def check_ports(bundles: Iterable[Bundle], generation: Generation) -> None:
    """Takes bundles, so that a file's counts can be checked before its links are made."""
    ports: Counter[Device] = Counter()
    for a, b, count in bundles:
        if a == b:
            raise ToolError(f"{a} is linked to itself")
        ports[a] += count
        ports[b] += count
    for device, count in ports.items():
        if device.kind == "gpu" and count > generation.links:
            raise ToolError(
                f"{device} has {count} links, but a GPU of {generation} has {generation.links}"
            )
        if count > MAX_PORTS:
            raise ToolError(f"{device} has {count} links, over the limit of {MAX_PORTS}")
