"""An NVLink-style interconnect in Amaranth. Rule numbers, such as R5, refer to docs/protocol.md."""

from .fabric import Node, NodeConfig, Switch, SwitchConfig
from .link import Link, LinkConfig
from .transaction import Endpoint, EndpointConfig

__all__ = [
    "Endpoint",
    "EndpointConfig",
    "Link",
    "LinkConfig",
    "Node",
    "NodeConfig",
    "Switch",
    "SwitchConfig",
]
