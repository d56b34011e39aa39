"""An NVLink-style interconnect in Amaranth. Rule numbers, such as R5, refer to docs/protocol.md."""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING

if TYPE_CHECKING:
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

_LAYERS = {"Link": "link", "Endpoint": "transaction", "Node": "fabric", "Switch": "fabric"}


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


# Hidden from type checkers, which would otherwise accept any name.
if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        """Imports a layer when it is first used, so that a lower one loads without the rest."""
        if name in __all__:
            return getattr(
                import_module(f".{_LAYERS[name.removesuffix('Config')]}", __name__), name
            )
        if name.isidentifier() and find_spec(f".{name}", __name__):
            return import_module(f".{name}", __name__)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
