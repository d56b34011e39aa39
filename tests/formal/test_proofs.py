"""That each proof holds, and fails on a broken design. `make formal` goes deeper where it can."""

from dataclasses import replace

import pytest

from nvbrick.link import Intake, crc, receive_buffer, replay_buffer, sequencer
from nvbrick.transaction.port import credits, packet_filter, sender

from . import proofs
from .catalogue import PROOFS

# Cycles that are enough to find the fault that is planted below.
QUICK_DEPTHS = {"replay_buffer": 20, "delivery": 20}


def quick(name):
    return replace(PROOFS[name], depth=QUICK_DEPTHS.get(name))


@pytest.mark.parametrize("name", [name for name, proof in PROOFS.items() if proof.depth is None])
def test_a_proof_holds_for_all_time_and_is_not_vacuous(name, tmp_path):
    assert PROOFS[name].holds(tmp_path)
    assert PROOFS[name].unreached_covers(tmp_path) == []


@pytest.mark.parametrize("name", [name for name, proof in PROOFS.items() if proof.depth])
def test_a_bounded_proof_holds_as_far_as_its_planted_fault_is_found(name, tmp_path):
    assert quick(name).holds(tmp_path)


class TakesNineteenFlits(Intake):
    def __init__(self):
        super().__init__()
        self._longest = 19


def takes_any_number(m, name, a, b):
    return (a == b) | (name == "number")


FAULTS = {
    "crc": (crc, "POLYNOMIAL", 0x372313B ^ 0x400),
    "intake": (proofs, "Intake", TakesNineteenFlits),
    "receive_buffer": (receive_buffer, "SPARE_ROWS", 1),
    "replay_buffer": (replay_buffer, "SPARE_FLITS", 1),
    "delivery": (sequencer, "are_equal", takes_any_number),
    "credit_loop": (credits, "THRESHOLD", 16),
    "credits_spent": (sender, "TRANSACTION_BITS", 14),
    "credits_freed": (packet_filter, "is_request", lambda header: header.kind != 0),
}


@pytest.mark.parametrize("name", PROOFS)
def test_a_proof_fails_on_a_broken_design(name, tmp_path, monkeypatch):
    monkeypatch.setattr(*FAULTS[name])
    assert not quick(name).holds(tmp_path)
