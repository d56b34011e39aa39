"""Several copies of one component, which an export can write as one module."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import TypeVar

from amaranth import Module
from amaranth.lib import wiring

Block = TypeVar("Block", bound=wiring.Component)


class SharingPlatform(ABC):
    """Amaranth writes a module for each instance, and tools then work through every one."""

    @abstractmethod
    def instances(self, name: str, block: Block, count: int) -> list[Block]:
        """Stand-ins with the members of `block`."""


def repeat(
    m: Module, platform: object, name: str, count: int, build: Callable[[], Block]
) -> list[Block]:
    """Adds `count` submodules."""
    if count > 1 and isinstance(platform, SharingPlatform):
        blocks = platform.instances(name, build(), count)
    else:
        blocks = [build() for _ in range(count)]
    for number, block in enumerate(blocks):
        m.submodules[f"{name}{number}" if count > 1 else name] = block
    return blocks
