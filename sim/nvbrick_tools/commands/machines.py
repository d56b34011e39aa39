"""Naming and drawing a machine, for the commands that take one."""

from argparse import ArgumentParser, Namespace
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory

from ..errors import ToolError
from ..topology import GENERATIONS, Routes, Topology, load
from ..userio.files import publish, refuse_overwriting, require_writable

PICTURES = (".svg", ".png", ".pdf")


def add_machine_options(parser: ArgumentParser, *, required: bool = True) -> None:
    group = parser.add_argument_group("the machine")
    group.add_argument(
        "machine",
        nargs=None if required else "?",
        metavar="NAME|FILE",
        help="a built-in machine, a TOML file or the output of nvidia-smi topo -m; "
        "- reads standard input",
    )
    group.add_argument(
        "--generation",
        type=int,
        choices=GENERATIONS,
        help="of NVLink, from 1 (P100) to 5 (B200) (default: the machine's own, or a guess)",
    )
    add = group.add_mutually_exclusive_group().add_argument
    for option, value, meaning in (
        ("--switched", True, "a GPU's links to switches"),
        ("--direct", False, "the links between two GPUs"),
    ):
        text = f"nvidia-smi's NV# counts {meaning}"
        add(option, dest="switched", action="store_const", const=value, help=text)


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

    with TemporaryDirectory() as scratch:
        finished = Path(scratch, f"machine{target.suffix}")
        save_drawing(routes.topology, finished, use, routes.failed, caption)
        publish(finished, target)
