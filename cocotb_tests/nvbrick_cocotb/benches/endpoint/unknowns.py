"""A short run for a simulator that has X and Z.

The cable refuses them on `phy_tx`, and the driver on each handshake and on each beat on offer.
"""

from typing import Any

import cocotb
from cocotb.types import LogicArray

from nvbrick_model.transaction import Kind, Operation, Request, Status

from ...endpoint import Burst
from .rig import PAGE, with_hardware, with_peer


@cocotb.test
async def no_output_is_unknown(dut: Any) -> None:
    rig, far = await with_hardware(dut)
    near, address = rig.near, rig.home + 0x1234_5678_9AF0 % (len(rig.window) - PAGE)
    assert not near.manager.w.bus.wdata.value.is_resolvable, "the idle inputs should be X"
    far.ram.add_error(rig.home, 1)
    unstrobed: Any = LogicArray("X" * 120 + "00000111")
    write = near.manager.write(Burst(address, 2), [unstrobed, 9], [1, 0xFFFF])
    # The first read's data comes from a place in a RAM that nothing has written.
    refused = near.manager.read(Burst(0, kind=3))
    failed = near.manager.read(Burst(rig.home))
    assert (await write).status == Status.OKAY
    assert (await refused).status == (await failed).status == Status.SLVERR
    assert await near.atomic(address, Operation.ADD, 1) == (Status.OKAY, 7)
    assert (await near.manager.read(Burst(address, 2))).data == [8, 9]
    assert not any(near.counters().values())


@cocotb.test
async def unknown_bytes_from_the_memory_stay_off_the_wire(dut: Any) -> None:
    rig, peer = await with_peer(dut)
    ram, home = rig.near.ram, rig.home
    ram.drives_unknowns = True
    ram.write(home, bytes(range(1, 33)))
    ram.add_error(home + 0x110, 1)
    reads = [peer.read(home + 4, 4), peer.read(home + 7, 25), peer.read(home + 0x100, 48)]
    adds = [peer.atomic(home + address, Operation.ADD, 1) for address in (8, 0x110)]
    broken = peer.submit(Request(Kind.WRITE, home, data=(1,), chained=True, source=300))
    chain = peer.write(home + 0x2F0, bytes(32), source=7)
    await rig.finish([*reads, *adds, broken, chain], 1000)
    assert [read.data for read in reads] == [bytes(range(5, 9)), bytes(range(8, 33)), None]
    assert [add.data for add in adds] == [0x0C0B0A09, None]
    assert (broken.status, chain.status) == (Status.SLVERR, Status.OKAY)
