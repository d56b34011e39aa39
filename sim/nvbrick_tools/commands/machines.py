"""Naming and drawing a machine, for the commands that take one."""

from argparse import Namespace
from collections.abc import Mapping
from pathlib import Path

from ..errors import ToolError
from ..topology import Routes, Topology, load
from ..userio.files import draft_of, refuse_overwriting, require_writable

PICTURES = (".svg", ".png", ".pdf")


def machine(arguments: Namespace) -> Topology:
    return load(arguments.machine, generation=arguments.generation, switched=arguments.switched)


def check_picture(arguments: Namespace, hint: str = "") -> None:
    if not (target := arguments.output):
        return
    if target.suffix.lower() not in PICTURES:
        raise ToolError(f"-o needs a name that ends in .svg, .png or .pdf, not {target}{hint}")
    refuse_overwriting("-o", target, [Path(arguments.machine)])
    require_writable(target)


def write_picture(
    target: Path, routes: Routes, use: Mapping[int, float] | None = None, caption: str | None = None
) -> None:
    from ..topology.drawing import save_drawing  # slow to import

    with draft_of(target) as draft:
        save_drawing(routes.topology, draft, use, routes.failed, caption)
