"""The user's side of an `nvbrick_switch` or an `nvbrick_node`."""

from .copier import Copy
from .node import NodeDriver
from .switch import SwitchDriver

__all__ = ["Copy", "NodeDriver", "SwitchDriver"]
