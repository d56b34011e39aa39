"""An endpoint, its far end and the cable between them."""

from collections.abc import Awaitable, Iterable
from typing import Any, Protocol, TypeVar

import cocotb
from cocotb.triggers import ClockCycles

from nvbrick_model import Wiring
from nvbrick_model.transaction import Peer

from ...cable import Cable
from ...endpoint import EndpointDriver
from ..common import new_rng

PAGE = 4096
# Cycles after which a bench counts as deadlocked: several times what the longest needs.
PATIENCE = 60_000

T = TypeVar("T")


class Pending(Protocol):
    @property
    def done(self) -> bool: ...


async def watchdog(clk: Any) -> None:
    await ClockCycles(clk, PATIENCE)
    raise AssertionError(f"the bench is still waiting after {PATIENCE:,} cycles")


async def finish(cable: Cable, pending: Iterable[Pending], limit: int) -> None:
    for item in pending:
        await cable.until(lambda item=item: item.done, limit, repr(item)[:200])  # type: ignore[misc]


class Rig:
    """`near` is end "a" of the cable, and `far_memory` is what its requests reach."""

    def __init__(
        self, near: EndpointDriver, far: EndpointDriver | Peer, wiring: Wiring | None = None
    ) -> None:
        self.rng = rng = new_rng()
        self.near, self.far = near, far
        self.far_memory = far.memory if isinstance(far, Peer) else far.ram
        self.cable = Cable(
            near, far, wiring or Wiring(near.lanes, delay=4), seed=rng.getrandbits(32)
        )
        self.sent = self.cable.transactions.a
        near.start()
        if isinstance(far, EndpointDriver) and far is not near:
            far.start()
        cocotb.start_soon(watchdog(near.clk))

    async def trained(self) -> None:
        await self.cable.wait(2)
        await self.cable.trained()

    async def finish(self, pending: Iterable[Pending], limit: int = 15_000) -> None:
        await finish(self.cable, pending, limit)

    def page(self) -> int:
        """Picks a random page, and fills it with random bytes in the far memory."""
        page = self.rng.getrandbits(36) * PAGE
        self.far_memory.write(page, self.rng.randbytes(PAGE))
        return page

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


async def with_peer(dut: Any, **options: Any) -> tuple[Rig, Peer]:
    near = EndpointDriver(dut)
    peer = Peer(near.lanes, noisy=True, seed=new_rng().getrandbits(32), **options)
    rig = Rig(near, peer)
    await rig.trained()
    return rig, peer


async def with_hardware(dut: Any) -> tuple[Rig, EndpointDriver]:
    """Two endpoints if the top has them, and otherwise one that is cabled to itself."""
    if hasattr(dut, "a_clk"):
        near, far = EndpointDriver(dut, "a_"), EndpointDriver(dut, "b_")
    else:
        near = far = EndpointDriver(dut)
    rig = Rig(near, far)
    await rig.trained()
    return rig, far


async def together(jobs: Iterable[Awaitable[T]]) -> list[T]:
    async def run(job: Awaitable[T]) -> T:
        return await job

    return [await task for task in [cocotb.start_soon(run(job)) for job in jobs]]
