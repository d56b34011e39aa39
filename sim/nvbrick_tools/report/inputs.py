"""What we put in, read from the code that uses it."""

from ..batch.rates import LOAD_BYTES
from ..system.estimate import PCIE_EFFICIENCY, PCIE_NANOSECONDS
from ..system.job import CABLE_NANOSECONDS, MEMORY_NANOSECONDS
from ..system.plan import LINE_BYTES, PACKET_BYTES, PACKET_FLITS
from ..topology import GENERATIONS, load
from . import runs
from .figures import Figure, Named


def _published(value: float, unit: str) -> Figure:
    return Figure(value, unit, "published", "NVIDIA", is_input=True, decimals=None)


def _assumed(value: float, unit: str, decimals: int | None = None) -> Figure:
    return Figure(value, unit, "assumed", "nvbrick's choice", is_input=True, decimals=decimals)


def inputs() -> dict[str, dict[str, list[Figure]]]:
    """By heading, then by name."""
    pcie = load("dgx1").pcie
    return {
        "Published by NVIDIA": {
            "A flit": [_published(LINE_BYTES, "bytes")],
            "The largest payload": [_published(PACKET_BYTES, "bytes")],
            **{
                generation.gpu: [
                    _published(generation.links, "links"),
                    _published(generation.lanes, "lanes a link"),
                    _published(generation.lane_gbit_s, "Gb/s a lane"),
                ]
                for generation in GENERATIONS.values()
            },
        },
        "Latencies that we chose": {
            "A machine's memory": [_assumed(MEMORY_NANOSECONDS, "ns")],
            "A machine's cables": [_assumed(CABLE_NANOSECONDS, "ns")],
            "The cable for efficiency": [_assumed(runs.ENDPOINT_CABLE_CYCLES, "cycles")],
            "The cable for goodput": [_assumed(runs.GOODPUT_CABLE_CYCLES, "cycles")],
        },
        "PCIe, as we assume it": {
            "Each wire, one way": [_assumed(pcie.gb_s, "GB/s")],
            f"{pcie.cpu_link} between CPUs, one way": [_assumed(pcie.cpu_gb_s, "GB/s")],
            "Left by line code and headers": [_assumed(100 * PCIE_EFFICIENCY, "%", 2)],
            "There and back": [_assumed(PCIE_NANOSECONDS, "ns")],
        },
        "Sizes that we chose": {
            "Written for efficiency": [_assumed(LOAD_BYTES >> 10, "KiB")],
            "Packets for goodput": [_assumed(PACKET_FLITS, "flits")],
            "Each run for goodput": [_assumed(runs.GOODPUT_CYCLES, "cycles")],
            "A simulated copy or buffer": [_assumed(runs.SMALL_BYTES >> 20, "MiB")],
            "A large copy, generation 1": [_assumed(runs.LARGE_COPY_BYTES >> 20, "MiB")],
            "Any other large transfer": [_assumed(runs.LARGE_BYTES >> 20, "MiB")],
        },
    }


def flatten(groups: dict[str, dict[str, list[Figure]]]) -> list[Named]:
    return [
        (name, one) for group in groups.values() for name, some in group.items() for one in some
    ]
