"""Connecting interfaces that have only some members in common."""

from collections.abc import Collection
from types import SimpleNamespace

from amaranth import Module
from amaranth.lib import wiring


def connect_common(
    m: Module, a: wiring.PureInterface, b: wiring.PureInterface, *, but: Collection[str] = ()
) -> None:
    """`wiring.connect`, with its checks, for the members of the same name in both."""
    names = [name for name in a.signature.members if name in b.signature.members]
    names = [name for name in names if name not in but]

    def part(whole: wiring.PureInterface) -> SimpleNamespace:
        signature = wiring.Signature({name: whole.signature.members[name] for name in names})
        return SimpleNamespace(signature=signature, **{n: getattr(whole, n) for n in names})

    wiring.connect(m, part(a), part(b))
