"""What a switch does with requests that wait beyond it (S2, S5, X10, X11)."""

from typing import Any

import cocotb

from nvbrick_model.transaction import Kind, Request, Status, Ticket

from ..endpoint.malformed import packet
from .rig import chain, lines, with_peers


@cocotb.test
async def a_failure_waits_for_the_writes_beyond_the_switch(dut: Any) -> None:
    rig = await with_peers(dut)
    sender, target, *_ = rig.peers
    address, target.requests_stalled = rig.somewhere(1), True
    write = sender.write(address, b"old")
    await rig.until(lambda: target.log, "the request")
    sender.abandon()
    await rig.switch.links[0].pulse("phy_restart")
    await rig.wait(rig.guard + 500)
    assert sender.link_up and not sender.credits.request and not write.done
    target.requests_stalled = False
    await rig.finish([write], 300)
    assert write.failed and target.memory.read(address, 3) == b"old"
    await rig.all_to_all()


@cocotb.test
async def a_switch_closes_the_open_chains_of_an_ended_epoch(dut: Any) -> None:
    rig = await with_peers(dut)
    sender, *targets, bystander = rig.peers
    for port, target in enumerate(targets, 1):
        target.requests_stalled = True
        for source in (port, rig.sources - port):
            sender.submit(chain(rig.somewhere(port), 2, source)[0])
    # The bystander's chain has the same `source` as one of the sender's, and must stay open.
    first, last = chain(address := rig.somewhere(1), 2, 1)
    bystander.submit(first)
    await rig.wait(200)
    # The FLUSH that closes a chain must take the chain's route, and not this new one (S5).
    await rig.route(2, 1, [0])
    await rig.switch.links[0].pulse("abandon")
    sender.retrain()
    await rig.wait(20)
    await rig.cables[0].trained()
    for target in targets:
        await rig.wait(200)
        assert not sender.credits.request, "ready with a chain that may still be writing"
        target.requests_stalled = False
    await rig.until(lambda: sender.credits.request, "the request credits", 300)
    flushes = [sum(entry.kind == Kind.FLUSH for entry in target.log) for target in targets]
    assert flushes == [2] * len(targets)
    await rig.finish([end := bystander.submit(last)])
    assert (end.status, lines(targets[0].memory, address, 2)) == (Status.OKAY, [1, 2])
    await rig.route(2, 2, [0])
    await rig.ready()
    await rig.all_to_all()


@cocotb.test
async def a_chain_that_a_malformed_request_ended_is_closed_too(dut: Any) -> None:
    rig = await with_peers(dut)
    sender, slow, *_ = rig.peers
    slow.latency, rig.cables[0].excused = 3000, {"b"}
    address = rig.somewhere(1)
    sender.submit(Request(Kind.POSTED, address, data=(1,)))
    sender.send_raw(packet(Kind.RESERVED))
    await rig.until(lambda: slow.log and rig.switch.links[0]["malformed_packets"], "both")
    sender.abandon()
    await rig.switch.links[0].pulse("phy_restart")
    await rig.until(lambda: sender.credits.request, "the request credits", 8000)
    assert lines(slow.memory, address, 1) == [1]


@cocotb.test
async def a_rerouted_chain_is_answered_after_its_writes(dut: Any) -> None:
    rig = await with_peers(dut)
    sender, target, other, *_ = rig.peers
    address, target.requests_stalled = rig.somewhere(1), True
    first, *rest = chain(address, 3)
    sender.submit(first)
    await rig.until(lambda: target.log, "the first packet")
    await rig.route(1, 2)
    end = [sender.submit(request) for request in rest][-1]
    await rig.wait(500)
    assert not end.done
    target.requests_stalled = False
    await rig.finish([end])
    assert (end.status, lines(target.memory, address, 3)) == (Status.DECERR, [1, 0, 0])
    assert not other.log


@cocotb.test
async def a_hung_memory_behind_a_switch_fails_only_its_own_requests(dut: Any) -> None:
    rig = await with_peers(dut)
    sender, hung, *_ = rig.peers
    # Shorter than the switch's time-out, so only the switch's `busy` keeps the sender waiting.
    sender.timeout = 1500
    hung.memory_hung = True
    stuck: list[Ticket[Any]]
    stuck = [sender.read(rig.somewhere(1), 16), sender.write(rig.somewhere(1), bytes(16384))]
    behind = rig.mix(0, [2], 2)
    await rig.finish(stuck, rig.timeout + rig.guard + 1500)
    assert {(ticket.status, ticket.failed) for ticket in stuck} == {(Status.SLVERR, False)}
    await rig.check([behind], 1000)
    assert [link["timeouts"] for link in rig.switch.links] == [port == 1 for port in rig.ports]
    assert not sender.timeouts
    hung.memory_hung = False
    await rig.ready()
    await rig.all_to_all()
