"""`nvbrick vectors`: write known-answer vectors for the wire format, as JSON."""

import json
from argparse import Namespace

from nvbrick_model.vectors import known_answers

from .results import Result, deliver_text


def run(arguments: Namespace) -> Result:
    vectors = known_answers()
    versions = {key: vectors[key] for key in ("format_version", "protocol_version")}
    return deliver_text(arguments, "text", json.dumps(vectors, indent=1) + "\n", versions)
