"""One bench for each option of the endpoint. Each needs a build with its option."""

from typing import Any

import cocotb

from nvbrick_model.transaction import Operation, Peer, Status, atomic_request

from ...endpoint import EndpointDriver
from ...options import WHOLE_MEMORY
from ..common import bad_wiring, new_rng
from ..registers import Registers
from .rig import Rig, with_peer
from .traffic import both_ways


@cocotb.test
async def only_the_window_can_be_touched(dut: Any) -> None:
    rig, peer = await with_peer(dut)
    ram, window = rig.near.ram, rig.window
    aliases = [edge ^ 1 << bit for edge in (window.start, window.stop - 4) for bit in range(12, 48)]
    for address in (0, window.start - 4, window.stop, (1 << 48) - 4, *aliases):
        if address in window or address not in WHOLE_MEMORY:
            continue
        write, read = peer.write(address, b"oops"), peer.read(address, 4)
        atomic = peer.atomic(address, Operation.ADD, 1)
        await rig.finish([write, read, atomic])
        assert write.status == read.status == atomic.status == Status.DECERR, hex(address)
    assert not ram.reads and not ram.writes

    for edge, inside, part in ((window.start, 0, b"over"), (window.stop, -4, b"left")):
        if edge - 4 in WHOLE_MEMORY and edge in WHOLE_MEMORY:
            across, read = peer.write(edge - 4, b"leftover"), peer.read(edge + inside, 4)
            await rig.finish([across, read])
            assert (across.status, read.data) == (Status.DECERR, part)
    await rig.finish([flush := peer.flush(0)])
    assert flush.status == Status.OKAY
    assert all(burst.address in window for burst in (*ram.reads, *ram.writes))


@cocotb.test
async def a_completer_without_atomics_refuses_them(dut: Any) -> None:
    rig, peer = await with_peer(dut)
    atomics = [peer.atomic(rig.home + 8, operation, 0, 1, size=3) for operation in Operation]
    await rig.finish(atomics)
    assert {ticket.status for ticket in atomics} == {Status.SLVERR}
    assert not rig.near.ram.reads and not rig.near.ram.writes

    peer.write(rig.home + 8, b"data")
    await rig.finish([read := peer.read(rig.home + 8, 4)])
    assert read.data == b"data"

    # It may still ask the far end for atomics.
    if hasattr(rig.near, "native"):
        rig.near.native.send(atomic_request(0, Operation.ADD, 1))
        status = (await rig.near.native.receive()).status
    else:
        status = (await rig.near.atomic(0, Operation.ADD, 1)).status
    assert (status, peer.memory.read(0, 1)) == (Status.OKAY, b"\1")


@cocotb.test
async def four_lanes_with_a_receive_clock_and_registers(dut: Any) -> None:
    near = EndpointDriver(dut)
    registers, peer = Registers(dut, "", near), Peer(4)
    rig = Rig(near, peer, bad_wiring(new_rng(), lanes=4))
    await rig.trained()
    rig.add_noise(2e-4)
    await both_ways(rig, peer)
    rig.add_noise(0)
    await rig.cable.wait(200)
    assert await registers.read("id", "lanes") == 4
    assert await registers.read("crc_errors") == near["crc_errors"] > 0


@cocotb.test
async def a_sole_writer_needs_no_exclusives(dut: Any) -> None:
    rig, peer = await with_peer(dut)
    for count, enabled in enumerate((False, True)):
        rig.near.ram.exclusives.enabled = enabled
        await rig.finish([add := peer.atomic(rig.home, Operation.ADD, 1)])
        assert (add.data, rig.near.ram.read_dword(rig.home)) == (count, count + 1)
