"""A short run for a simulator that has X and Z. The cables refuse them on each `phy_tx`."""

from typing import Any

import cocotb
from cocotb.triggers import FallingEdge, RisingEdge

from nvbrick_model.transaction import Kind, Operation, Request, Status, Ticket

from ...stream_checker import known
from ..star import at
from .rig import SwitchRig

STATUS = (
    *("link_up", "phy_reset_request", "lane_reversed", "lane_polarity"),
    *("version_mismatch", "lanes_mismatch", "sent_flits"),
)


async def watch_outputs(dut: Any, rig: SwitchRig) -> None:
    ports = [dut.route_ready]
    for link in rig.switch.links:
        ports += [link.port(name) for name in (*STATUS, *link.counter_names)]
    await FallingEdge(dut.rst)
    while True:
        await RisingEdge(dut.clk)
        for port in ports:
            known(port._name, port)


@cocotb.test
async def a_switch_forwards_and_no_output_is_unknown(dut: Any) -> None:
    rig = SwitchRig(dut)
    cocotb.start_soon(watch_outputs(dut, rig))
    await rig.ready()
    assert not dut.route_port.value.is_resolvable, "the idle inputs should be X"
    a, b, c = rig.peers
    await rig.route(100, 2, [0])
    here, there = rig.somewhere(2), rig.somewhere(100) + 250
    c.memory.write(here, b"\7")
    # The first three have the same tag and source.
    write, add = a.write(there, b"two packets"), b.atomic(here, Operation.ADD, 1)
    refused: list[Ticket[Any]]
    refused = [c.read(there, 1), b.write(at(3), bytes(300)), a.read(here, 1, source=rig.sources)]
    reads = [a.read(there, 11, source=1), b.read(here, 1)]
    broken = b.submit(Request(Kind.WRITE, here, data=(1,), chained=True, source=5))
    await rig.finish([write, add, *refused, *reads, broken], 500)
    assert broken.status == Status.SLVERR
    assert (write.status, add.data) == (Status.OKAY, 7)
    assert [read.data for read in reads] == [b"two packets", b"\10"]
    assert {ticket.status for ticket in refused} == {Status.DECERR}
    assert rig.monitor.forwarded == len(c.log) > 0
    assert not any(any(link.counters().values()) for link in rig.switch.links)

    # The end of an epoch makes the switch look through all that it keeps of chains (S5).
    a.submit(Request(Kind.POSTED, here, data=(1,), source=3))
    await rig.until(lambda: c.log[-1].kind == Kind.POSTED, "the open chain", 200)
    a.abandon()
    await rig.switch.links[0].pulse("abandon")
    await rig.until(lambda: a.credits.request, "the next epoch", 2000)
    assert c.log[-1].kind == Kind.FLUSH
