"""Each proof, with its sizes and its reach."""

from . import credits, proofs
from .runner import Proof

PROOFS = {
    "crc": Proof(proofs.crc, small=False),
    "intake": Proof(proofs.intake, small=False),
    "receive_buffer": Proof(proofs.receive_buffer, small=True),
    "replay_buffer": Proof(proofs.replay_buffer, small=True, depth=26),
    "delivery": Proof(proofs.delivery, small=True, depth=24),
    "credit_loop": Proof(credits.credit_loop, small=False, inductive=True),
    "credits_spent": Proof(credits.credits_spent, small=False),
    "credits_freed": Proof(credits.credits_freed, small=False),
}
