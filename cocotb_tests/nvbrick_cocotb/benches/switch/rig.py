"""A switch among golden peers, under the switch monitor. Peer n is destination n."""

from collections.abc import Iterable, Sequence
from typing import Any

from nvbrick_model.transaction import Kind, Memory, Request, Status, SwitchMonitor

from ...fabric import SwitchDriver
from ...options import Options
from ..endpoint.rig import PAGE
from ..endpoint.traffic import Mix
from ..star import Star, at


class SwitchRig(Star):
    def __init__(self, dut: Any, **options: Any) -> None:
        self.switch = SwitchDriver(dut, lanes=Options.from_environment().lanes)
        super().__init__(self.switch, **options)
        self.ports = ports = range(len(self.peers))
        self.sources = 512 >> (len(ports) - 1).bit_length()
        """How many values of `source` a peer may use. The switch needs the other bits (S3)."""
        routes = {(ingress, port): port for ingress in ports for port in ports}
        links = [cable.transactions for cable in self.cables]
        self.monitor = SwitchMonitor(links, routes, sources=self.sources)

    async def route(
        self, destination: int, port: int | None, ingress: Sequence[int] | None = None
    ) -> None:
        await self.switch.route(destination, port, ingress)
        for link in self.ports if ingress is None else ingress:
            self.monitor.reroute(link, destination, port if port in self.ports else None)

    def page(self, port: int) -> int:
        """Picks a page of the peer on `port`, and fills it with random bytes."""
        page = self.somewhere(port)
        self.peers[port].memory.write(page, self.rng.randbytes(PAGE))
        return page

    def read_page(self, page: int) -> bytes:
        return self.peers[page // at(1)].memory.read(page, PAGE)

    def mix(self, sender: int, targets: Iterable[int], count: int, errors: bool = False) -> Mix:
        """Starts random requests from `sender`. All senders use the same values of `source`."""
        reference, pages = Memory(), [self.page(port) for port in targets]
        for page in pages:
            reference.write(page, self.read_page(page))
            for memory in (reference, self.peers[page // at(1)].memory) if errors else ():
                memory.add_error(page + 100, 20, Status.SLVERR)
                memory.add_error(page + 400, 20, Status.DECERR)
        sources = 0, 1, self.sources // 2, self.sources - 1
        return Mix(self.rng, self.peers[sender], reference, pages, sources, count)

    async def check(self, mixes: Iterable[Mix], limit: int = 15_000) -> set[Status]:
        statuses = set()
        for mix in mixes:
            await self.finish(mix.tickets, limit)
            statuses |= mix.check(self.read_page)
        return statuses

    async def all_to_all(self, count: int = 2, errors: bool = False) -> set[Status]:
        """Runs traffic between all ports, and checks that the switch ends empty."""
        statuses = await self.check([self.mix(n, self.ports, count, errors) for n in self.ports])
        await self.until(lambda: all(peer.idle for peer in self.peers), "the last responses")
        self.monitor.check_empty()
        await self.wait(2)
        assert not any(peer.malformed for peer in self.peers)
        return statuses


async def with_peers(dut: Any, **options: Any) -> SwitchRig:
    rig = SwitchRig(dut, **options)
    await rig.ready()
    return rig


def chain(address: int, length: int, source: int = 0) -> list[Request]:
    """A chain of writes (X3), whose packet n writes n + 1 to the n-th 16-byte line."""
    return [
        Request(
            Kind.WRITE if n == length - 1 else Kind.POSTED,
            address + 16 * n,
            data=(n + 1,),
            source=source,
            chained=n > 0,
        )
        for n in range(length)
    ]


def lines(memory: Memory, address: int, length: int) -> list[int]:
    """The first byte of each line, which shows what landed of a `chain`."""
    return list(memory.read(address, 16 * length)[::16])
