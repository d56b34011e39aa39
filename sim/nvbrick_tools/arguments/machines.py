"""The commands about whole machines."""

from argparse import ArgumentParser, BooleanOptionalAction
from pathlib import Path

from . import choices
from .shared import add_seed_option
from .values import byte_count, error_rate, whole_number

# More would push the summary off the screen.
LISTED_ENDS = 32
# Fixed, so that two people who make the report get the same one.
REPORT_SEED = 1


def topology(parser: ArgumentParser) -> None:
    """Check and draw a machine: a built-in one, a TOML file, or the output of
    nvidia-smi topo -m.
    """
    _add_machine_options(parser, required=False)
    add = parser.add_argument
    add("-o", "--output", type=Path, metavar="FILE", help="a drawing, as .svg, .png or .pdf")
    add("--toml", action="store_true", help="print the machine as a TOML file, to edit")
    parser.epilog = "Without a machine, lists the built-in ones."


def system(parser: ArgumentParser) -> None:
    """Run a workload on a multi-GPU machine, on the generated hardware or as an estimate."""
    _add_machine_options(parser)
    add = parser.add_argument
    add("--workload", choices=choices.WORKLOADS, default="copy", help="default: %(default)s")
    add(
        "--size",
        type=byte_count,
        default="4MiB",
        metavar="BYTES",
        help="of the copy, of each GPU's buffer, or of the atomics' table (default: %(default)s)",
    )
    add(
        "--gpus",
        metavar="LIST",
        help="such as 0,1 or 0-3 or cpu0,0 (default: 0,1 for a copy, all for a collective, and 0"
        " with its NVLink peers for atomics)",
    )
    add(
        "--operations",
        type=whole_number(1, 1_000_000),
        default=choices.DEFAULT_OPERATIONS,
        metavar="N",
        help="atomics from each GPU (default: %(default)s)",
    )
    add("--ber", type=error_rate, default=0.0, metavar="RATE", help="on every cable")
    add(
        "--fail-link",
        action="append",
        default=[],
        metavar="LINK",
        help="cut this link before the run: its number, or a pair such as 0-1; may be repeated",
    )
    add("--engine", choices=choices.ENGINES, help="default: rtl, unless the machine is beyond it")
    add(
        "--counters",
        action=BooleanOptionalAction,
        help=f"list each link's use and counters (default: up to {LISTED_ENDS} link ends)",
    )
    add(
        "-o",
        "--output",
        type=Path,
        metavar="FILE",
        help="draw each link's use, as .svg, .png or .pdf",
    )
    add_seed_option(parser)


def report(parser: ArgumentParser) -> None:
    """Write a page that sets nvbrick's figures beside the published and measured ones."""
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        required=True,
        metavar="FILE.html",
        help="the page; its figures go beside it in FILE.csv",
    )
    parser.add_argument(
        "--engine",
        choices=("rtl", "estimate"),
        default="rtl",
        help="estimate needs no simulator, and leaves the simulated cells empty (default: rtl)",
    )
    add_seed_option(parser, REPORT_SEED)


def _add_machine_options(parser: ArgumentParser, *, required: bool = True) -> None:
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
        choices=choices.GENERATIONS,
        help="of NVLink, from 1 (P100) to 5 (B200) (default: the machine's own, or a guess)",
    )
    add = group.add_mutually_exclusive_group().add_argument
    for option, value, meaning in (
        ("--switched", True, "a GPU's links to switches"),
        ("--direct", False, "the links between two GPUs"),
    ):
        text = f"nvidia-smi's NV# counts {meaning}"
        add(option, dest="switched", action="store_const", const=value, help=text)
