"""Write the link as one Verilog-2005 file."""

from argparse import ArgumentParser, Namespace

from .options import Result, add_module_options, add_output_option, deliver_text, generate


def add_arguments(parser: ArgumentParser) -> None:
    add_output_option(parser)
    add_module_options(parser)


def run(arguments: Namespace) -> Result:
    return deliver_text(arguments, "verilog", *generate(arguments))
