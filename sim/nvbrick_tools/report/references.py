"""What others published or measured. Nothing of nvbrick's own is written down here."""

from .figures import Figure

SECOND_HAND = (
    "second-hand accounts of NVLink 1.0, such as en.wikichip.org/wiki/NVLink; we found it in no"
    " text of NVIDIA's"
)
TARTAN = "Tartan benchmark (Ang Li, PNNL) on a DGX-1 (P100), github.com/uuudown/Tartan"
DELL = (
    'Han, Xu and Dandapanthula, "HPC Applications Performance on V100", Dell EMC, 2017, table 3,'
    " on a C4130 (P100)"
)
LATER_SOURCES = (
    "on GitHub: stas00/ml-engineering at 744d01e, network/README.md; NVIDIA/nccl issue 1455;"
    " NVIDIA/nccl-tests issues 149 and 212"
)


def _published(value: float, unit: str, source: str, tag: str, is_input: bool = False) -> Figure:
    return Figure(value, unit, "published", source, tag, is_input, decimals=None)


def _efficiency(percent: float) -> Figure:
    return _published(percent, "%", SECOND_HAND, "second-hand")


def _raw_rate(rate: float, generation: int) -> Figure:
    return _published(rate, "GB/s", f"NVIDIA, for NVLink {generation}.0", "NVIDIA", is_input=True)


def _tartan(rate: float, size: str, what: str, file: str) -> Figure:
    source = f"{what} of {size}; {TARTAN}, microbenchmark/{file}"
    return Figure(rate, "GB/s", "measured", source, f"Tartan, {size}")


def _copy(rate: float, size: str, pair: str = "GPU0 and GPU1") -> Figure:
    return _tartan(rate, size, f"{pair}, copies", "scale_up_p2p_packet/dgx-1_packet.txt")


def _all_reduce(rate: float, size: str, file: str) -> Figure:
    return _tartan(
        rate, size, "NCCL's bus bandwidth in an all-reduce", f"scale_up_cl/nccl-v2/{file}"
    )


def _later(rate: float, up_to: float | None = None) -> Figure:
    """A figure for a later generation. If it is a range, `rate` is the lower end."""
    span = f"{rate} to {up_to}, " if up_to else ""
    source = f"{span}at large sizes on 8 GPUs; {LATER_SOURCES}"
    return Figure(rate, "GB/s", "measured", source, f"{span}large sizes", decimals=None)


EFFICIENCY = {
    # By payload in bytes, and whether a flit comes back for each packet.
    (256, False): _efficiency(94.12),
    (64, False): _efficiency(80),
    (256, True): _efficiency(88.9),
    (64, True): _efficiency(66.7),
}

# Raw rates, both ways together. They set the simulation's clock, so they are inputs.
LINK_RATE = _raw_rate(40, 1)
GPU_RATES = {
    generation: _raw_rate(rate, generation)
    for generation, rate in {1: 160, 2: 300, 3: 600, 4: 900, 5: 1800}.items()
}
PCIE_RATE = _published(32, "GB/s", "the nominal rate of PCIe gen 3 x16", "nominal", is_input=True)

ONE_WAY = _copy(17.76, "4 MiB")
BOTH_WAYS = _copy(35.67, "4 MiB")
ALL_REDUCE = {8: _all_reduce(37.66, "4 MiB", "packet.txt")}

LARGE_ONE_WAY = _copy(18.48, "256 MiB")
LARGE_BOTH_WAYS = _copy(36.95, "256 MiB")
NO_LINK = _copy(10.73, "256 MiB", "GPU0 and GPU5")
GANGED = Figure(36.39, "GB/s", "measured", f"size unknown; {DELL}", "Dell, size unknown")
LARGE_ALL_REDUCE = {
    gpus: _all_reduce(rate, "1 GiB", "bandwidth.txt")
    for gpus, rate in {2: 17.28, 3: 34.56, 4: 52.09, 8: 62.24, 5: 5.57}.items()
}

# By generation.
LATER_COPY = {3: _later(274), 4: _later(376)}
LATER_RING = {3: _later(230, 235), 4: _later(365, 370), 5: _later(682)}
LATER_IN_SWITCH = {4: _later(480), 5: _later(838)}
