"""A node among golden peers. They share one memory, so they are any other node that it names."""

from typing import Any

from nvbrick_model.transaction import Memory

from ...fabric import Copy, NodeDriver
from ..common import new_rng
from ..endpoint.rig import PAGE
from ..endpoint.traffic import Mix
from ..star import Star, at, within_node


class NodeRig(Star):
    """`far` is a node that every link leads to once `connect` is done, and `other` has no route."""

    def __init__(self, dut: Any, **options: Any) -> None:
        self.own, self.far, self.other = new_rng().sample(range(128), 3)
        self.node = NodeDriver(dut, self.own)
        self.ram, self.far_memory = self.node.ram, Memory()
        super().__init__(self.node, memory=self.far_memory, **options)
        self.links = range(len(self.peers))

    async def connect(self) -> None:
        await self.node.route(self.far, self.links)
        await self.ready()
        await self.wait(100)  # for the peers' credits to reach the node

    def read(self, address: int, length: int) -> bytes:
        """Reads a global address straight from the memory that holds it."""
        if address // at(1) == self.own:
            return bytes(self.ram.read(within_node(address), length))
        return self.far_memory.read(address, length)

    def mix(self, link: int, count: int) -> Mix:
        """Starts random requests to this node's memory, from the peer on `link`."""
        reference, pages = Memory(), [self.somewhere(self.own) for _ in range(2)]
        return Mix(self.rng, self.peers[link], reference, pages, (0, 1, 511), count)

    async def check(self, mix: Mix) -> None:
        await self.finish(mix.tickets)
        mix.check(lambda page: self.read(page, PAGE))

    def copy(self, length: int, destination: int | None = None) -> Copy:
        """Starts a copy of random bytes, by default between random 16-byte lines."""
        rng = self.rng
        source = self.somewhere(0) + rng.randrange(0, PAGE, 16)
        if destination is None:
            destination = self.somewhere(self.far) + rng.randrange(0, PAGE, 16)
        self.ram.write(source, rng.randbytes(length))
        return self.node.copier.copy(source, destination, length)

    def landed(self, copy: Copy) -> bool:
        """Whether the copy arrived whole, and left the lines on each side untouched."""
        expected = bytes(16) + self.ram.read(copy.source, copy.length) + bytes(16)
        return bool(self.far_memory.read(copy.destination - 16, len(expected)) == expected)

    def requests(self) -> list[int]:
        """How many requests each link has carried from the node."""
        return [len(peer.log) for peer in self.peers]


async def with_peers(dut: Any, **options: Any) -> NodeRig:
    rig = NodeRig(dut, **options)
    await rig.connect()
    return rig
