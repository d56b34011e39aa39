"""Each proof, with its reach."""

from . import credits, proofs
from .runner import Proof

PROOFS = {
    "crc": Proof(proofs.crc),
    "intake": Proof(proofs.intake),
    "receive_buffer": Proof(proofs.receive_buffer),
    "replay_buffer": Proof(proofs.replay_buffer, depth=26),
    "delivery": Proof(proofs.delivery, depth=24),
    "credit_loop": Proof(credits.credit_loop, inductive=True),
    "credits_spent": Proof(credits.credits_spent),
    "credits_freed": Proof(credits.credits_freed),
}
