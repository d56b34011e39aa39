"""A switch or a node, with a golden peer and both monitors on each link."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import cocotb

from nvbrick_model import Wiring
from nvbrick_model.transaction import Peer
from nvbrick_model.transaction.messages import DESTINATION_SHIFT

from ..cable import Cable
from ..fabric.ports import FabricDriver
from ..options import Options
from .common import new_rng, random_drift
from .endpoint.rig import GUARD, PAGE, Pending, finish, watchdog


def at(destination: int, offset: int = 0) -> int:
    return destination << DESTINATION_SHIFT | offset


def within_node(address: int) -> int:
    return address % at(1)


class Star:
    """The hardware is end "a" of each cable."""

    def __init__(self, hub: FabricDriver, **options: Any) -> None:
        self.rng = rng = new_rng()
        lanes, built = hub.links[0].lanes, Options.from_environment()
        # Both in flit times.
        self.timeout = round(hub.links[0].flit_times(built.timeout_cycles))
        self.guard = GUARD * built.reach
        self.peers = [
            Peer(lanes, noisy=True, seed=rng.getrandbits(32), **options) for _ in hub.links
        ]
        self.cables = [
            Cable(
                link,
                peer,
                Wiring(lanes, delay=rng.randint(1, 12)),
                seed=rng.getrandbits(32),
                ppm=random_drift(rng),
            )
            for link, peer in zip(hub.links, self.peers, strict=True)
        ]
        hub.start()
        cocotb.start_soon(watchdog(hub.clk, built))

    async def ready(self, links: Iterable[int] | None = None) -> None:
        """Until those links, or all, are up and their peers may send requests."""
        await self.wait(2)
        for link in range(len(self.peers)) if links is None else links:
            await self.cables[link].trained()
            await self.until(partial(self._has_credits, link), "credits")

    def _has_credits(self, link: int) -> bool:
        return self.peers[link].may_request and all(self.peers[link].credits)

    async def wait(self, cycles: int) -> None:
        await self.cables[0].wait(cycles)

    async def until(self, done: Callable[[], object], what: str, limit: int = 5000) -> None:
        await self.cables[0].until(done, limit, what)

    async def finish(self, pending: Iterable[Pending], limit: int = 15_000) -> None:
        await finish(self.cables[0], pending, limit)

    def somewhere(self, destination: int) -> int:
        """A page of that node, far enough from its end for any bench."""
        return at(destination, self.rng.randrange(at(1) // PAGE - 64) * PAGE)

    def cut(self, link: int) -> None:
        self.cables[link].ab.cut()
        self.cables[link].ba.cut()

    def mend(self, link: int) -> None:
        self.cables[link].ab.restore()
        self.cables[link].ba.restore()

    def add_noise(self, ber: float) -> None:
        for cable in self.cables:
            cable.ab.ber = cable.ba.ber = ber
