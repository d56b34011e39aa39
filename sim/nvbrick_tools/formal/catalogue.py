"""Each proof, with its sizes and its reach."""

from . import proofs
from .runner import Proof

PROOFS = {
    "crc": Proof(proofs.crc, small=False),
    "intake": Proof(proofs.intake, small=False),
    "receive_buffer": Proof(proofs.receive_buffer, small=True),
    "replay_buffer": Proof(proofs.replay_buffer, small=True, depth=26),
    "delivery": Proof(proofs.delivery, small=True, depth=24),
}
