"""`nvbrick verilog`: write a link, an endpoint, a switch or a node as one Verilog-2005 file."""

from argparse import Namespace

from .modules import generate
from .results import Result, deliver_text


def run(arguments: Namespace) -> Result:
    return deliver_text(arguments, "verilog", *generate(arguments))
