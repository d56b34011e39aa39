"""One bench for each option of the node. Each needs a build with its option."""

from typing import Any

import cocotb

from nvbrick_model.transaction import Operation, Status, Ticket

from ..star import at
from .rig import with_peers

WINDOW = range(0x123_4567_9000, 0x123_4567_C000)


@cocotb.test
async def links_touch_only_a_nodes_window(dut: Any) -> None:
    """The window does not limit the node's own clients and copies."""
    rig = await with_peers(dut)
    aliases = [WINDOW.start ^ 1 << bit for bit in (15, 27, 28, 40)]
    outside = [at(rig.own, offset) for offset in (0, WINDOW.start - 4, WINDOW.stop, *aliases)]
    for peer in rig.peers:
        writes = [peer.write(address, b"oops") for address in outside]
        reads = [peer.read(address, 4) for address in outside]
        atomics = [peer.atomic(address, Operation.ADD, 1) for address in outside]
        tickets: list[Ticket[Any]] = [*writes, *reads, *atomics]
        await rig.finish(tickets)
        assert {ticket.status for ticket in tickets} == {Status.DECERR}
    assert not any(bank.reads or bank.writes for bank in rig.node.banks)

    edges = [at(rig.own, WINDOW.start), at(rig.own, WINDOW.stop - 4)]
    await rig.finish([rig.peers[0].write(address, b"edge") for address in edges])
    assert [rig.read(address, 4) for address in edges] == [b"edge"] * 2
    client = rig.node.clients[0]
    assert await client.atomic(outside[0], Operation.ADD, 7) == (Status.OKAY, 0)
    assert (await client.master.read(outside[0], 1)).data == b"\7"
    await rig.finish([copy := rig.copy(32)])
    assert copy.status == Status.OKAY and rig.landed(copy)


@cocotb.test
async def a_node_that_is_the_sole_writer_needs_no_exclusives(dut: Any) -> None:
    rig = await with_peers(dut)
    rig.ram.exclusives.enabled = False
    counter = at(rig.own, WINDOW.start)
    await rig.finish([add := rig.peers[0].atomic(counter, Operation.ADD, 5)])
    assert (add.status, add.data) == (Status.OKAY, 0)
    assert await rig.node.clients[0].atomic(counter, Operation.ADD, 2) == (Status.OKAY, 5)
    assert rig.ram.read_dword(WINDOW.start) == 7


@cocotb.test
async def a_node_without_atomics_refuses_them(dut: Any) -> None:
    rig = await with_peers(dut)
    client, peer, word = rig.node.clients[0], rig.peers[0], at(rig.own, WINDOW.start)
    await rig.finish([add := peer.atomic(word, Operation.ADD, 1)])
    assert add.status == (await client.atomic(word, Operation.ADD, 1)).status == Status.SLVERR
    assert not any(bank.reads or bank.writes for bank in rig.node.banks)

    peer.write(word, b"data")
    await rig.finish([read := peer.read(word, 4)])
    assert read.data == b"data"
    elsewhere = await client.atomic(rig.somewhere(rig.far), Operation.ADD, 1)
    assert elsewhere == (Status.OKAY, 0), "its clients may still ask other nodes for atomics"
