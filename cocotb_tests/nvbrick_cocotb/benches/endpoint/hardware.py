"""From `s_axi` to `m_axi`: one endpoint that is cabled to itself, or two."""

from typing import Any

import cocotb
from cocotb.triggers import FallingEdge

from nvbrick_model.transaction import Operation, Status

from ...endpoint import Burst
from ...endpoint.target import EXOKAY
from .rig import PAGE, together, with_hardware
from .traffic import check_read, every_atomic, random_bursts


@cocotb.test
async def axi_master_reaches_axi_ram_from_both_ends(dut: Any) -> None:
    rig, far = await with_hardware(dut)
    rng = rig.rng
    places = rng.sample(rig.window[:: 4 * PAGE][:-1], 21)

    async def copy(length: int, size: int) -> None:
        near, other = rng.choice([(rig.near, far), (far, rig.near)])
        address, data = places.pop() + rng.randrange(16, PAGE), rng.randbytes(length)
        assert (await near.axi.write(address, data, size=size)).resp == Status.OKAY
        assert other.ram.read(address - 16, length + 32) == bytes(16) + data + bytes(16)
        assert (await near.axi.read(address, length, size=size)).data == data
        old = other.ram.read_dword(word := address + 3 & ~3)
        if near.manager.atomics and rig.options.atomics:
            assert await near.atomic(word, Operation.XOR, 1) == (Status.OKAY, old)

    copies = [copy(rng.randint(1, 30 << size), size) for size in 4 * [0, 1, 2, 3, 4]]
    await together([copy(2 * PAGE, 4), *copies])


@cocotb.test
async def bursts_survive_stalls_bit_errors_and_an_outage(dut: Any) -> None:
    rig, far = await with_hardware(dut)
    for end in (rig.near, far):
        end.hesitate(rig.rng, manager=0.2, ram=0.2)
    rig.add_noise(5e-5)
    traffic = cocotb.start_soon(random_bursts(rig, 40))
    await rig.cable.wait(rig.rng.randrange(100, 300))
    rig.cut()
    await rig.cable.until(lambda: not rig.near.link_up, 2500, "going down")
    assert not traffic.done()
    rig.mend()
    await traffic
    assert rig.near["replays"] and rig.near["recoveries"] and not rig.near["timeouts"]


@cocotb.test
async def every_axi_atomic_is_computed(dut: Any) -> None:
    rig, _ = await with_hardware(dut)
    await every_atomic(rig, 1)


@cocotb.test
async def atomics_happen_once_under_replay(dut: Any) -> None:
    rig, far = await with_hardware(dut)
    rig.add_noise(2e-4)
    results = await together(
        rig.near.atomic(rig.home + 8, Operation.ADD, 1, size=3) for _ in range(60)
    )
    assert {result.old for result in results} == set(range(60))
    assert far.ram.read_qword(rig.home + 8) == 60 and rig.near["replays"] >= 5


@cocotb.test
async def errors_arrive_and_the_worst_wins(dut: Any) -> None:
    rig, far = await with_hardware(dut)
    manager, page = rig.near.manager, rig.page()
    for offset, status in ((0x110, 2), (0x300, 3), (0x3F0, 2), (0x5F0, 2)):
        far.ram.add_error(page + offset, 1, status)
    read = await manager.read(Burst(page + 0x80, 96))
    assert read.rresp == [0] * 8 + [2] * 16 + [0] * 16 + [3] * 16 + [0] * 16 + [2] * 16 + [0] * 8
    cases = [(0, 48, 2), (0, 16, 0), (0x100, 96, 3), (0x200, 16, 0), (0x400, 32, 2), (0x600, 40, 0)]
    writes = [manager.write(Burst(page + at, beats), rig.beats(beats)) for at, beats, _ in cases]
    await rig.finish(writes)
    assert [write.status for write in writes] == [status for _, _, status in cases]
    if manager.atomics and rig.options.atomics:
        assert await rig.near.atomic(page + 0x300, Operation.OR, 1) == (Status.DECERR, None)


@cocotb.test
async def exclusives_never_get_exokay(dut: Any) -> None:
    rig, far = await with_hardware(dut)
    page = rig.page()
    far.ram.add_error(page, 16, EXOKAY)
    far.ram.add_error(page + 16, 1, Status.SLVERR)
    burst = Burst(page, lock=True)
    check_read(rig, await rig.near.manager.read(burst))
    assert (await rig.near.manager.write(burst, [5])).status == Status.OKAY
    assert await rig.near.atomic(page, Operation.ADD, 1) == (Status.OKAY, 5)
    # EXOKAY and SLVERR, taken together bit by bit, would be DECERR.
    assert (await rig.near.manager.read(Burst(page, 2))).status == Status.SLVERR


@cocotb.test
async def b_follows_the_last_remote_b(dut: Any) -> None:
    rig, far = await with_hardware(dut)
    far.ram.b.pause = True
    write = rig.near.manager.write(Burst(rig.home + 0xF0, 2), [1, 2])
    await rig.cable.until(lambda: far.ram.b.count() == 2, 2000, "both writes")
    for _ in range(2):
        await rig.cable.wait(200)
        assert not write.done
        far.ram.b.pause, waiting = False, far.ram.b.count()
        while far.ram.b.count() == waiting:
            await FallingEdge(far.clk)
        far.ram.b.pause = True
    assert (await write).status == Status.OKAY


@cocotb.test
async def reads_and_writes_keep_the_order_in_which_they_were_accepted(dut: Any) -> None:
    rig, far = await with_hardware(dut)
    manager, burst, old = rig.near.manager, Burst(rig.home + 0x1F0, 24), [0] * 24
    far.hesitate(rig.rng, ram=0.3)
    replies = []
    for _ in range(8):
        replies.append((manager.read(burst), old))
        await manager.ar.wait()
        manager.write(burst, old := rig.beats(burst.beats))
        await manager.w.wait()
    for read, expected in replies:
        assert (await read).data == expected
