"""An endpoint built with `--native`, on a simulator that has X and Z."""

from typing import Any

import cocotb
from cocotb.triggers import RisingEdge
from cocotb.types import LogicArray

from nvbrick_model.bits import FLIT_BITS, ones
from nvbrick_model.transaction import Fields, Kind, Operation, Request, Status, atomic_request

from ...endpoint import EndpointDriver
from ...endpoint.native import ADDRESS_SHIFT, TAG_BITS, TAG_SHIFT, native_flits
from ...endpoint.target import with_unknown_bytes
from .rig import with_hardware


def header_with_unknowns(request: Request, tag: int) -> Any:
    """X in every field that the endpoint fills in, or that the kind does not have."""
    operation = 15 if request.kind == Kind.ATOMIC else 0
    used = Fields(7, status=3, be=1, beats=15, size=7, operation=operation).pack()
    used |= ones(TAG_SHIFT - ADDRESS_SHIFT) << ADDRESS_SHIFT
    if request.kind != Kind.POSTED:
        used |= ones(TAG_BITS) << TAG_SHIFT
    header = native_flits(request, tag)[0]
    bits = (str(header >> bit & 1) if used >> bit & 1 else "X" for bit in range(FLIT_BITS))
    return LogicArray("".join(bits)[::-1])


async def send(near: EndpointDriver, request: Request, tag: int, meaningful: int) -> None:
    """One beat, with X outside the `meaningful` bytes. The driver's source cannot send X."""
    flits = [header_with_unknowns(request, tag)]
    if request.enables is not None:
        flits.append(with_unknown_bytes(request.enables, 0b11))
    flits += [with_unknown_bytes(flit, meaningful) for flit in request.data]
    for number, flit in enumerate(flits, 1):
        near.port("s_axis_tdata").value = flit
        near.port("s_axis_tlast").value = number == len(flits)
        near.port("s_axis_tvalid").value = 1
        await RisingEdge(near.clk)
        while not near["s_axis_tready"]:
            await RisingEdge(near.clk)
    near.port("s_axis_tvalid").value = 0


@cocotb.test
async def unknown_bits_of_a_native_request_stay_off_the_wire(dut: Any) -> None:
    rig, far = await with_hardware(dut)
    near, data = rig.near, (ones(FLIT_BITS),)
    await send(near, Request(Kind.POSTED, data=data, enables=0x0003), 0, 0x0003)
    await send(near, Request(Kind.WRITE, 6, size=2, data=data), 1, 0x00C0)
    await send(near, atomic_request(8, Operation.ADD, 5), 2, 0x0F00)
    await send(near, Request(Kind.WRITE, data=data, status=Status.DECERR), 3, 0)
    # The WRITE has another destination than the POSTED before it, so their chain fails.
    await send(near, Request(Kind.POSTED, 12, size=0, data=data), 0, 0x1000)
    await send(near, Request(Kind.WRITE, 1 << 41, size=0, data=data), 4, 0x0001)
    await send(near, Request(Kind.READ), 5, 0)
    responses = sorted([await near.native.receive() for _ in range(5)])
    statuses = [Status.OKAY, Status.OKAY, Status.DECERR, Status.SLVERR, Status.OKAY]
    assert [response[:2] for response in responses] == list(enumerate(statuses, 1))
    line = bytes.fromhex("ffff0000 0000ffff 05000000 ff000000")
    assert far.ram.read(0, 16) == line == responses[-1].data[0].to_bytes(16, "little")
