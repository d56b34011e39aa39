"""The quick proofs, and that every proof fails on a broken design. `make formal` runs them all."""

import pytest

from nvbrick.link import crc, intake, receive_buffer, replay_buffer
from nvbrick.transaction.port import credits, screen, sender
from tests.formal.catalogue import PROOFS
from tests.formal.harness import SMALL_SIZES


@pytest.mark.parametrize(
    "name", ["crc", "intake", "receive_buffer", "credit_loop", "credits_spent", "credits_freed"]
)
def test_a_proof_holds_for_all_time_and_is_not_vacuous(name, tmp_path):
    assert PROOFS[name].depth is None and PROOFS[name].holds(tmp_path)
    assert PROOFS[name].unreached_covers(tmp_path) == []


def takes_any_number(m, name, a, b):
    return (a == b) | (name == "number")


@pytest.mark.parametrize(
    ("name", "module", "constant", "value"),
    [
        ("crc", crc, "POLYNOMIAL", 0x372313B ^ 0x400),
        ("intake", intake, "MAX_PACKET_FLITS", 19),
        ("receive_buffer", receive_buffer, "SPARE_FLITS", 1),
        ("replay_buffer", replay_buffer, "SPARE_FLITS", 1),
        ("delivery", receive_buffer, "are_equal", takes_any_number),
        ("credit_loop", credits, "THRESHOLD", 16),
        ("credits_spent", sender, "TRANSACTION_BITS", 14),
        ("credits_freed", screen, "is_request", lambda header: header.kind != 0),
    ],
)
def test_a_proof_fails_on_a_broken_design(name, module, constant, value, tmp_path, monkeypatch):
    if PROOFS[name].small:
        monkeypatch.setitem(SMALL_SIZES[module], constant, value)
    else:
        monkeypatch.setattr(module, constant, value)
    assert not PROOFS[name].holds(tmp_path)
