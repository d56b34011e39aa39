"""A complete end of the transaction layer, on top of the link's partner."""

from .end import Peer
from .ticket import Ticket

__all__ = ["Peer", "Ticket"]
