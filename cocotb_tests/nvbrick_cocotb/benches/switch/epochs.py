"""Resets and time-outs on some of a switch's links (S2, S4)."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Any

import cocotb

from nvbrick_model.transaction import Status, Ticket

from ..endpoint.rig import PAGE
from .rig import SwitchRig, chain, lines, with_peers


@dataclass
class Transfer:
    sender: int
    target: int
    address: int
    data: bytes
    is_write: bool
    ticket: Ticket[Any]


def start_transfer(rig: SwitchRig, sender: int, target: int) -> Transfer:
    rng, peer = rig.rng, rig.peers[sender]
    address, source = rig.somewhere(target), rng.randrange(3)
    data = bytes(byte | 1 for byte in rng.randbytes(rng.choice([16, 256, 1024])))
    if rng.random() < 0.6:
        write = peer.write(address, data, source=source)
        return Transfer(sender, target, address, data, True, write)
    rig.peers[target].memory.write(address, data)
    return Transfer(sender, target, address, data, False, peer.read(address, len(data)))


async def under_traffic(
    rig: SwitchRig, victims: Sequence[int], upset: Callable[[int], Awaitable[None]]
) -> int:
    """Upsets those links while all ports talk to all. Returns how many transfers failed."""
    rng = rig.rng
    flows = 2 * [(sender, target) for sender in rig.ports for target in rig.ports]
    transfers = [start_transfer(rig, *flow) for flow in rng.sample(flows, len(flows))]
    await rig.wait(rng.randint(40, 200))
    for victim in victims:
        await upset(victim)
        await rig.wait(rng.choice([1, 1, 30]))
    # Further transfers begin at every stage of the links' retraining.
    for flow in rng.sample(flows, len(flows)):
        transfers.append(start_transfer(rig, *flow))
        await rig.wait(rng.randint(1, 60))
    await rig.finish(transfer.ticket for transfer in transfers)
    await rig.ready()
    await rig.all_to_all(1)
    for transfer in transfers:
        status, data = transfer.ticket.status, transfer.data
        landed = rig.peers[transfer.target].memory.read(transfer.address, len(data))
        if status == Status.OKAY:
            assert (landed if transfer.is_write else transfer.ticket.data) == data, transfer
        else:
            assert status == Status.SLVERR, transfer
            assert {transfer.sender, transfer.target} & set(victims), transfer
            assert data.startswith(landed.rstrip(b"\0")), f"a write after the gap in {transfer}"
    return sum(transfer.ticket.status != Status.OKAY for transfer in transfers)


@cocotb.test
async def resets_fail_only_what_uses_their_links(dut: Any) -> None:
    rig = await with_peers(dut, out_of_order=True, latency=20)

    async def reset(port: int) -> None:
        rig.peers[port].reset()

    async def abandon(port: int) -> None:
        await rig.switch.links[port].pulse("abandon")

    for count, upset in ((1, reset), (2, reset), (1, abandon), (2, abandon)):
        assert await under_traffic(rig, rig.rng.sample(rig.ports, count), upset)


@cocotb.test
async def retraining_within_an_epoch_fails_nothing(dut: Any) -> None:
    rig = await with_peers(dut, out_of_order=True)

    async def restart(port: int) -> None:
        await rig.switch.links[port].pulse("phy_restart")

    assert not await under_traffic(rig, rig.rng.sample(rig.ports, 2), restart)
    assert sum(link["recoveries"] for link in rig.switch.links) == 2


@cocotb.test
async def a_chain_across_a_reset_on_either_hop_fails(dut: Any) -> None:
    rig = await with_peers(dut)
    sender, target, *_ = rig.peers
    for victim in (sender, target):
        address = rig.somewhere(1)
        first, *rest = chain(address, 4)
        sender.submit(first)
        await rig.wait(150)
        victim.reset()
        await rig.ready()
        await rig.finish([end := [sender.submit(request) for request in rest][-1]])
        assert (end.status, lines(target.memory, address, 4)) == (Status.SLVERR, [1, 0, 0, 0])
    await rig.all_to_all()


@cocotb.test
async def no_late_response_reaches_a_new_life(dut: Any) -> None:
    rig = await with_peers(dut)
    sender, slow, *_ = rig.peers
    slow.responses_stalled = True
    page, other = rig.page(1), rig.page(2)
    old = [sender.read(page + 16 * n, 16) for n in range(20)]
    await rig.until(lambda: len(slow.log) == len(old), "the requests")
    sender.reset()
    # 256 reads reuse every tag, so a late response to an old read would match one.
    new = [sender.read(other + 16 * n, 16) for n in range(256)]
    rig.peers[2].responses_stalled = True
    await rig.finish(old)
    await rig.check([rig.mix(3, rig.ports[3:], 2)], 1500)
    await rig.wait(1000)
    slow.responses_stalled = False
    await rig.wait(500)
    rig.peers[2].responses_stalled = False
    await rig.finish(new)
    assert b"".join(read.data or b"" for read in new) == rig.read_page(other)
    await rig.all_to_all()


@cocotb.test
async def a_dead_port_gets_slverr_and_wedges_nothing(dut: Any) -> None:
    rig = await with_peers(dut)
    sender, dead, *_ = rig.peers
    page = rig.page(1)
    before = rig.read_page(page)
    dead.requests_stalled = True
    tickets: list[Ticket[Any]] = [sender.read(page, 512)]
    # The responses to this read cannot leave the switch once the cable is cut.
    dead.read(rig.page(3), 4 * PAGE)
    await rig.wait(100)
    rig.cut(1)
    tickets += [sender.write(page, bytes(PAGE)) for _ in range(4)]
    behind = rig.mix(0, [2], 2)
    await rig.check([rig.mix(n, [0, *rig.ports[2:]], 3) for n in rig.ports[2:]], 2000)
    await rig.until(
        lambda: rig.switch.links[1]["timeouts"], "the time-out", 2 * rig.timeout + rig.guard
    )
    await rig.wait(rig.guard - 100)
    assert not tickets[0].done, "a failure was told while the request could still begin"
    await rig.finish(tickets, 2500)
    await rig.check([behind], 1000)
    await rig.finish([late := rig.peers[2].read(page, 16)], 200)
    assert {ticket.status for ticket in (*tickets, late)} == {Status.SLVERR}

    rig.mend(1)
    await rig.until(lambda: rig.switch.links[1].link_up and dead.link_up, "training", 20_000)
    dead.requests_stalled = False
    await rig.ready()
    await rig.all_to_all()
    assert rig.read_page(page) == before


@cocotb.test
async def a_port_with_no_cable_gets_slverr(dut: Any) -> None:
    rig = SwitchRig(dut)
    *cabled, bare = rig.ports
    rig.cut(bare)
    await rig.ready(cabled)
    tickets: list[Ticket[Any]] = [
        peer.write(rig.somewhere(bare), bytes(600)) for peer in rig.peers[:bare]
    ]
    await rig.finish(tickets, rig.timeout + rig.guard)
    assert {ticket.status for ticket in tickets} == {Status.SLVERR}
    await rig.check([rig.mix(port, cabled, 1) for port in cabled], 2000)


@cocotb.test
async def a_reset_of_the_switch_restores_its_routes(dut: Any) -> None:
    rig = await with_peers(dut)
    await rig.route(1, 2)
    tickets = [peer.write(rig.somewhere(3), bytes(2 * PAGE)) for peer in rig.peers]
    await rig.wait(200)
    await rig.switch.reset()
    for ingress in rig.ports:
        rig.monitor.reroute(ingress, 1, 1)
    await rig.finish(tickets)
    assert {ticket.status for ticket in tickets} == {Status.SLVERR}
    await rig.ready()
    await rig.all_to_all()
