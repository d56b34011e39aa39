"""The transaction layer: remote reads, writes and atomics (sections 8 to 11 of the protocol)."""

from ..axi import AXI4, AXI4_WITH_ATOMICS, Status
from .completer import Completer, Lock
from .config import EndpointConfig
from .crossbar import Crossbar
from .endpoint import Endpoint
from .exchange import EXCHANGE, INBOUND
from .format import HEADER, PACKETS, Kind, Operation
from .native import NativeRequester
from .port import Port
from .requester import Requester
from .steering import Steering

__all__ = [
    "AXI4",
    "AXI4_WITH_ATOMICS",
    "EXCHANGE",
    "HEADER",
    "INBOUND",
    "PACKETS",
    "Completer",
    "Crossbar",
    "Endpoint",
    "EndpointConfig",
    "Kind",
    "Lock",
    "NativeRequester",
    "Operation",
    "Port",
    "Requester",
    "Status",
    "Steering",
]
