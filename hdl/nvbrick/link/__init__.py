"""The link layer: framing, CRC, replay and epochs (sections 3 to 6 of the protocol)."""

from .ack_tracker import AckTracker
from .config import LinkConfig
from .core import LinkCore
from .crc import CrcDivider, CrcGenerator
from .deframer import Deframer
from .elastic_buffer import ElasticBuffer
from .epoch import Epoch
from .framer import Framer
from .intake import Intake
from .link import Link
from .mark import MarkMatcher
from .partner import PartnerCheck, TagSource
from .reassembler import Reassembler
from .receive_buffer import ReceiveBuffer
from .replay_buffer import ReplayBuffer
from .segmenter import Segmenter
from .supervisor import Supervisor

__all__ = [
    "AckTracker",
    "CrcDivider",
    "CrcGenerator",
    "Deframer",
    "ElasticBuffer",
    "Epoch",
    "Framer",
    "Intake",
    "Link",
    "LinkConfig",
    "LinkCore",
    "MarkMatcher",
    "PartnerCheck",
    "Reassembler",
    "ReceiveBuffer",
    "ReplayBuffer",
    "Segmenter",
    "Supervisor",
    "TagSource",
]
