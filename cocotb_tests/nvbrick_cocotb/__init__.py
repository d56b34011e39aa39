"""cocotb drivers for `nvbrick_link`, and the cable that joins it to a partner or another link."""

from .cable import Cable, random_skew
from .driver import LinkDriver
from .stream_checker import StreamChecker, StreamError

__all__ = ["Cable", "LinkDriver", "StreamChecker", "StreamError", "random_skew"]
