"""What whole machines are made of: nodes and switches (section 12 of the protocol)."""

from .config import NodeConfig, SwitchConfig
from .node import Node
from .switch import Switch

__all__ = ["Node", "NodeConfig", "Switch", "SwitchConfig"]
