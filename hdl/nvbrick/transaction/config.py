"""The options of the transaction layer."""

from dataclasses import dataclass, field
from typing import Literal

from ..dimensions import FLIT_BITS
from ..link import LinkConfig
from .format import ADDRESS_BITS, PAGE_BITS

MAX_LINKS = 18
DEFAULT_TIMEOUT = 1_000_000
# Training over the longest cable takes about 3,000 cycles for each unit of reach.
MIN_TIMEOUT = 4096
MAX_TIMEOUT = (1 << 32) - 1

ALL_ADDRESSES = range(1 << ADDRESS_BITS)
Window = range | Literal["all"] | None


def check_port(link: LinkConfig, timeout: int) -> None:
    if link.pace > 1:
        raise ValueError(
            f"only a link handles {link.pace} flits a clock: remote memory has a data width of"
            f" {FLIT_BITS}, and needs --tx-clock for a wider SerDes word"
        )
    if link.data_width != FLIT_BITS:
        raise ValueError(f"only a link has a data width but {FLIT_BITS}, such as {link.data_width}")
    if link.frames:
        raise ValueError("a link that carries transactions cannot carry frames too")
    least = MIN_TIMEOUT * link.dimensions.reach
    if not least <= timeout <= MAX_TIMEOUT:
        raise ValueError(
            f"the time-out must be {least:,} to {MAX_TIMEOUT:,} cycles, not {timeout:,}"
        )


def check_window(window: Window, address_bits: int = ADDRESS_BITS) -> range:
    """The addresses that it stands for. There is no default, since none would be safe."""
    if window == "all":
        return ALL_ADDRESSES
    if not isinstance(window, range):
        raise ValueError(
            "say what the far end may touch on m_axi: window=range(BASE, BASE + SIZE), or"
            ' window="all"'
        )
    if not 0 <= window.start < window.stop <= 1 << address_bits or window.step != 1:
        raise ValueError(f"the window must hold some addresses, all of {address_bits} bits")
    if (window.start | window.stop) % (1 << PAGE_BITS):
        raise ValueError(
            f"the window must begin and end on multiples of 4 KiB, not {window.start:#x}"
            f" and {window.stop:#x}"
        )
    return window


def check_atomics(atomics: bool, sole_writer: bool) -> None:
    if sole_writer and not atomics:
        raise ValueError("being the sole writer matters only to atomics, which are turned off")


@dataclass(frozen=True)
class EndpointConfig:
    """Raises `ValueError` for an endpoint that cannot be built."""

    links: int = 1
    link: LinkConfig = field(default_factory=LinkConfig)
    timeout: int = DEFAULT_TIMEOUT
    """Cycles out of service, or with no progress, after which a link's requests fail (X10)."""
    window: Window = None
    """Required: the only addresses that the far end may touch, or "all". Others get DECERR."""
    atomics: bool = True
    """Whether the far end's atomics are run, or refused as by a CPU (X7)."""
    native: bool = False
    """Local requests come on the native streams, in place of `s_axi`."""
    sole_writer: bool = False
    """States that nothing else writes the memory, so that atomics need no AXI exclusives."""

    def __post_init__(self) -> None:
        if not 1 <= self.links <= MAX_LINKS:
            raise ValueError(f"an endpoint has 1 to {MAX_LINKS} links, not {self.links}")
        check_port(self.link, self.timeout)
        check_window(self.window)
        check_atomics(self.atomics, self.sole_writer)
