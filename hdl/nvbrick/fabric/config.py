"""The options of a node and of a switch."""

from dataclasses import dataclass, field

from ..link import LinkConfig
from ..transaction.config import (
    DEFAULT_TIMEOUT,
    MAX_LINKS,
    Window,
    check_atomics,
    check_port,
    check_window,
)
from ..transaction.format import DESTINATION_BITS

MAX_SWITCH_PORTS = 72
# Three clients and a copy channel take 2 bits of `source`, which leaves 7 for the largest switch.
MAX_CLIENTS = 3
# A port that is down holds up its senders, so a switch gives up sooner than an endpoint.
SWITCH_TIMEOUT = 50_000


@dataclass(frozen=True)
class SwitchConfig:
    """Raises `ValueError` for a switch that cannot be built."""

    ports: int = 4
    link: LinkConfig = field(default_factory=LinkConfig)
    timeout: int = SWITCH_TIMEOUT

    def __post_init__(self) -> None:
        if not 2 <= self.ports <= MAX_SWITCH_PORTS:
            raise ValueError(f"a switch has 2 to {MAX_SWITCH_PORTS} ports, not {self.ports}")
        check_port(self.link, self.timeout)


@dataclass(frozen=True)
class NodeConfig:
    """Raises `ValueError` for a node that cannot be built."""

    links: int = 4
    link: LinkConfig = field(default_factory=LinkConfig)
    timeout: int = DEFAULT_TIMEOUT
    clients: int = 1
    atomics: bool = True
    window: Window = None
    """Required: the addresses within this node that its links may touch, or "all"."""
    sole_writer: bool = False

    def __post_init__(self) -> None:
        if not 1 <= self.links <= MAX_LINKS:
            raise ValueError(f"a node has 1 to {MAX_LINKS} links, not {self.links}")
        if not 1 <= self.clients <= MAX_CLIENTS:
            raise ValueError(f"a node has 1 to {MAX_CLIENTS} clients, not {self.clients}")
        check_port(self.link, self.timeout)
        check_window(self.window, DESTINATION_BITS.start)
        check_atomics(self.atomics, self.sole_writer)
