"""Resets and dead links at a node (X8, G2)."""

from typing import Any

import cocotb

from nvbrick_model.transaction import Status

from ...endpoint import Burst, Reply
from ...fabric import Copy
from ..endpoint.rig import PAGE, together
from ..star import at
from .accesses import store_and_load
from .rig import NodeRig, with_peers


async def check_whole(rig: NodeRig) -> None:
    """Checks that clients, copies and every link work."""
    await rig.connect()
    before = rig.requests()
    mixes, copy = [rig.mix(link, 1) for link in rig.links], rig.copy(3 * PAGE)
    clients = rig.node.clients
    await together(store_and_load(rig, c, node) for c in clients for node in (rig.own, rig.far))
    for mix in mixes:
        await rig.check(mix)
    await rig.finish([copy])
    assert copy.status == Status.OKAY and rig.landed(copy)
    assert all(now > then for now, then in zip(rig.requests(), before, strict=True))


@cocotb.test
async def a_peer_reset_fails_only_the_copies_that_used_its_link(dut: Any) -> None:
    rig = await with_peers(dut, latency=50)
    for victim in rig.rng.sample(rig.links, 2):
        spared = [link for link in rig.links if link != victim]
        await rig.node.route(rig.other, spared)
        pairs = [(rig.copy(3 * PAGE), rig.copy(512, rig.somewhere(rig.other))) for _ in range(4)]
        mix = rig.mix(spared[0], 3)
        await rig.wait(rig.rng.randint(100, 400))
        rig.peers[victim].reset()
        for copy, bystander in pairs:
            await rig.finish([copy])
            assert rig.landed(copy) if copy.status == Status.OKAY else copy.status == Status.SLVERR
            await rig.finish([bystander])
            assert bystander.status == Status.OKAY and rig.landed(bystander)
        assert any(copy.status == Status.SLVERR for copy, _ in pairs)
        await rig.check(mix)
        await check_whole(rig)


@cocotb.test
async def a_node_goes_round_a_dead_link(dut: Any) -> None:
    rig = await with_peers(dut)
    first, second = rig.node.clients
    await rig.node.route(rig.other, [0])
    rig.peers[0].requests_stalled = True
    stranded = first.write(Burst(page := rig.somewhere(rig.far), 40), [1] * 40)
    await rig.until(lambda: rig.requests()[0] == 3, "the requests")
    rig.cut(0)
    await rig.until(lambda: not rig.node.links[0].link_up, "losing the link")
    await rig.finish([copy := rig.copy(3 * PAGE)], 1500)
    assert copy.status == Status.OKAY and rig.landed(copy)
    await store_and_load(rig, second, rig.far)
    assert not stranded.done

    cut_off: list[Copy | Reply]
    cut_off = [rig.copy(2 * PAGE, rig.somewhere(rig.other)), second.read(Burst(at(rig.other)))]
    await rig.finish([stranded, *cut_off], rig.timeout + rig.guard + 500)
    assert {item.status for item in (stranded, *cut_off)} == {Status.SLVERR}
    await store_and_load(rig, first, rig.far)
    rig.mend(0)
    await rig.cables[0].trained()
    rig.peers[0].requests_stalled = False
    await check_whole(rig)
    assert not any(rig.read(page, PAGE)), "a request that failed was sent again"


@cocotb.test
async def a_reset_of_the_node_forgets_its_routes_and_copies(dut: Any) -> None:
    rig = await with_peers(dut)
    lost = rig.copy(8 * PAGE)
    reads = [peer.read(rig.somewhere(rig.own), PAGE) for peer in rig.peers]
    await rig.wait(200)
    await rig.node.reset()
    await rig.finish([*reads, unrouted := rig.copy(16)])
    assert unrouted.status == Status.DECERR and all(read.failed for read in reads)
    await check_whole(rig)
    assert not rig.landed(lost)
