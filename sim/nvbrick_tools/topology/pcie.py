"""The PCIe tree, which carries what NVLink cannot."""

from dataclasses import dataclass
from itertools import pairwise

from .devices import Device
from .generations import Generation

# For each NVLink generation: the PCIe generation of its GPU, and one link between the Xeons of
# its time. Real machines have other CPUs too, and often several such links.
_HOSTS = {
    1: (3, "QPI", 19.2),
    2: (3, "QPI", 19.2),
    3: (4, "UPI", 22.4),
    4: (5, "UPI", 32.0),
    5: (5, "UPI", 40.0),
}
_X16_GB_S = {3: 16.0, 4: 32.0, 5: 64.0}

Place = tuple[int, ...]
"""Where a GPU hangs: its CPU's number, then those of the PCIe switches on the way down."""


@dataclass(frozen=True)
class Segment:
    """One direction of one wire, shared by every path that has it."""

    name: str
    gb_s: float
    """Raw, before the line code and packet headers."""


@dataclass(frozen=True)
class PcieTree:
    """Its CPUs are the machine's sockets, whether or not they have NVLinks."""

    places: tuple[Place, ...]
    """One for each GPU."""
    gb_s: float
    cpu_link: str
    cpu_gb_s: float

    @staticmethod
    def of(generation: Generation, places: tuple[Place, ...]) -> "PcieTree":
        pcie, cpu_link, cpu_gb_s = _HOSTS[generation.number]
        return PcieTree(places, _X16_GB_S[pcie], cpu_link, cpu_gb_s)

    def path(self, src: Device, dst: Device) -> list[Segment]:
        """Between GPUs or CPUs. Every two CPUs have a link of their own."""
        up, down = self._ancestry(src), self._ancestry(dst)
        shared = sum(a == b for a, b in zip(up, down, strict=False))
        turn = max(shared - 1, 0)
        climb, descent = self._wires(up[turn:][::-1]), self._wires(down[turn:])
        if shared:
            return climb + descent
        return [*climb, Segment(f"{self.cpu_link} {up[0]}>{down[0]}", self.cpu_gb_s), *descent]

    def relation(self, a: Device, b: Device) -> str:
        """nvidia-smi's word for the path between two nodes. Its NODE is PHB here."""
        first, second = self._place(a), self._place(b)
        if first[0] != second[0]:
            return "SYS"
        if len(first) == 1 or first[:2] != second[:2]:
            return "PHB"
        return "PIX" if first == second else "PXB"

    def _place(self, device: Device) -> Place:
        return self.places[device.index] if device.kind == "gpu" else (device.index,)

    def _ancestry(self, device: Device) -> list[str]:
        if device.kind == "switch":
            raise ValueError(f"{device} is not on PCIe")
        if device.kind == "cpu":
            return [str(device)]
        cpu, *switches = self.places[device.index]
        return [f"CPU{cpu}", *(f"PCIE{switch}" for switch in switches), str(device)]

    def _wires(self, stops: list[str]) -> list[Segment]:
        return [Segment(f"{a}>{b}", self.gb_s) for a, b in pairwise(stops)]


def baseline_places(gpus: int) -> tuple[Place, ...]:
    """As in a DGX-1: two GPUs to a switch, and half of the switches to each of two CPUs."""
    switches = (gpus + 1) // 2
    return tuple((2 * (gpu // 2) // switches, gpu // 2) for gpu in range(gpus))


def rates_note(generation: Generation) -> str:
    pcie, cpu_link, cpu_gb_s = _HOSTS[generation.number]
    return (
        f"Assumed: every PCIe wire is gen {pcie} x16 ({_X16_GB_S[pcie]:g} GB/s each way), and one "
        f"{cpu_link} link ({cpu_gb_s:g} GB/s each way) joins two CPUs."
    )


BASELINE_NOTE = "Assumed: the DGX-1's PCIe tree, with two GPUs to a switch and up to two CPUs."
