"""`nvbrick registers`: write the register map of a link that was built with --registers."""

from argparse import Namespace

from nvbrick.bringup import c_header, markdown

from .results import Result, deliver_text

FORMATS = {"c": c_header, "markdown": markdown}


def run(arguments: Namespace) -> Result:
    text = FORMATS[arguments.format]()
    return deliver_text(arguments, "text", text, {"format": arguments.format})
