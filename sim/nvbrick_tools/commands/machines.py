"""Naming a machine, for the commands that take one."""

from argparse import ArgumentParser, Namespace

from ..topology import GENERATIONS, Topology, load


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
