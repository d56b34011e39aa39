"""Known-answer vectors, as docs/reference/vectors.md describes them."""

from ..training import VERSION
from . import wire
from .exchange import exchange
from .transactions import transaction_cases

FORMAT_VERSION = 1
"""Changes only if an existing key does. What is on the wire changes only with `VERSION`."""


def known_answers() -> dict[str, object]:
    return {
        "format_version": FORMAT_VERSION,
        "protocol_version": VERSION,
        "crc": wire.crc_cases(),
        "codewords": wire.codeword_cases(),
        "keystream": wire.keystream_cases(),
        "striping": wire.striping_cases(),
        "training": wire.training_cases(),
        "exchange": exchange(),
        "tagged": {"training": wire.identify_cases(), "codewords": wire.tagged_codeword_cases()},
        "transactions": transaction_cases(),
    }
