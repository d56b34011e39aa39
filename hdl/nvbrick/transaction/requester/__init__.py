"""The requester: an AXI4 subordinate that turns bursts into requests."""

from .requester import Requester

__all__ = ["Requester"]
