"""Loads, stores and atomics, from a node's clients and from its links (S2, X5, X7)."""

from itertools import pairwise
from typing import Any

import cocotb

from nvbrick_model.transaction import Operation, Peer, Request, Status, Ticket

from ...endpoint import Burst
from ...endpoint.manager import Manager
from ..endpoint.rig import PAGE, together
from ..star import at, within_node
from .rig import NodeRig, with_peers


async def store_and_load(rig: NodeRig, client: Manager, node: int) -> None:
    rng = rig.rng
    address = rig.somewhere(node) + rng.randrange(PAGE)
    data = rng.randbytes(rng.choice([1, 20, 300, 1500]))
    assert (await client.master.write(address, data)).resp == Status.OKAY
    assert rig.read(address - 1, len(data) + 2) == b"\0" + data + b"\0"
    assert (await client.master.read(address, len(data))).data == data
    word = address - address % 8
    old = int.from_bytes(rig.read(word, 8), "little")
    assert await client.atomic(word, Operation.XOR, 0xFF, size=3) == (Status.OKAY, old)
    assert int.from_bytes(rig.read(word, 8), "little") == old ^ 0xFF


@cocotb.test
async def clients_links_and_copies_share_a_node(dut: Any) -> None:
    rig = await with_peers(dut, out_of_order=True)
    await rig.node.route(rig.other, [2])
    rig.node.hesitate(rig.rng, 0.2)
    rig.add_noise(1e-5)
    mixes, copies = [rig.mix(link, 6) for link in rig.links], [rig.copy(3 * PAGE)]
    nodes = 4 * [rig.own, rig.far, rig.other]
    await together(store_and_load(rig, client, n) for client in rig.node.clients for n in nodes)
    for mix in mixes:
        await rig.check(mix)
    await rig.finish(copies)
    assert copies[0].status == Status.OKAY and rig.landed(copies[0])
    for peer in rig.peers:
        sent = [entry.message for entry in peer.log]
        reached = {request.destination for request in sent if isinstance(request, Request)}
        assert reached == ({rig.far, rig.other} if peer is rig.peers[2] else {rig.far})


@cocotb.test
async def each_link_and_the_clients_have_a_memory_port(dut: Any) -> None:
    rig = await with_peers(dut)
    top = at(1) - 16
    await rig.finish(
        [peer.write(at(rig.own, top - 16 * n), b"link") for n, peer in enumerate(rig.peers)]
    )
    await rig.node.route(rig.own, rig.links)  # a route to itself must be ignored
    for client in rig.node.clients:
        await client.master.write(at(rig.own), b"client")
    written = [[burst.address for burst in bank.writes] for bank in rig.node.banks]
    assert written == [*([top - 16 * link] for link in rig.links), [0, 0]]
    assert not any(rig.requests())


@cocotb.test
async def a_node_refuses_what_is_not_its_own_or_has_no_route(dut: Any) -> None:
    rig = NodeRig(dut)
    await rig.ready()

    async def refused(node: int) -> None:
        for client in rig.node.clients:
            replies = [
                client.read(Burst(at(node), 40)),
                client.write(Burst(at(node), 40), [1] * 40),
            ]
            assert [(await reply).status for reply in replies] == [Status.DECERR] * 2
            assert await client.atomic(at(node), Operation.ADD, 1) == (Status.DECERR, None)

    await refused(rig.far)
    await rig.connect()
    await refused(rig.other)
    tickets: list[Ticket[Any]] = []
    for node in (rig.far, *(rig.own ^ 1 << bit for bit in range(7))):
        peer = rig.rng.choice(rig.peers)
        tickets += [peer.read(at(node), 300), peer.write(at(node), bytes(600))]
        tickets += [peer.atomic(at(node), Operation.ADD, 1), peer.flush(at(node))]
    await rig.finish(tickets)
    assert {ticket.status for ticket in tickets} == {Status.DECERR}
    await rig.node.route(rig.far, [])
    await refused(rig.far)
    assert not any(rig.requests()) and not any(b.reads or b.writes for b in rig.node.banks)
    await rig.check(rig.mix(0, 2))


@cocotb.test
async def a_burst_that_was_unmapped_for_a_while_fails(dut: Any) -> None:
    rig = await with_peers(dut)
    client, page = rig.node.clients[0], rig.somewhere(rig.far)
    write = client.write(Burst(page, 256), [1] * 256)
    await rig.until(lambda: any(rig.requests()), "the first packet")
    await rig.node.route(rig.far, [])
    await rig.wait(40)
    await rig.node.route(rig.far, rig.links)
    await write
    whole = all(rig.read(page, PAGE)[::16])
    assert whole or write.status != Status.OKAY, "OKAY for a burst that lost a packet"


@cocotb.test
async def atomics_of_clients_and_links_are_linearizable(dut: Any) -> None:
    rig = await with_peers(dut)
    rig.node.hesitate(rig.rng, 0.3)
    counter, each = rig.somewhere(rig.own), 30

    async def from_link(peer: Peer) -> list[int]:
        adds = [peer.atomic(counter, Operation.ADD, 1) for _ in range(each)]
        await rig.finish(adds)
        return [add.data or 0 for add in adds]

    async def from_client(client: Manager) -> list[int]:
        return [(await client.atomic(counter, Operation.ADD, 1)).old or 0 for _ in range(each)]

    olds = await together([*map(from_link, rig.peers), *map(from_client, rig.node.clients)])
    assert all(own == sorted(own) for own in olds)
    assert sorted(old for own in olds for old in own) == list(range(each * len(olds)))
    assert rig.ram.read_dword(within_node(counter)) == each * len(olds)
    assert all(any(b - a > 1 for a, b in pairwise(own)) for own in olds), "they never met"


@cocotb.test
async def no_store_comes_between_an_atomics_read_and_write(dut: Any) -> None:
    rig = await with_peers(dut)
    rig.node.hesitate(rig.rng, 0.3)
    word, storing = rig.somewhere(rig.own), True
    clients, peers = rig.node.clients, rig.peers

    # An atomic that straddled a store would put back the value from before it.
    async def rewrite_from_link() -> None:
        while storing:
            await rig.finish([peers[0].atomic(word, Operation.ADD, 1) for _ in range(8)])

    async def rewrite_from_client() -> None:
        while storing:
            await clients[0].atomic(word, Operation.ADD, 1)

    tasks = [cocotb.start_soon(job()) for job in (rewrite_from_link, rewrite_from_client)]
    for value in range(1, 41):
        if value % 2:
            await rig.finish([peers[1].write(word + 3, bytes([value]))])
        else:
            await clients[1].master.write(word + 3, bytes([value]))
        await rig.wait(rig.rng.randint(20, 50))
        assert rig.read(word + 3, 1)[0] == value
    storing = False
    await together(tasks)
    assert int.from_bytes(rig.read(word, 3), "little") > 40
