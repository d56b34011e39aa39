"""A passive monitor that holds both ends of a link to the specification.

What an end sends is decoded exactly. What it heard is known only within bounds, so each rule uses
the bound that favours the end: an action needs a cause that *may* have been heard, and a deadline
runs only from one that *surely* was.
"""

from .deadlines import Deadlines
from .link import Monitor
from .lone import EndMonitor
from .report import Event, ProtocolError, Statistics, Violation

__all__ = [
    "Deadlines",
    "EndMonitor",
    "Event",
    "Monitor",
    "ProtocolError",
    "Statistics",
    "Violation",
]
