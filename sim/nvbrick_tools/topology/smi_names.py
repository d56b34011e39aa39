"""The GPUs that the text around nvidia-smi's matrix names."""

import re
from dataclasses import dataclass

from .generations import GENERATIONS, Generation

RACK_GPUS = ("GB200", "GB300")
# Workstation and gaming Ampere has 4 links, at 112.5 GB/s for all of them both ways.
_SLOW_AMPERE = r"A40|RTX ?(?:3090|A4500|A5000|A5500|A6000)"
_SLOW_AMPERE_GB_S = 112.5 / 8
_TURING = r"TITAN RTX|RTX ?20[78]0|(?<=QUADRO )RTX ?[568]000"
# The generation, the most links, and the names.
_FAMILIES = (
    (1, 4, r"G?P100"),
    (2, 6, r"G?V100S?"),
    (2, 2, _TURING),
    (3, 12, r"A100|A800|A30"),
    (3, 4, _SLOW_AMPERE),
    (4, 18, r"G?H200|H100|H800|H20"),
    (5, 18, r"B100|G?B[23]00"),
)
_MAKER = r"(?:NVIDIA|TESLA|GEFORCE|QUADRO)[ _-]"
# A word of its own, or after a count as in 8xH100.
_WORD_START = r"(?:(?<![A-Z0-9])|(?<=[0-9]X))"
_UUID = re.compile(r"[0-9A-F]{8}(?:-[0-9A-F]{4}){3}-[0-9A-F]{12}")


@dataclass(frozen=True)
class Model:
    name: str
    generation: Generation
    links: int
    """The most that it has."""

    @property
    def notes(self) -> list[str]:
        if not re.fullmatch(_SLOW_AMPERE, self.name):
            return []
        return [
            f"A real {self.name}'s links run at {_SLOW_AMPERE_GB_S:.2f} GB/s each way, and not at "
            f"the {self.generation.link_gb_s:g} of its generation, so figures here are too high."
        ]


def named_models(text: str) -> list[Model]:
    """The earliest first. A host or a title may have any name, so the driver's wording wins."""
    text = " ".join(_UUID.sub("", text.upper()).split())
    for start in (_MAKER, _WORD_START):
        found = [
            Model(name, GENERATIONS[generation], links)
            for generation, links, names in _FAMILIES
            for name in dict.fromkeys(re.findall(f"{start}({names})(?![A-Z0-9])", text))
        ]
        if found:
            return found
    return []
