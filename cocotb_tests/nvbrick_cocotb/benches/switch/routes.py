"""The routing tables, and requests that have no way on (S1 to S3)."""

from typing import Any

import cocotb

from nvbrick_model.transaction import Operation, Peer, Status, Ticket

from ..endpoint.rig import PAGE
from ..star import at
from .rig import SwitchRig, chain, lines, with_peers


def every_kind(peer: Peer, address: int, source: int = 0) -> list[Ticket[Any]]:
    return [
        peer.read(address, 600, source=source),
        peer.write(address + 7, bytes(600), source=source),
        peer.atomic(address, Operation.ADD, 1, source=source),
        peer.flush(address, source=source),
    ]


@cocotb.test
async def each_port_has_its_own_table(dut: Any) -> None:
    rig = SwitchRig(dut)
    await rig.route(127, 1)  # it waits for `route_ready`
    await rig.route(127, 3, [0, 2])
    await rig.route(127, None, [3])
    await rig.route(127, 0, [])
    await rig.route(2, 0, [1])
    await rig.ready()
    for number, peer in enumerate(rig.peers):
        for destination in (2, 127):
            peer.memory.write(at(destination), bytes([number]))
    more = len(rig.ports) - 4
    for destination, ports in ((127, [3, 1, 3, None] + [1] * more), (2, [2, 0, 2, 2] + [2] * more)):
        reads = [peer.read(at(destination), 1) for peer in rig.peers]
        await rig.finish(reads)
        assert [read.data[0] if read.data else None for read in reads] == ports


@cocotb.test
async def a_request_with_no_route_gets_decerr(dut: Any) -> None:
    rig = await with_peers(dut)
    ports = len(rig.ports)
    await rig.route(1, None)
    # Ports that the switch does not have, some with the low bits of one that it has.
    above = 1 << (ports - 1).bit_length()
    absent = dict(enumerate((ports, ports + 1, min(above, 126), 96, 127), 100))
    for destination, port in absent.items():
        await rig.route(destination, port)
    tickets, mixes = [], []
    for destination in (1, ports, min(above, 126), 96, 127, *absent):
        sender = rig.rng.choice(rig.ports)
        tickets += every_kind(rig.peers[sender], rig.somewhere(destination))
        mixes.append(rig.mix(sender, [0, 2], 1))
    await rig.finish(tickets)
    assert {ticket.status for ticket in tickets} == {Status.DECERR}
    await rig.check(mixes)
    assert not rig.peers[1].log
    await rig.route(1, 1)
    await rig.all_to_all()


@cocotb.test
async def a_source_that_is_too_large_gets_decerr(dut: Any) -> None:
    rig = await with_peers(dut)
    sender, target, *_ = rig.peers
    address = rig.somewhere(1)
    first, last = chain(address, 2)
    sender.submit(first)
    sources = rig.sources, min(2 * rig.sources, 510), 256, 511
    tickets = [t for source in sources for t in every_kind(sender, address + PAGE, source)]
    await rig.finish([*tickets, end := sender.submit(last)])
    assert {ticket.status for ticket in tickets} == {Status.DECERR}
    assert (end.status, len(target.log)) == (Status.OKAY, 2)


async def detour(dut: Any, port: int | None) -> None:
    """The middle packet of a chain meets another route than the rest."""
    rig = await with_peers(dut)
    sender, target, *_ = rig.peers
    address = rig.somewhere(1)
    for request, way in zip(chain(address, 3), (1, port, 1), strict=True):
        await rig.route(1, way)
        end = sender.submit(request)
        await rig.wait(150)
    await rig.finish([end])
    assert lines(target.memory, address, 2) == [1, 0]
    assert end.status != Status.OKAY, "OKAY for a chain that lost a packet"
    await rig.all_to_all()


@cocotb.test
async def a_chain_that_was_unmapped_for_a_while_fails(dut: Any) -> None:
    await detour(dut, None)


@cocotb.test
async def a_chain_that_was_routed_elsewhere_for_a_while_fails(dut: Any) -> None:
    await detour(dut, 2)
