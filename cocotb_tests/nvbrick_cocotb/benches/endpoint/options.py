"""One bench for each option of the endpoint. Each needs a build with its option."""

from typing import Any

import cocotb

from nvbrick_model.transaction import Operation, Peer, Status, atomic_request

from ...cable import Cable
from ...endpoint import EndpointDriver
from ..common import bad_wiring, new_rng
from ..registers import Registers
from .rig import PAGE, Rig, together, with_peer
from .traffic import both_ways

WINDOW = range(0x1234_5678_9000, 0x1234_5678_C000)


@cocotb.test
async def only_the_window_can_be_touched(dut: Any) -> None:
    rig, peer = await with_peer(dut)
    ram = rig.near.ram
    aliases = [WINDOW.start ^ 1 << bit for bit in (15, 27, 28, 40, 41, 47)]
    for address in (0, WINDOW.start - 4, WINDOW.stop, (1 << 48) - 4, *aliases):
        write, read = peer.write(address, b"oops"), peer.read(address, 4)
        atomic = peer.atomic(address, Operation.ADD, 1)
        await rig.finish([write, read, atomic])
        assert write.status == read.status == atomic.status == Status.DECERR, hex(address)
    assert not ram.reads and not ram.writes

    across = [peer.write(edge - 4, b"leftover") for edge in (WINDOW.start, WINDOW.stop)]
    inside = [peer.read(address, 4) for address in (WINDOW.start, WINDOW.stop - 4)]
    added, flush = peer.atomic(WINDOW.start + PAGE, Operation.ADD, 1), peer.flush(0)
    await rig.finish([*across, *inside, added, flush])
    assert {ticket.status for ticket in across} == {Status.DECERR}
    assert [ticket.data for ticket in inside] == [b"over", b"left"]
    assert added.status == flush.status == Status.OKAY
    assert all(burst.address in WINDOW for burst in (*ram.reads, *ram.writes))


@cocotb.test
async def a_completer_without_atomics_refuses_them(dut: Any) -> None:
    rig, peer = await with_peer(dut)
    atomics = [peer.atomic(8, operation, 0, 1, size=3) for operation in Operation]
    await rig.finish(atomics)
    assert {ticket.status for ticket in atomics} == {Status.SLVERR}
    assert not rig.near.ram.reads and not rig.near.ram.writes

    peer.write(8, b"data")
    await rig.finish([read := peer.read(8, 4)])
    assert read.data == b"data"

    # It may still ask the far end for atomics.
    if rig.near.has("s_axis_tvalid"):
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
async def each_link_of_a_gang_has_a_driver(dut: Any) -> None:
    ends, peers = [EndpointDriver(dut, link=link) for link in (0, 1)], [Peer(), Peer()]
    cables = [Cable(end, peer) for end, peer in zip(ends, peers, strict=True)]
    ends[0].start()
    await together(cable.trained() for cable in cables)
    await cables[0].wait(200)
    for number, (end, peer) in enumerate(zip(ends, peers, strict=True), 1):
        peer.write(0, bytes([number]))
        await end.atomic(0, Operation.ADD, number)
    assert [peer.memory.read(0, 1) for peer in peers] == [b"\1", b"\2"]
    assert [end.ram.read(0, 1) for end in ends] == [b"\1", b"\2"]


@cocotb.test
async def a_sole_writer_needs_no_exclusives(dut: Any) -> None:
    rig, peer = await with_peer(dut)
    for count, enabled in enumerate((False, True)):
        rig.near.ram.exclusives.enabled = enabled
        await rig.finish([add := peer.atomic(WINDOW.start, Operation.ADD, 1)])
        assert (add.data, rig.near.ram.read_dword(WINDOW.start)) == (count, count + 1)
