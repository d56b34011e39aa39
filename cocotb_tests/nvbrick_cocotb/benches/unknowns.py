"""Two links built with `--frames`, on a simulator that has X."""

from typing import Any

import cocotb
from cocotb.triggers import RisingEdge
from cocotb.types import LogicArray

from .frames import ends, kept, next_frame


@cocotb.test
async def unknown_bytes_that_are_not_kept_arrive_as_0(dut: Any) -> None:
    a, b, cable = await ends(dut)
    await cable.until(lambda: a["s_axis_tready"], 500, "s_axis_tready")
    # The source would refuse to drive an X.
    a.port("s_axis_tdata").value = LogicArray("X" * 96 + f"{0x04030201:032b}")
    a.port("s_axis_tkeep").value = 0x000F
    a.port("s_axis_tlast").value = a.port("s_axis_tvalid").value = 1
    await RisingEdge(a.clk)
    assert a["s_axis_tready"]
    a.port("s_axis_tvalid").value = 0

    frame = await next_frame(b)
    assert (bytes(frame.tdata), kept(frame)) == (b"\1\2\3\4" + bytes(12), b"\1\2\3\4")
    a.source.send_nowait(b"the link goes on")
    assert kept(await next_frame(b)) == b"the link goes on"
    assert not any([*a.counters().values(), *b.counters().values()])
