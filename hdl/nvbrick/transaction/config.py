"""The options of the transaction layer."""

from dataclasses import dataclass, field

from ..link import LinkConfig
from .format import ADDRESS_BITS, PAGE_BITS

MAX_LINKS = 18
DEFAULT_TIMEOUT = 1_000_000
# Training over the longest cable takes about 3,000 cycles.
MIN_TIMEOUT = 4096
MAX_TIMEOUT = (1 << 32) - 1


def check_port(link: LinkConfig, timeout: int) -> None:
    if link.frames:
        raise ValueError("a link that carries transactions cannot carry frames too")
    if not MIN_TIMEOUT <= timeout <= MAX_TIMEOUT:
        raise ValueError(
            f"the time-out must be {MIN_TIMEOUT:,} to {MAX_TIMEOUT:,} cycles, not {timeout:,}"
        )


def check_window(window: range | None) -> None:
    if window is None:
        return
    if not 0 <= window.start < window.stop <= 1 << ADDRESS_BITS or window.step != 1:
        raise ValueError(f"the window must hold some addresses, all of {ADDRESS_BITS} bits")
    if (window.start | window.stop) % (1 << PAGE_BITS):
        raise ValueError(
            f"the window must begin and end on multiples of 4 KiB, not {window.start:#x}"
            f" and {window.stop:#x}"
        )


@dataclass(frozen=True)
class EndpointConfig:
    """Raises `ValueError` for an endpoint that cannot be built."""

    links: int = 1
    link: LinkConfig = field(default_factory=LinkConfig)
    timeout: int = DEFAULT_TIMEOUT
    """Cycles out of service after which a link's outstanding requests fail (X10)."""
    window: range | None = None
    """The only addresses that the far end may touch. Others get DECERR."""
    atomics: bool = True
    """Whether the far end's atomics are run, or refused as by a CPU (X7)."""
    native: bool = False
    """Local requests come on the native streams, in place of `s_axi`."""

    def __post_init__(self) -> None:
        if not 1 <= self.links <= MAX_LINKS:
            raise ValueError(f"an endpoint has 1 to {MAX_LINKS} links, not {self.links}")
        check_port(self.link, self.timeout)
        check_window(self.window)
