"""A switch whose links stay up: what it carries, and what it keeps apart (S1, S3, S4)."""

from dataclasses import replace
from typing import Any

import cocotb

from nvbrick_model.transaction import Kind, Operation, Peer, Request, Status

from ..endpoint.malformed import MALFORMED, packet
from ..endpoint.rig import PAGE
from ..star import at
from .rig import chain, lines, with_peers


@cocotb.test
async def every_port_reaches_every_port_unchanged(dut: Any) -> None:
    rig = await with_peers(dut, out_of_order=True, request_buffer=64, response_buffer=64)
    rig.add_noise(2e-5)
    assert await rig.all_to_all(12, errors=True) == set(Status)
    assert sum(link["replays"] for link in rig.switch.links)


@cocotb.test
async def each_hop_has_its_own_ae_flits(dut: Any) -> None:
    rig = await with_peers(dut)
    a, b, c, d, *_ = rig.peers
    high, higher = 1 << 28, 0x1FFF << 28
    # The sender, the target, bits 40:28, and whether each of the two hops needs an AE flit.
    steps = [
        (a, 2, high, True, True),
        (b, 2, high, True, False),
        (a, 3, high, False, True),
        (b, 2, higher, True, True),
        (a, 2, high, False, True),
        (d, 2, 0, False, True),
        (c, 2, 0, False, False),
    ]
    for sender, target, bits, first_hop, second_hop in steps:
        sent = rig.cables[rig.peers.index(sender)].transactions.b
        before, data = sent.ae_flits, rig.rng.randbytes(3)
        await rig.finish([sender.write(at(target, bits), data)])
        assert rig.peers[target].memory.read(at(target, bits), 3) == data
        assert (sent.ae_flits - before, rig.peers[target].log[-1].ae) == (first_hop, second_hop)


@cocotb.test
async def equal_tags_and_sources_go_back_to_their_own_senders(dut: Any) -> None:
    rig = await with_peers(dut, out_of_order=True)
    target, counter = rig.peers[0], rig.somewhere(0)
    # Every peer uses the same tags and source, and together they need more than 256 onward tags.
    target.responses_stalled = True
    adds = [[peer.atomic(counter, Operation.ADD, 1) for _ in range(80)] for peer in rig.peers]
    await rig.wait(1500)
    target.responses_stalled = False
    await rig.finish(add for own in adds for add in own)
    olds = [[add.data or 0 for add in own] for own in adds]
    assert all(own == sorted(own) for own in olds)
    assert sorted(old for own in olds for old in own) == list(range(80 * len(adds)))
    await rig.all_to_all()


@cocotb.test
async def interleaved_chains_keep_their_own_status(dut: Any) -> None:
    rig = await with_peers(dut)
    memory = rig.peers[1].memory
    chains: list[tuple[Peer, list[Request], Status]] = []
    for peer in rig.peers:
        for source in (0, rig.sources // 2, rig.sources - 1):
            address, status = rig.somewhere(1), list(Status)[len(chains) // 2 % 3]
            if status != Status.OKAY:
                memory.add_error(address + 16 * rig.rng.randrange(3), 1, status)
            chains.append((peer, chain(address, 4, source), status))
    for step in range(4):
        shuffled = rig.rng.sample(chains, len(chains))
        ends = [(peer.submit(requests[step]), status) for peer, requests, status in shuffled]
        await rig.wait(150)
    await rig.finish(end for end, _ in ends)
    assert [end.status for end, _ in ends] == [status for _, status in ends]


@cocotb.test
async def responses_pass_blocked_requests_in_a_switch(dut: Any) -> None:
    rig = await with_peers(dut, request_buffer=64)
    a, b, *_ = rig.peers
    b.requests_stalled = True
    flood = a.write(rig.somewhere(1), bytes(4 * PAGE))
    await rig.until(lambda: a.credits.request < 17 and b.log, "filling the request channel")
    await rig.wait(1200)
    # Their responses come in by port 0 and leave by port 1, as the blocked requests do.
    await rig.check([rig.mix(1, [0], 4), rig.mix(2, [0, 3], 4)], 3000)
    assert a.credits.request < 17 and not flood.done
    b.requests_stalled = False
    await rig.finish([flood])
    assert flood.status == Status.OKAY


@cocotb.test
async def a_switch_drops_malformed_packets_at_the_port(dut: Any) -> None:
    rig = await with_peers(dut)
    rig.cables[1].excused = {"b"}
    target, sender, *_ = rig.peers
    await rig.wait(600)
    whole, bystander = sender.credits, rig.mix(2, [1, 3], 6)
    for bad in rig.rng.sample(list(MALFORMED.values()), len(MALFORMED)):
        sender.send_raw(bad)
    ends = []
    for source in (5, 6):
        first, *rest = chain(256 * source, 3, source)
        sender.submit(first)
        sender.send_raw(packet(Kind.READ, 1, source=5))
        ends.append([sender.submit(request) for request in rest][-1])
    await rig.finish(ends)
    assert [end.status for end in ends] == [Status.SLVERR, Status.OKAY]
    assert [lines(target.memory, 256 * source, 3) for source in (5, 6)] == [[1, 0, 0], [1, 2, 3]]
    assert len(target.log) <= 6
    await rig.check([bystander])
    counts = [link["malformed_packets"] for link in rig.switch.links]
    assert counts == [(len(MALFORMED) + 2) * (port == 1) for port in rig.ports]
    await rig.all_to_all()
    await rig.until(lambda: sender.credits == whole, "the return of the credits", 500)


@cocotb.test
async def void_requests_stay_void_across_a_switch(dut: Any) -> None:
    rig = await with_peers(dut)
    sender, target, *_ = rig.peers
    address = rig.somewhere(1)
    for status in (Status.SLVERR, Status.DECERR):
        first, second, last = chain(address, 3)
        requests = [first, replace(second, status=status), last]
        ends = [[sender.submit(request) for request in requests][-1]]
        ends.append(sender.submit(Request(Kind.READ, address, status=status)))
        await rig.finish(ends)
        assert [end.status for end in ends] == [status, status]
        assert lines(target.memory, address, 2) == [1, 0]
