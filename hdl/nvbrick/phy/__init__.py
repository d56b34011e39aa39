"""The brick: lanes, scrambling and training (sections 1 and 2 of the protocol)."""

from .aligner import Aligner
from .brick import Brick
from .crossing import Crossing
from .deskew import Deskew
from .gearbox import Gearbox
from .gearing import Gearing
from .interface import phy_signature
from .keystream import Keystream
from .lanes import Lanes
from .message_reader import MessageReader
from .receiver import Receiver
from .trainer import Trainer
from .transmitter import Transmitter
from .watchdog import SerdesWatchdog

__all__ = [
    "Aligner",
    "Brick",
    "Crossing",
    "Deskew",
    "Gearbox",
    "Gearing",
    "Keystream",
    "Lanes",
    "MessageReader",
    "Receiver",
    "SerdesWatchdog",
    "Trainer",
    "Transmitter",
    "phy_signature",
]
