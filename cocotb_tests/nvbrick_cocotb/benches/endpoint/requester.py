"""Bursts on `s_axi`, served by the golden peer."""

from itertools import product
from typing import Any

import cocotb

from nvbrick_model.transaction import Kind, Operation, Peer, Request, Status

from ...endpoint import Burst
from ...endpoint.burst import (
    ATOMIC_COMPARE,
    ATOMIC_LOAD,
    ATOMIC_STORE,
    ATOMIC_SWAP,
    FIXED,
    WRAP,
    strobes_of,
)
from .rig import PAGE, Rig, driver_of, with_peer
from .traffic import (
    check_order,
    check_read,
    every_atomic,
    random_burst,
    random_bursts,
    serve_the_peer,
    write_and_read,
)

BIG_ENDIAN = 0b001000


@cocotb.test
async def bursts_survive_small_credits_and_shuffled_responses(dut: Any) -> None:
    rig, _ = await with_peer(dut, request_buffer=64, response_buffer=64, out_of_order=True)
    rig.near.hesitate(rig.rng, manager=0.2)
    await random_bursts(rig, 60)
    rig.near.hesitate(rig.rng)
    page, top = rig.page(), (1 << 48) - PAGE
    wraps = [Burst(page + 0x1F0, n, size, WRAP) for n in (2, 4, 8, 16) for size in (0, 3, 4)]
    await write_and_read(rig, [Burst(top + 3, 256), Burst(page + 0xF1, 256, 0), Burst(0), *wraps])


@cocotb.test
async def a_read_asks_for_its_own_bytes_only(dut: Any) -> None:
    rig, peer = await with_peer(dut)
    bursts = [random_burst(rig.rng, rig.rng.getrandbits(36) * PAGE) for _ in range(40)]
    await rig.finish([rig.near.manager.read(burst) for burst in bursts])
    requests = [entry.message for entry in peer.log if isinstance(entry.message, Request)]
    asked = [address for burst in bursts for span in burst.spans() for address in span]
    assert [address for request in requests for address in request.enabled] == asked


@cocotb.test
async def flits_are_sent_only_when_needed(dut: Any) -> None:
    rig, peer = await with_peer(dut)
    manager = rig.near.manager
    addresses = [0, 1 << 27, 1 << 41, 1 << 28, 1 << 47 | 1 << 28, 1 << 40, 1 << 40, 0]
    await rig.finish([manager.read(Burst(address)) for address in addresses])
    assert [entry.ae for entry in peer.log] == [0, 0, 0, 1, 0, 1, 0, 1]

    for burst in (Burst(0, 256), Burst(5, 20), Burst(6, 5, 1), Burst(0x21, 3, 2, FIXED)):
        responses = rig.cable.transactions.b.packets[Kind.RESPONSE]
        await manager.write(burst, rig.beats(burst.beats))
        assert rig.cable.transactions.b.packets[Kind.RESPONSE] == responses + 1, burst
    assert rig.sent.be_flits == 0
    for hole in range(16):
        strobes = [0xFFFF ^ (beat == hole) << hole for beat in range(16)]
        await manager.write(Burst(0, 16), rig.beats(16), strobes)
        assert rig.sent.be_flits == hole + 1
    assert rig.sent.ae_flits == 3


@cocotb.test
async def illegal_bursts_get_slverr_and_all_their_beats(dut: Any) -> None:
    rig, peer = await with_peer(dut)
    manager, page = rig.near.manager, rig.page()
    before = peer.memory.read(page, 2 * PAGE)
    illegal = {
        "a reserved kind": Burst(page, 20, kind=3),
        "beats wider than the bus": Burst(page, 3, size=5),
        "the widest beats": Burst(page, 18, size=7),
        "a WRAP of 1": Burst(page, 1, kind=WRAP),
        "a WRAP of 3": Burst(page + 0xF0, 3, kind=WRAP),
        "a WRAP of 32": Burst(page + 0x40, 32, kind=WRAP),
        "an unaligned WRAP": Burst(page + 2, 4, 2, WRAP),
    }
    for what, burst in illegal.items():
        write = manager.write(burst, rig.beats(burst.beats), [0xFFFF] * burst.beats)
        read, legal = manager.read(burst), manager.read(Burst(page, 2))
        await rig.finish([write, read, legal])
        assert {write.status, *read.rresp} == {Status.SLVERR}, what
        assert peer.memory.read(page, 2 * PAGE) == before, what
        check_read(rig, legal)

    # The beats before the boundary may land.
    for crossing in (Burst(page + PAGE - 32, 40), Burst(page + PAGE - 32, 10, 2)):
        write = await manager.write(crossing, rig.beats(crossing.beats))
        read = await manager.read(crossing)
        assert write.status == read.rresp[-1] == Status.SLVERR
        assert peer.memory.read(page, PAGE - 32) == before[: PAGE - 32]
        assert peer.memory.read(page + PAGE, PAGE) == before[PAGE:]


@cocotb.test
async def a_fixed_burst_of_over_16_beats_is_illegal(dut: Any) -> None:
    rig, peer = await with_peer(dut)
    burst = Burst(0x100, 17, kind=FIXED)
    write = await rig.near.manager.write(burst, rig.beats(17))
    read = await rig.near.manager.read(burst)
    assert {write.status, *read.rresp} == {Status.SLVERR}
    assert peer.memory.read(0x100, 16) == bytes(16)


@cocotb.test
async def every_axi_atomic_reaches_the_peer(dut: Any) -> None:
    rig, _ = await with_peer(dut, out_of_order=True)
    await every_atomic(rig, 1)


@cocotb.test
async def other_atomics_get_slverr(dut: Any) -> None:
    rig, peer = await with_peer(dut)
    page = rig.page()
    before = peer.memory.read(page, PAGE)
    plain = (ATOMIC_STORE, ATOMIC_LOAD, ATOMIC_SWAP)
    reserved = (0b000001, 0b001000, 0b110010, 0b111000, 0b111111)
    bursts = [
        *(Burst(page, size=size, atop=atop) for atop in plain for size in (0, 1, 4)),
        *(Burst(page + at, size=size, atop=a) for a in plain for at, size in ((2, 2), (4, 3))),
        *(Burst(page, size=2, atop=atop | BIG_ENDIAN) for atop in plain[:2]),
        *(Burst(page, size=2, atop=atop) for atop in reserved),
        *(Burst(page, size=size, atop=ATOMIC_COMPARE) for size in (1, 2)),
        Burst(page, 2, 4, atop=ATOMIC_COMPARE),
        Burst(page + 16, 2, 4, WRAP, atop=ATOMIC_COMPARE),
        Burst(page, 2, 2, atop=ATOMIC_STORE),
        Burst(page, 1, 2, WRAP, atop=ATOMIC_LOAD),
        Burst(page, 1, 2, kind=3, atop=ATOMIC_SWAP),
    ]
    for burst in bursts:
        strobes = [strobes_of(span) for span in burst.spans()]
        reply = rig.near.manager.write(burst, rig.beats(burst.beats), strobes)
        await rig.finish([reply], 1000)
        assert {reply.bresp, *reply.rresp} == {Status.SLVERR}, burst
    assert peer.memory.read(page, PAGE) == before
    assert await rig.near.atomic(0, Operation.ADD, 1) == (Status.OKAY, 0)


@cocotb.test
async def requests_wait_for_the_link(dut: Any) -> None:
    near = driver_of(dut)
    peer = Peer(near.lanes)
    rig = Rig(near, peer)
    rig.cut()
    read = near.manager.read(Burst(rig.page(), 20))
    write = cocotb.start_soon(near.axi.write(1 << 30, b"early"))
    await rig.cable.wait(500)
    assert not (near.link_up or read.done or write.done())
    rig.mend()
    check_read(rig, await read)
    assert (await write).resp == Status.OKAY and peer.memory.read(1 << 30, 5) == b"early"


@cocotb.test
async def a_manager_that_takes_no_responses_holds_up_nothing_else(dut: Any) -> None:
    rig, peer = await with_peer(dut, response_buffer=64)
    manager, page, other = rig.near.manager, rig.page(), rig.page()
    manager.r.pause = True
    # The first read alone overfills the read buffer, and shares its page with the first write.
    bursts = [Burst(page, 100, 2), *(Burst(page + 256 * (n % 8), 16) for n in range(10))]
    reads = [manager.read(burst) for burst in bursts]
    await rig.cable.wait(300)
    writes = [manager.write(Burst(at + 2048, 20), rig.beats(20)) for at in (page, other)]
    await rig.finish(writes, 2000)
    manager.b.pause = True
    await rig.cable.wait(2)
    writes += [manager.write(Burst(other, id=n % 16), rig.beats(1)) for n in range(50)]
    await serve_the_peer(rig, peer, 2)
    assert not any(reply.done for reply in (*reads, *writes[2:]))

    manager.r.pause = manager.b.pause = False
    await rig.finish([*reads, *writes])
    for read in reads:
        check_read(rig, read)
    check_order(writes)
    assert {write.status for write in writes} == {Status.OKAY}


@cocotb.test
async def a_write_that_pauses_holds_up_no_read(dut: Any) -> None:
    rig, peer = await with_peer(dut)
    manager, page = rig.near.manager, rig.page()
    write = manager.write(Burst(rig.page(), 64), rig.beats(64))
    await rig.cable.until(lambda: manager.w.count() < 40, 1000, "the first beats")
    manager.w.pause = True
    check_read(rig, await manager.read(Burst(page, 20)))
    await serve_the_peer(rig, peer, 1)
    assert not write.done
    manager.w.pause = False
    assert (await write).status == Status.OKAY


@cocotb.test
async def an_atomic_may_take_the_last_read_slot(dut: Any) -> None:
    rig, peer = await with_peer(dut)
    manager, page = rig.near.manager, rig.page()
    # Each narrow beat is a request. The atomic comes just as the second burst fills the endpoint.
    for count, (beats, delay) in enumerate(product((27, 28, 29), range(4))):
        peer.responses_stalled = True
        reads = [manager.read(Burst(page, beats, 2))]
        await rig.cable.wait(100)
        reads.append(manager.read(Burst(page, 3, 2)))
        await rig.cable.wait(delay)
        atomic = cocotb.start_soon(rig.near.atomic(0, Operation.ADD, 1))
        await rig.cable.wait(20)
        peer.responses_stalled = False
        assert await atomic == (Status.OKAY, count)
        for read in reads:
            check_read(rig, await read)
