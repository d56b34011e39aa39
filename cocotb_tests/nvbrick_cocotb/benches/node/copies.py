"""The copy engine, on links that stay up."""

from typing import Any

import cocotb

from nvbrick_model.transaction import Status

from ..endpoint.rig import PAGE
from ..star import at
from .rig import with_peers

OKAY, SLVERR, DECERR = Status


@cocotb.test
async def copies_of_any_alignment_land_whole(dut: Any) -> None:
    rig = await with_peers(dut, out_of_order=True)
    rig.node.hesitate(rig.rng, 0.2)
    lengths = [0, 16, 32, 240, 256, 272, PAGE - 16, PAGE, PAGE + 16, 3 * PAGE]
    copies = [rig.copy(length) for length in lengths]
    copies += [rig.copy(length, rig.somewhere(rig.far)) for length in (PAGE, PAGE + 16)]
    # Across a change of AE state, and from the last line of one node to that of another.
    copies.append(rig.copy(512, at(rig.far, (1 << 28) - 256)))
    rig.ram.write(at(1) - 16, last := rig.rng.randbytes(16))
    edge = rig.node.copier.copy(at(1) - 16, at(rig.far, at(1) - 16), 16)
    for copy in copies:
        await rig.finish([copy])
        assert copy.status == OKAY and rig.landed(copy), copy
    await rig.finish([edge])
    assert (edge.status, rig.read(edge.destination, 16)) == (OKAY, last)


@cocotb.test
async def a_copy_uses_all_its_links_and_no_other(dut: Any) -> None:
    rig = await with_peers(dut)
    for links in ([0, 1, 2], [0, 2], [1]):
        await rig.node.route(rig.far, links)
        before = rig.requests()
        await rig.finish([copy := rig.copy(4 * PAGE)])
        assert copy.status == OKAY and rig.landed(copy)
        assert [link for link in rig.links if rig.requests()[link] > before[link]] == links


@cocotb.test
async def bad_copies_are_refused_and_touch_nothing(dut: Any) -> None:
    rig = await with_peers(dut)
    there, end = rig.somewhere(rig.far), at(1) - 16
    cases = {
        **{(odd, there, 16): SLVERR for odd in (1, 8)},
        **{(0, there + odd, 16): SLVERR for odd in (1, 8)},
        **{(0, there, odd): SLVERR for odd in (1, 24, (1 << 32) - 1)},
        (end, there, 32): SLVERR,
        (0, at(rig.far, end), 32): SLVERR,
        (0, at(rig.own), 16): DECERR,
        (0, at(rig.other), (1 << 32) - 16): DECERR,
        (0, there, 0): OKAY,
    }
    copies = [rig.node.copier.copy(*case) for case in cases]
    await rig.finish(copies, 200)
    assert [copy.status for copy in copies] == list(cases.values())
    assert not any(rig.requests()) and not any(bank.reads for bank in rig.node.banks)


@cocotb.test
async def a_copy_to_its_own_node_is_refused_whatever_the_table_says(dut: Any) -> None:
    rig = await with_peers(dut)
    await rig.node.route(rig.own, rig.links)
    await rig.finish([copy := rig.copy(16, rig.somewhere(rig.own))])
    assert copy.status == DECERR and not any(rig.requests())


@cocotb.test
async def outcomes_keep_their_order_and_their_own_errors(dut: Any) -> None:
    rig = await with_peers(dut, out_of_order=True)
    rng, copier = rig.rng, rig.node.copier
    rig.peers[1].latency = 300
    expected = []
    for fault in rng.sample(range(10), 10):
        copy = rig.copy(rng.choice([16, 1024, PAGE + 1024]))
        status, line = [SLVERR, DECERR][fault % 2], rng.randrange(0, copy.length, 16)
        if fault < 2:
            rig.ram.add_error(copy.source + line, 1, status)
        elif fault < 4:
            rig.far_memory.add_error(copy.destination + line, 1, status)
        expected += [(copy, status if fault < 4 else OKAY), (rig.copy(16, at(rig.other)), DECERR)]
    # More copies than the engine can queue outcomes for, while `done_ready` is low.
    expected += [(rig.copy(16), OKAY) for _ in range(300)]
    copier.pause = True
    await rig.wait(3000)
    while not expected[-1][0].done:
        copier.pause = rng.random() < 0.5
        await rig.wait(1)
    for copy, status in expected:
        assert copy.status == status and rig.landed(copy) == (status == OKAY), copy
