"""The golden model of the nvbrick link: exact to the bit on the wire, and free in its timing.

It is written from docs/protocol.md alone, and comments cite that page's rules by number.
A *word* is the 128-bit value on a port in one cycle. A *SerDes word* has any width (L7).
"""

from . import crc, flit, lanes, scrambler, tags, training
from .channel import Channel, Wiring
from .flit import Header
from .monitor import Deadlines, EndMonitor, Event, Monitor, ProtocolError, Statistics, Violation
from .packet import Packet
from .partner import Partner
from .scoreboard import Scoreboard
from .serdes import Gearbox, WordFinder
from .tags import TagIdle
from .training import Message

__all__ = [
    "Channel",
    "Deadlines",
    "EndMonitor",
    "Event",
    "Gearbox",
    "Header",
    "Message",
    "Monitor",
    "Packet",
    "Partner",
    "ProtocolError",
    "Scoreboard",
    "Statistics",
    "TagIdle",
    "Violation",
    "Wiring",
    "WordFinder",
    "crc",
    "flit",
    "lanes",
    "scrambler",
    "tags",
    "training",
]
