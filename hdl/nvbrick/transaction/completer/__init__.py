"""The completer: an AXI4 manager that runs the far end's requests, atomics included."""

from .completer import Completer
from .lock import Lock

__all__ = ["Completer", "Lock"]
