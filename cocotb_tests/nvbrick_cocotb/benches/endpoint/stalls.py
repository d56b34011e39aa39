"""Memories that hang or are slow, on either side of the link (X8 to X11)."""

from typing import Any

import cocotb
from cocotb.triggers import FallingEdge

from nvbrick_model.transaction import Operation, Status, Ticket

from ...endpoint import Burst
from ...options import Options
from .epochs import check_failed
from .rig import PAGE, Rig, with_peer
from .traffic import both_ways

PACKETS_IN_A_PAGE = 16


async def answer_writes_slowly(rig: Rig, cycles: int) -> None:
    """The RAM gives one B in that many cycles."""
    b = rig.near.ram.b
    while True:
        b.pause = True
        await rig.cable.wait(cycles)
        b.pause = False
        await FallingEdge(rig.near.clk)
        while b.valid.value != 1:
            await FallingEdge(rig.near.clk)


@cocotb.test
async def a_far_memory_that_hangs_gets_slverr_until_it_recovers(dut: Any) -> None:
    rig, peer = await with_peer(dut)
    near, page = rig.near, rig.page()
    peer.memory_hung = True
    replies = [near.manager.read(Burst(page, 20)), near.manager.write(Burst(page), [1])]
    await rig.cable.wait(rig.timeout)
    assert near.link_up and not near["timeouts"]
    await rig.cable.until(lambda: near["timeouts"], 500, "the time-out")
    await rig.cable.wait(rig.guard - 20)
    assert not any(reply.done for reply in replies)
    await rig.finish(replies, 200)
    await rig.cable.until(lambda: peer.link_up and peer.peer_resets, 2000, "the next epoch")
    await rig.cable.wait(200)
    await rig.finish([late := near.manager.read(Burst(page))], 100)
    check_failed([*replies, late])

    peer.memory_hung = False
    await rig.cable.trained(200)
    await both_ways(rig, peer)
    assert near.counters()["timeouts"] == 1


@cocotb.test
async def slow_memories_at_both_ends_are_no_failure(dut: Any) -> None:
    each = (Options.from_environment().timeout_cycles + 600) // PACKETS_IN_A_PAGE
    rig, peer = await with_peer(dut, access_cycles=each, timeout=each + 1200)
    cocotb.start_soon(answer_writes_slowly(rig, each))
    # A chain has one response, and its credits come back long before that.
    outbound = rig.near.manager.write(Burst(0, 256), rig.beats(256))
    inbound = peer.write(rig.home, bytes(PAGE))
    await rig.finish([outbound, inbound])
    assert outbound.status == inbound.status == Status.OKAY
    assert rig.sent.busy and rig.cable.transactions.b.busy
    assert not rig.near["timeouts"] and not peer.timeouts


@cocotb.test
async def a_memory_that_hangs_is_not_called_busy(dut: Any) -> None:
    rig, peer = await with_peer(dut, timeout=1500)
    rig.near.ram.b.pause = True
    peer.write(rig.home, bytes(600))
    await rig.cable.until(lambda: peer.timeouts, 3000, "the peer's time-out")
    assert rig.sent.busy <= 1


@cocotb.test
async def an_end_without_identify_gets_no_busy(dut: Any) -> None:
    rig, peer = await with_peer(dut, identify=False)
    cocotb.start_soon(answer_writes_slowly(rig, 300))
    await rig.finish([write := peer.write(rig.home, bytes(5 * 256))])
    assert (write.status, rig.sent.busy) == (Status.OKAY, 0)


@cocotb.test
async def a_failure_is_not_told_before_the_peer_is_ready(dut: Any) -> None:
    each = (Options.from_environment().timeout_cycles + 1200) // PACKETS_IN_A_PAGE
    rig, peer = await with_peer(dut, access_cycles=each)
    write = rig.near.manager.write(Burst(0, 256), [1] * 256)
    await rig.cable.until(lambda: len(peer.log) == PACKETS_IN_A_PAGE, 1000, "the requests")
    await rig.near.pulse("abandon")
    # The peer writes for longer than the time-out, but its `busy` restarts the count (X11).
    await rig.finish([write])
    check_failed([write])
    assert all(peer.memory.read(0, PAGE)[::16]), "told while the peer was still writing"
    assert not rig.near["timeouts"]


@cocotb.test
async def an_atomics_write_does_not_begin_once_the_link_has_fallen(dut: Any) -> None:
    rig, peer = await with_peer(dut)
    ram = rig.near.ram
    for epoch_ends in (False, True):
        ram.r.pause = True
        ram.reads.clear()
        ram.writes.clear()
        add = peer.atomic(rig.home, Operation.ADD, 1)
        await rig.cable.until(lambda: ram.reads, 1000, "the read")
        if epoch_ends:
            peer.abandon()
        else:
            peer.retrain()
        await rig.near.pulse("phy_restart")
        await rig.cable.until(lambda: not rig.near.link_up, 20, "going down")
        await rig.cable.wait(20)
        ram.r.pause = False
        await rig.cable.wait(900)
        assert not ram.writes and not rig.near.link_up
        await rig.finish([add])
        assert (add.failed, len(ram.writes)) == (epoch_ends, not epoch_ends)
        assert ram.read_dword(rig.home) == 1


@cocotb.test
async def no_access_begins_while_the_link_is_down(dut: Any) -> None:
    rig, peer = await with_peer(dut)
    ram = rig.near.ram
    for channel, begun in ((ram.aw, ram.writes), (ram.ar, ram.reads)):
        channel.pause = True
        tickets: list[Ticket[Any]] = [
            peer.write(at, b"late") if channel is ram.aw else peer.read(at, 4)
            for at in range(rig.home, rig.home + 128, 16)
        ]
        await rig.cable.wait(700)
        peer.retrain()
        await rig.near.pulse("phy_restart")
        await rig.cable.until(lambda: not rig.near.link_up, 20, "going down")
        await rig.cable.wait(20)
        channel.pause = False
        await rig.cable.wait(900)
        # AXI cannot withdraw the one that was on offer.
        assert len(begun) <= 1, f"{len(begun)} accesses began with the link down"
        await rig.finish(tickets)
        assert {ticket.status for ticket in tickets} == {Status.OKAY}
