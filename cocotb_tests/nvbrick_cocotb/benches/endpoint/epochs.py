"""Resets and time-outs, against the golden peer."""

from collections.abc import Sequence
from typing import Any

import cocotb

from nvbrick_model.transaction import Operation, Peer, Status, Ticket

from ...endpoint import Burst, Reply
from ...endpoint.burst import ATOMIC_LOAD, WRAP
from .rig import PAGE, Rig, with_peer
from .traffic import both_ways


async def strand(rig: Rig, peer: Peer, page: int) -> list[Reply]:
    """Bursts whose requests have all reached the peer, and will never be run."""
    manager, peer.requests_stalled = rig.near.manager, True
    reads = [Burst(page + 8, 40, id=1), Burst(page, 5, 1, id=2), Burst(page + 32, 4, 4, WRAP, 3)]
    writes = [Burst(page, 40, id=4), Burst(page, size=2, id=5, atop=ATOMIC_LOAD * manager.atomics)]
    replies = [manager.read(burst) for burst in reads]
    replies += [manager.write(burst, rig.beats(burst.beats)) for burst in writes]
    seen = len(peer.log)
    await rig.cable.until(lambda: manager.w.idle() and len(peer.log) > seen, 2000, "the requests")
    await rig.cable.wait(300)
    return replies


def check_failed(replies: Sequence[Reply]) -> None:
    for reply in replies:
        assert {reply.status, *reply.rresp} == {Status.SLVERR}, reply.burst
        assert reply.bresp in (None, Status.SLVERR) and not any(reply.data), reply.burst


@cocotb.test
async def a_peer_reset_or_abandon_fails_what_is_outstanding(dut: Any) -> None:
    rig, peer = await with_peer(dut)
    for by_peer in (True, False):
        page = rig.page()
        before = peer.memory.read(page, PAGE)
        replies = await strand(rig, peer, page)
        if by_peer:
            peer.reset()
        else:
            await rig.near.pulse("abandon")
        await rig.finish(replies)
        peer.requests_stalled = False
        check_failed(replies)
        # On the same page, so that AE state left from the last epoch would show.
        assert (await rig.near.axi.read(page, 64)).data == before[:64]
        await both_ways(rig, peer)
        assert peer.memory.read(page, PAGE) == before
    assert (rig.near["peer_resets"], rig.near["timeouts"]) == (1, 0)


@cocotb.test
async def a_burst_that_spans_a_reset_writes_nothing_after_the_gap(dut: Any) -> None:
    rig, peer = await with_peer(dut)
    manager = rig.near.manager
    write = manager.write(Burst(1 << 40, 128), rig.beats(128))
    await rig.cable.until(lambda: peer.log, 2000, "the first packet")
    manager.w.pause = True
    await rig.cable.wait(200)
    peer.reset()
    landed = peer.memory.read(1 << 40, PAGE)
    await rig.cable.until(lambda: not rig.near.link_up, 5000, "noticing the reset")
    await rig.trained()
    assert manager.w.count()
    manager.w.pause = False
    assert (await write).status == Status.SLVERR
    await both_ways(rig, peer)
    assert peer.memory.read(1 << 40, PAGE) == landed


@cocotb.test
async def a_time_out_fails_everything_until_the_cable_is_back(dut: Any) -> None:
    rig, peer = await with_peer(dut)
    manager, page = rig.near.manager, rig.page()
    before = peer.memory.read(page, PAGE)
    replies = await strand(rig, peer, page)
    rig.cut()
    # More than the endpoint can hold, so some have not begun when it gives up.
    replies += [manager.write(Burst(page, 20), rig.beats(20)) for _ in range(40)]
    replies += [manager.read(Burst(page, 20)) for _ in range(20)]
    await rig.cable.wait(rig.timeout + rig.guard)
    assert not any(reply.done for reply in replies)
    await rig.finish(replies, 2500)
    check_failed(replies)
    if manager.atomics:
        assert await rig.near.atomic(page, Operation.ADD, 1) == (Status.SLVERR, None)
    # The outage count stands still until there is a new epoch to lose (X10).
    await rig.cable.wait(rig.timeout + rig.guard)
    assert rig.near["timeouts"] == 1 and not peer.link_up

    rig.mend()
    await rig.trained()
    peer.requests_stalled = False
    await both_ways(rig, peer)
    assert peer.memory.read(page, PAGE) == before


@cocotb.test
async def the_completer_begins_nothing_of_an_ended_epoch(dut: Any) -> None:
    rig, peer = await with_peer(dut)
    ram = rig.near.ram
    ram.write(rig.home + 0x3000, b"old, new")
    ram.aw.pause = ram.r.pause = True
    tickets: list[Ticket[Any]] = [
        peer.read(rig.home + 0x3000, 4),
        *(peer.write(rig.home + 16 * n, b"late") for n in range(20)),
    ]
    tickets.append(peer.atomic(rig.home + 0x800, Operation.ADD, 1))
    await rig.cable.until(lambda: peer.outstanding == 22 and not peer.pending, 2000, "sending")
    await rig.cable.wait(50)
    peer.reset()
    await rig.cable.until(lambda: not rig.near.link_up, 5000, "noticing the reset")
    await rig.trained()
    fresh = peer.read(rig.home + 0x3004, 4)
    await rig.cable.wait(700)
    assert not peer.credits.request, "ready for an epoch with the last one's requests unfinished"

    ram.aw.pause = ram.r.pause = False
    await rig.finish([*tickets, fresh])
    await both_ways(rig, peer)
    assert fresh.data == b" new" and not peer.malformed
    # AXI cannot withdraw the write that was on offer.
    assert ram.read(rig.home, PAGE) == b"late".ljust(PAGE, b"\0")


@cocotb.test
async def a_reset_in_the_middle_of_traffic_leaves_no_trace(dut: Any) -> None:
    rig, peer = await with_peer(dut)
    await strand(rig, peer, rig.page())
    rig.near.ram.w.pause = rig.near.ram.r.pause = True
    tickets: list[Ticket[Any]] = [
        peer.read(rig.home + 0x2000, 300),
        peer.write(rig.home, bytes(600)),
    ]
    await rig.cable.wait(200)
    await rig.near.pulse("rst")
    rig.near.ram.w.pause = rig.near.ram.r.pause = False
    await rig.finish(tickets)
    assert all(ticket.failed for ticket in tickets)
    peer.requests_stalled = False
    await both_ways(rig, peer)
    assert not any(rig.near.counters().values()) and not peer.malformed


@cocotb.test
async def an_epoch_may_end_while_the_link_is_full(dut: Any) -> None:
    """The link holds part of a response, and has no room for the rest."""
    rig, peer = await with_peer(dut, window=32, response_buffer=4096)
    await rig.cable.wait(1000)
    reads = [peer.read(rig.home, PAGE) for _ in range(3)]
    await rig.cable.until(lambda: peer.outstanding, 1000, "the first request")
    peer.stalled = True
    await rig.cable.wait(1500)
    peer.reset()
    peer.stalled = False
    await rig.finish(reads)
    await both_ways(rig, peer)
    assert not peer.malformed
