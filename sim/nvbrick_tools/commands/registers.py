"""Write the register map of a link that was built with --registers."""

from argparse import ArgumentParser, Namespace

from nvbrick.bringup import c_header, markdown

from .options import Result, add_output_option, deliver_text

FORMATS = {"c": c_header, "markdown": markdown}


def add_arguments(parser: ArgumentParser) -> None:
    add_output_option(parser)
    parser.add_argument("--format", choices=FORMATS, default="c", help="default: a C header")


def run(arguments: Namespace) -> Result:
    text = FORMATS[arguments.format]()
    return deliver_text(arguments, "text", text, {"format": arguments.format})
