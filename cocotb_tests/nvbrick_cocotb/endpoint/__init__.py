"""The user's side of one `nvbrick_endpoint`."""

from .burst import Burst
from .driver import EndpointDriver
from .manager import Reply

__all__ = ["Burst", "EndpointDriver", "Reply"]
