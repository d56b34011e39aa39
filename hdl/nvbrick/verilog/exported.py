"""What an export returns: the text, and what tools need to know about it."""

from collections.abc import Mapping
from typing import Literal, NamedTuple, Self

Direction = Literal["input", "output"]


class Declaration(NamedTuple):
    """A port, as the text declares it."""

    name: str
    direction: Direction
    width: int

    @property
    def bits(self) -> str:
        """What goes before the name in a declaration: such as "[7:0] ", or nothing."""
        return f"[{self.width - 1}:0] " if self.width > 1 else ""


Declarations = tuple[Declaration, ...]


class Verilog(str):
    """The text of a file. String operations give a plain `str`; `edited` keeps the rest."""

    top: str
    ports: Declarations
    """Of the module `top`, in the order of its header."""
    shared: Mapping[str, Declarations]
    """The ports of each module that has several instances, by the module's name."""

    def __new__(
        cls, text: str, top: str, ports: Declarations, shared: Mapping[str, Declarations]
    ) -> Self:
        verilog = super().__new__(cls, text)
        verilog.top, verilog.ports, verilog.shared = top, ports, shared
        return verilog

    def __reduce__(self) -> tuple[type[Self], tuple[object, ...]]:
        return type(self), (str(self), self.top, self.ports, self.shared)

    def edited(self, text: str) -> Self:
        """Another text with the same modules and ports, such as one with a fault planted in it."""
        return type(self)(text, self.top, self.ports, self.shared)
