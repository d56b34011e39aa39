"""All the links of a gang, each to a golden peer. The peers share one memory (G1, G2)."""

from typing import Any

import cocotb

from nvbrick_model.transaction import Memory, Peer

from ...end import numbers
from ...endpoint import EndpointDriver
from ...options import Options
from .rig import Rig, together
from .traffic import outbound, serve_the_peer


async def with_peers(dut: Any) -> list[tuple[Rig, Peer]]:
    lanes, memory = Options.from_environment().lanes, Memory()
    ends = [EndpointDriver(dut, link=n, lanes=lanes) for n in numbers(dut, "link{}_phy_tx")]
    peers = [Peer(end.lanes, memory=memory, identity=n) for n, end in enumerate(ends)]
    rigs = [Rig(end, peer, starts=end is ends[0]) for end, peer in zip(ends, peers, strict=True)]
    await together(rig.trained() for rig in rigs)
    await rigs[0].cable.wait(200)
    return list(zip(rigs, peers, strict=True))


@cocotb.test
async def each_port_of_a_gang_uses_its_own_link(dut: Any) -> None:
    gang = await with_peers(dut)
    for rig, peer in gang:
        before = [len(other.log) for _, other in gang]
        await outbound(rig, 3)
        used = [len(other.log) > count for (_, other), count in zip(gang, before, strict=True)]
        assert used == [other is peer for _, other in gang]
    await together(serve_the_peer(rig, peer, 2) for rig, peer in gang)
    await together(outbound(rig, 6) for rig, _ in gang)


@cocotb.test
async def a_port_of_a_gang_goes_round_a_dead_link(dut: Any) -> None:
    gang = await with_peers(dut)
    rig, peer = gang[0][0].rng.choice(gang)
    rig.cut()
    await rig.cable.until(lambda: not (rig.near.link_up or peer.link_up), 2500, "going down")
    await rig.cable.wait(100)
    await together(outbound(other, 6) for other, _ in gang)
    assert not peer.log

    rig.mend()
    await rig.trained()
    await rig.cable.wait(200)
    await outbound(rig, 3)
    assert peer.log, "the port did not go back to its own link"
