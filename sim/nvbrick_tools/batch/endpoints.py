"""Two endpoints, cabled link for link, with a manager and a memory port on each AXI pair."""

from nvbrick_model import Wiring

from .library import Library
from .machine import Machine


class Side:
    """One endpoint. All its `targets` lead to one `memory`."""

    def __init__(self, machine: Machine, library: Library, links: int) -> None:
        numbers = [""] if links == 1 else list(map(str, range(links)))
        self.prefixes = [number and f"link{number}_" for number in numbers]
        self.chip = machine.add_chip(library)
        self.memory = machine.add_store()
        self.managers = [machine.add_manager(self.chip, f"s{n}_axi_") for n in numbers]
        self.targets = [
            machine.add_subordinate(self.chip, f"m{n}_axi_", self.memory) for n in numbers
        ]

    def each(self, port: str) -> list[int]:
        """A port of each link."""
        return [self.chip[prefix + port] for prefix in self.prefixes]


class EndpointPair(Machine):
    """Sides `a` and `b`, just out of reset. `cables` has both directions of each link."""

    def __init__(
        self, library: Library, seed: int, links: int = 1, wiring: Wiring | None = None
    ) -> None:
        super().__init__(seed)
        self.a, self.b = self.sides = Side(self, library, links), Side(self, library, links)
        self.cables = [
            self.join(self.a.chip, prefix, self.b.chip, prefix, wiring or Wiring())
            for prefix in self.a.prefixes
        ]
        self.pulse("rst", self.a.chip, self.b.chip)

    def train(self, limit: int = 20_000) -> None:
        """Waits for every link, and for its first credits."""
        self.run_until(lambda: all(self.a.each("link_up") + self.b.each("link_up")), limit)
        self.run(1000)

    def cut(self, link: int = 0) -> None:
        for cable in self.cables[link]:
            cable.cut()

    def restore(self, link: int = 0) -> None:
        for cable in self.cables[link]:
            cable.restore()
