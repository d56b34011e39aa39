"""Write the link as one Verilog-2005 file."""

from argparse import ArgumentParser, Namespace
from dataclasses import asdict

from nvbrick.verilog import DEFAULT_NAME, link_verilog

from . import options


def add_arguments(parser: ArgumentParser) -> None:
    options.add_output_option(parser)
    parser.add_argument(
        "--name",
        default=DEFAULT_NAME,
        help="of the module, and the prefix of its submodules (default: %(default)s)",
    )
    options.add_link_options(parser)
    options.add_port_options(parser)


def run(arguments: Namespace) -> options.Result:
    config = options.link_config(arguments)
    with options.refusing():
        verilog = link_verilog(config, arguments.name)
    found: dict[str, object] = {"module": arguments.name, "options": asdict(config)}
    return options.deliver_text(arguments, "verilog", verilog, found)
