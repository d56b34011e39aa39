"""What others published or measured. Nothing of nvbrick's own is written down here."""

from .figures import Figure

WHITEPAPER = "NVIDIA, for NVLink 1.0"
TARTAN = "Tartan benchmark (Ang Li, PNNL), on a DGX-1 (P100)"


def _published(
    value: float, unit: str, source: str = WHITEPAPER, tag: str = "NVIDIA", is_input: bool = False
) -> Figure:
    return Figure(value, unit, "published", source, tag, is_input, decimals=None)


def _measured(value: float, source: str = TARTAN, tag: str = "Tartan") -> Figure:
    return Figure(value, "GB/s", "measured", source, tag)


EFFICIENCY = {
    # By payload in bytes, and whether a flit comes back for each packet.
    (256, False): _published(94.12, "%"),
    (64, False): _published(80, "%"),
    (256, True): _published(88.9, "%"),
    (64, True): _published(66.7, "%"),
}

# Raw rates, both ways together. They set the simulation's clock, so they are inputs.
LINK_RATE = _published(40, "GB/s", is_input=True)
GPU_RATES = {
    generation: _published(rate, "GB/s", f"NVIDIA, for NVLink {generation}.0", is_input=True)
    for generation, rate in {1: 160, 2: 300, 3: 600, 4: 900, 5: 1800}.items()
}
PCIE_RATE = _published(32, "GB/s", "the nominal rate of PCIe gen 3 x16", "nominal", is_input=True)

ONE_WAY = _measured(18.48)
BOTH_WAYS = _measured(36.95)
NO_LINK = _measured(9.19)
GANGED = _measured(36.39, "measured by others on a Dell C4130 (P100)", "Dell C4130")
ALL_REDUCE = {
    gpus: _measured(rate, f"{TARTAN}, NCCL bus bandwidth")
    for gpus, rate in {2: 17.28, 3: 34.56, 4: 52.09, 8: 62.24, 5: 5.57}.items()
}
