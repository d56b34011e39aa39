"""The peer's atomics, as exclusive accesses to a memory that others write too (X7)."""

from typing import Any

import cocotb

from nvbrick_model.transaction import Operation, Status

from .rig import with_peer


@cocotb.test
async def atomics_lose_no_local_write(dut: Any) -> None:
    rig, peer = await with_peer(dut)
    ram, local = rig.near.ram, 0
    rig.near.hesitate(rig.rng, ram=0.3)
    adds = [peer.atomic(rig.home + 8, Operation.ADD, 1, size=3) for _ in range(30)]
    while not adds[-1].done:
        await rig.cable.wait(rig.rng.randint(1, 60))
        local += 1
        ram.write_dword(rig.home + 12, ram.read_dword(rig.home + 12) + 1)
    assert (ram.read_dword(rig.home + 8), ram.read_dword(rig.home + 12)) == (len(adds), local)
    assert [add.data and add.data % (1 << 32) for add in adds] == list(range(len(adds)))
    assert ram.exclusives.failures and all(burst.lock for burst in (*ram.reads, *ram.writes))


@cocotb.test
async def a_retry_compares_again(dut: Any) -> None:
    rig, peer = await with_peer(dut)
    ram = rig.near.ram
    ram.w.pause = True
    swap = peer.atomic(rig.home, Operation.COMPARE_SWAP, 0, 7)
    await rig.cable.until(lambda: ram.w.valid.value == 1, 1000, "the write")
    ram.write_dword(rig.home, 5)
    ram.w.pause = False
    await rig.finish([swap])
    assert (swap.data, ram.read_dword(rig.home), len(ram.writes)) == (5, 5, 1)


@cocotb.test
async def an_atomic_that_never_wins_gets_slverr(dut: Any) -> None:
    rig, peer = await with_peer(dut)
    ram, began = rig.near.ram, rig.cable.cycle
    add = peer.atomic(rig.home, Operation.ADD, 1)
    while not add.done:
        ram.write_dword(rig.home, 5)
        await rig.cable.wait(1)
    assert rig.timeout < rig.cable.cycle - began < rig.timeout + 500
    assert (add.status, add.failed) == (Status.SLVERR, False)
    assert ram.exclusives.failures == len(ram.writes) > 1
    await rig.finish([add := peer.atomic(rig.home, Operation.ADD, 1)])
    assert (add.data, ram.read_dword(rig.home)) == (5, 6)


@cocotb.test
async def a_memory_without_exclusives_has_its_atomics_refused(dut: Any) -> None:
    rig, peer = await with_peer(dut)
    ram = rig.near.ram
    ram.exclusives.enabled = False
    ram.write(rig.home, b"private")
    atomics = [peer.atomic(rig.home, operation, 0, 1, size=3) for operation in Operation]
    await rig.finish([*atomics, read := peer.read(rig.home, 7)])
    assert {ticket.status for ticket in atomics} == {Status.SLVERR}
    assert read.data == b"private" and not ram.writes


@cocotb.test
async def an_atomic_is_not_tried_again_for_an_epoch_that_has_ended(dut: Any) -> None:
    rig, peer = await with_peer(dut)
    ram = rig.near.ram
    ram.w.pause = True
    add = peer.atomic(rig.home, Operation.ADD, 1)
    await rig.cable.until(lambda: ram.w.valid.value == 1, 1000, "the write")
    ram.write_dword(rig.home, 5)
    peer.reset()
    await rig.cable.until(lambda: not rig.near.link_up, 5000, "noticing the reset")
    await rig.trained()
    ram.w.pause = False
    await rig.finish([add])
    assert add.failed and (len(ram.reads), ram.read_dword(rig.home)) == (1, 5)
    await rig.finish([add := peer.atomic(rig.home, Operation.ADD, 1)])
    assert (add.data, ram.read_dword(rig.home)) == (5, 6)
