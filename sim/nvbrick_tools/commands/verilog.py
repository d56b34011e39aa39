"""Write a link, an endpoint or a switch as one Verilog-2005 file."""

from argparse import ArgumentParser, Namespace

from .modules import add_module_options, generate
from .options import Result, add_output_option, deliver_text


def add_arguments(parser: ArgumentParser) -> None:
    add_output_option(parser)
    add_module_options(parser)


def run(arguments: Namespace) -> Result:
    return deliver_text(arguments, "verilog", *generate(arguments))
