"""cocotb drivers for each generated module, and the cable that joins two ends."""

from .cable import Cable, random_skew
from .driver import LinkDriver
from .endpoint import Burst, EndpointDriver
from .fabric import NodeDriver, SwitchDriver
from .stream_checker import StreamChecker, StreamError

__all__ = [
    "Burst",
    "Cable",
    "EndpointDriver",
    "LinkDriver",
    "NodeDriver",
    "StreamChecker",
    "StreamError",
    "SwitchDriver",
    "random_skew",
]
