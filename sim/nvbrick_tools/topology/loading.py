"""Finds the machine that a user names."""

from os import PathLike

from ..errors import ToolError
from .catalogue import BUILT_INS, built_in_name
from .generations import GENERATIONS
from .machine import Topology


def load(
    name_or_file: str | PathLike[str],
    *,
    generation: int | None = None,
    switched: bool | None = None,
) -> Topology:
    if name := built_in_name(str(name_or_file)):
        return BUILT_INS[name].build(name, GENERATIONS[generation] if generation else None)
    raise ToolError(f"{name_or_file} is not a built-in machine")
