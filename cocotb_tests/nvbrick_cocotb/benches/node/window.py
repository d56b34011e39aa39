"""A node built with a window, which limits its links and not its own clients."""

from typing import Any

import cocotb

from nvbrick_model.transaction import Operation, Status, Ticket

from ..star import at
from .rig import with_peers

WINDOW = range(0x123_4567_9000, 0x123_4567_C000)


@cocotb.test
async def links_touch_only_a_nodes_window(dut: Any) -> None:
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
