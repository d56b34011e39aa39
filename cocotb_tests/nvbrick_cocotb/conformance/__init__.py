"""The suite behind `nvbrick check`: any design with the link's ports, against the partner."""

from .case import Case
from .delivery import DELIVERY
from .faults import FAULTS
from .misbehaviour import MISBEHAVIOUR
from .strangers import STRANGERS

CASES = {case.name: case for case in (*DELIVERY, *FAULTS, *MISBEHAVIOUR, *STRANGERS)}

__all__ = ["CASES", "Case"]
