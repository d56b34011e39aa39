"""Write known-answer vectors for the wire format, as JSON."""

import json
from argparse import ArgumentParser, Namespace

from nvbrick_model.vectors import known_answers

from .options import Result, add_output_option, deliver_text


def add_arguments(parser: ArgumentParser) -> None:
    add_output_option(parser)


def run(arguments: Namespace) -> Result:
    vectors = known_answers()
    versions = {key: vectors[key] for key in ("format_version", "protocol_version")}
    return deliver_text(arguments, "text", json.dumps(vectors, indent=1) + "\n", versions)
