"""An endpoint, its far end and the cable between them."""

from collections.abc import Awaitable, Iterable
from typing import Any, Protocol, TypeVar

import cocotb
from cocotb.triggers import ClockCycles

from nvbrick_model import Wiring
from nvbrick_model.transaction import Peer

from ...cable import Cable
from ...endpoint import EndpointDriver
from ...fabric.ports import pick_link
from ...options import WHOLE_MEMORY, Options
from ..common import new_rng, random_drift

PAGE = 4096
# The benches' fixed addresses are this far into the window at most.
HOME_BYTES = 4 * PAGE
# Cycles after which a bench counts as deadlocked: several times what the longest needs.
PATIENCE = 60_000
GUARD = 2560  # X8, for a reach of 1

T = TypeVar("T")


class Pending(Protocol):
    @property
    def done(self) -> bool: ...


async def watchdog(clk: Any, options: Options) -> None:
    await ClockCycles(clk, cycles := PATIENCE * options.reach)
    raise AssertionError(f"the bench is still waiting after {cycles:,} cycles")


async def finish(cable: Cable, pending: Iterable[Pending], limit: int) -> None:
    for item in pending:
        await cable.until(lambda item=item: item.done, limit, repr(item)[:200])  # type: ignore[misc]


class Rig:
    """`near` is end "a" of the cable, and `far_memory` is what its requests reach.

    `home` is where the window of `near` begins. In a gang, only one rig `starts` the clock.
    """

    def __init__(
        self,
        near: EndpointDriver,
        far: EndpointDriver | Peer,
        wiring: Wiring | None = None,
        *,
        starts: bool = True,
    ) -> None:
        self.rng = rng = new_rng()
        self.near, self.far = near, far
        self.options = Options.from_environment()
        self.window, self.home = self.options.window, self.options.window.start
        # Both in flit times.
        self.timeout = round(near.flit_times(self.options.timeout_cycles))
        self.guard = GUARD * self.options.reach
        self.far_memory = far.memory if isinstance(far, Peer) else far.ram
        self.cable = Cable(
            near,
            far,
            wiring or Wiring(near.lanes, delay=4),
            seed=rng.getrandbits(32),
            ppm=random_drift(rng),
        )
        self.sent = self.cable.transactions.a
        if starts:
            near.start()
        if isinstance(far, EndpointDriver) and far is not near:
            far.start()
        cocotb.start_soon(watchdog(near.clk, self.options))

    async def trained(self) -> None:
        await self.cable.wait(2)
        await self.cable.trained()

    async def finish(self, pending: Iterable[Pending], limit: int = 15_000) -> None:
        await finish(self.cable, pending, limit)

    def page(self) -> int:
        """Picks a random page, and fills it with random bytes in the far memory."""
        (page,) = self._pages(WHOLE_MEMORY if isinstance(self.far, Peer) else self.window, 1)
        self.far_memory.write(page, self.rng.randbytes(PAGE))
        return page

    def near_pages(self, count: int) -> list[int]:
        """That many different pages of the window, or all that it has."""
        return self._pages(self.window, count)

    def _pages(self, memory: range, count: int) -> list[int]:
        pages = memory[HOME_BYTES::PAGE] or memory[::PAGE]
        return self.rng.sample(pages, min(count, len(pages)))

    def beats(self, count: int) -> list[int]:
        return [self.rng.getrandbits(128) for _ in range(count)]

    def add_noise(self, ber: float) -> None:
        self.cable.ab.ber = self.cable.ba.ber = ber

    def cut(self) -> None:
        self.cable.ab.cut()
        self.cable.ba.cut()

    def mend(self) -> None:
        self.cable.ab.restore()
        self.cable.ba.restore()


def driver_of(dut: Any) -> EndpointDriver:
    """In a gang, of one link and its ports. The others stay down."""
    lanes = Options.from_environment().lanes
    return EndpointDriver(dut, link=pick_link(dut, new_rng()), lanes=lanes)


async def with_peer(dut: Any, **options: Any) -> tuple[Rig, Peer]:
    near = driver_of(dut)
    peer = Peer(near.lanes, noisy=True, seed=new_rng().getrandbits(32), **options)
    rig = Rig(near, peer)
    await rig.trained()
    return rig, peer


async def with_hardware(dut: Any) -> tuple[Rig, EndpointDriver]:
    """Two endpoints if the top has them, and otherwise one that is cabled to itself."""
    if hasattr(dut, "a_clk"):
        near, far = EndpointDriver(dut, "a_"), EndpointDriver(dut, "b_")
    else:
        near = far = driver_of(dut)
    rig = Rig(near, far)
    await rig.trained()
    return rig, far


async def together(jobs: Iterable[Awaitable[T]]) -> list[T]:
    async def run(job: Awaitable[T]) -> T:
        return await job

    return [await task for task in [cocotb.start_soon(run(job)) for job in jobs]]
