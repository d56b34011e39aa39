"""cocotb drivers for `nvbrick_link` and `nvbrick_endpoint`, and the cable that joins two ends."""

from .cable import Cable, random_skew
from .driver import LinkDriver
from .endpoint import Burst, EndpointDriver
from .stream_checker import StreamChecker, StreamError

__all__ = [
    "Burst",
    "Cable",
    "EndpointDriver",
    "LinkDriver",
    "StreamChecker",
    "StreamError",
    "random_skew",
]
