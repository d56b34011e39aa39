"""Write the link as one Verilog-2005 file."""

from argparse import ArgumentParser, Namespace
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory

from nvbrick.verilog import link_verilog

from ..files import publish, require_writable
from .options import Result, add_link_options, link_config


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "-o", "--output", type=Path, metavar="FILE", help="default: standard output"
    )
    add_link_options(parser)


def run(arguments: Namespace) -> Result:
    config = link_config(arguments)
    fields: dict[str, object] = {"module": "nvbrick_link", "options": asdict(config)}
    if not arguments.output:
        verilog = link_verilog(config)
        return Result(verilog, {**fields, "verilog": verilog})

    require_writable(arguments.output)
    with TemporaryDirectory() as scratch:
        finished = Path(scratch, "link.v")
        finished.write_text(link_verilog(config))
        publish(finished, arguments.output)
    return Result("", {**fields, "file": str(arguments.output)})
