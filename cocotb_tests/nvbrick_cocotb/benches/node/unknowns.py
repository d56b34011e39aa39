"""A short run for a simulator that has X and Z. The cables and the driver refuse them."""

from typing import Any

import cocotb

from nvbrick_model.transaction import Kind, Operation, Request, Status

from ...endpoint import Burst
from ...endpoint.target import with_unknown_bytes
from ..star import at
from .options import WINDOW
from .rig import with_peers


@cocotb.test
async def no_output_of_a_node_is_unknown(dut: Any) -> None:
    rig = await with_peers(dut)
    client, peer, here = rig.node.clients[0], rig.peers[-1], at(rig.own, WINDOW.start)
    for bank in rig.node.banks:
        bank.drives_unknowns = True
    copies = [rig.copy(48), rig.copy(48), rig.copy(16, at(rig.other))]
    rig.ram.add_error(copies[1].source + 16, 1)

    broken = peer.submit(Request(Kind.WRITE, here, data=(1,), chained=True, source=300))
    add, read = peer.atomic(here + 4, Operation.ADD, 7), peer.read(here + 4, 4)
    await rig.finish([broken, add, read, *copies], 1000)
    assert (broken.status, add.data, read.data) == (Status.SLVERR, 0, b"\7\0\0\0")
    assert [copy.status for copy in copies] == list(Status) and rig.landed(copies[0])

    for address in (here + 16, rig.somewhere(rig.far)):
        write = await client.write(Burst(address), [with_unknown_bytes(9, 1)], [1])
        assert write.status == Status.OKAY
        assert await client.atomic(address, Operation.ADD, 1) == (Status.OKAY, 9)
        assert (await client.read(Burst(address, size=0))).data[0] & 0xFF == 10
    assert (await client.read(Burst(at(rig.other)))).status == Status.DECERR
    assert not any(any(link.counters().values()) for link in rig.node.links)
