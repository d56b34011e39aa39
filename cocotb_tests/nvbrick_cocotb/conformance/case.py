"""One case of the suite."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from .rig import Rig

Script = Callable[[Rig], Awaitable[None]]


@dataclass(frozen=True)
class Case:
    name: str
    rules: str
    """The rules that it provokes. The monitor checks all of its rules in every case."""
    needs: str | None
    """An optional port, without which the case is skipped."""
    script: Script


class Cases(list[Case]):
    def add(self, rules: str, needs: str | None = None) -> Callable[[Script], None]:
        return lambda script: self.append(Case(script.__name__, rules, needs, script))
