"""Links built with `--frames`: two, or one that is cabled to itself."""

import random
from typing import Any

import cocotb
from cocotb.triggers import RisingEdge, with_timeout
from cocotbext.axi import AxiStreamFrame

from nvbrick_model.bits import FLIT_BYTES

from ..cable import Cable
from ..driver import LinkDriver
from ..end import stall_at_random
from ..options import Options
from .common import bad_wiring, connect, new_rng

NEW_EPOCH, CUT_SHORT = 1, 2


async def ends(dut: Any, bad: bool = False) -> tuple[LinkDriver, LinkDriver, Cable]:
    """The sender and the reader. A `bad` cable is crossed and skewed, and has errors."""
    options = Options.from_environment()
    if hasattr(dut, "a_clk"):
        a, b = LinkDriver(dut, "a_"), LinkDriver(dut, "b_")
    else:
        a = b = LinkDriver(dut, lanes=options.lanes)
    wiring = bad_wiring(new_rng(), lanes=a.lanes, skew=options.max_skew) if bad else None
    return a, b, await connect(a, b, wiring, 3e-5 * bad)


async def next_frame(reader: LinkDriver) -> Any:
    return await with_timeout(reader.sink.recv(compact=False), 400, "us")


def kept(frame: Any) -> bytes:
    return bytes(byte for byte, keep in zip(frame.tdata, frame.tkeep, strict=True) if keep)


def beats_of(frame: Any, size: int) -> list[tuple[bytes, list[int]]]:
    """A stream that is narrower than a flit may lose the beats that keep no byte."""
    starts = range(0, len(frame.tdata), size)
    beats = [(bytes(frame.tdata[at : at + size]), frame.tkeep[at : at + size]) for at in starts]
    return [(data, keep) for data, keep in beats if any(keep) or size >= FLIT_BYTES]


def sparse_frame(rng: random.Random, flits: int) -> Any:
    density = [rng.choice([0, 0.5, 1, 1]) for _ in range(flits)]
    keep = [int(rng.random() < share) for share in density for _ in range(16)]
    return AxiStreamFrame(rng.randbytes(16 * flits), tkeep=keep)


@cocotb.test
async def frames_of_any_length_cross_a_bad_cable(dut: Any) -> None:
    rng = new_rng()
    a, b, _ = await ends(dut, bad=True)
    lengths = [1, 15, 16, 17, 255, 256, 257, 272, 512, 9000, *rng.sample(range(1, 600), 10)]
    for pause, stall in ((0, 0), (0.5, 0.3)):
        stall_at_random(a.source, rng, pause)
        stall_at_random(b.sink, rng, stall)
        contents = [rng.randbytes(length) for length in lengths]
        for content in contents:
            a.source.send_nowait(content)
        for content in contents:
            frame = await next_frame(b)
            assert kept(frame) == content
            assert len(content) <= len(frame.tdata) < len(content) + b.sink.byte_lanes


@cocotb.test
async def any_pattern_of_tkeep_arrives_unchanged(dut: Any) -> None:
    rng = new_rng()
    a, b, _ = await ends(dut)
    b.hesitate(rng, stall=0.5)
    frames = [sparse_frame(rng, a.pace * rng.randint(1, 40)) for _ in range(15)]
    for frame in frames:
        a.source.send_nowait(frame)
    for frame in frames:
        arrived = await next_frame(b)
        zeroed = bytes(byte * keep for byte, keep in zip(frame.tdata, frame.tkeep, strict=True))
        expected = beats_of(AxiStreamFrame(zeroed, frame.tkeep), b.sink.byte_lanes)
        assert beats_of(arrived, b.sink.byte_lanes) == expected


@cocotb.test
async def a_long_frame_fills_the_link(dut: Any) -> None:
    a, b, cable = await ends(dut)
    content = bytes(12_000 * a.pace)
    a.source.send_nowait(content)
    await cable.wait(200 * a.pace)
    before = cable.monitor.a.payload_flits
    await cable.wait(340)
    assert cable.monitor.a.payload_flits - before == 320
    assert kept(await next_frame(b)) == content


@cocotb.test
async def a_frame_cut_by_an_epoch_is_closed_and_flagged(dut: Any) -> None:
    rng = new_rng()
    a, b, cable = await ends(dut)
    doomed, following = rng.randbytes(4000 * a.pace), rng.randbytes(100)
    beat, taken = a.source.byte_lanes, 0
    a.source.send_nowait(doomed)
    # What was taken before a pause arrives without waiting for the rest.
    for cycle in range(250):
        await RisingEdge(a.clk)
        taken += beat * (a["s_axis_tvalid"] & a["s_axis_tready"])
        a.source.pause = cycle > 88
    await cable.wait(100 * a.pace)
    assert not a["s_axis_tvalid"]

    await a.pulse("abandon")
    await cable.wait(50 * a.pace)
    a.source.pause = False
    limit = (len(doomed) // beat + 50) * a.pace
    await cable.until(lambda: a["epoch_ended"], limit, "epoch_ended")
    assert a.source.idle()
    a.source.send_nowait(following)

    cut = await next_frame(b)
    assert kept(cut) == doomed[:taken]
    assert (cut.tuser[0], cut.tuser[-beat - 1], cut.tuser[-1]) == (NEW_EPOCH, 0, CUT_SHORT)
    whole = await next_frame(b)
    assert (kept(whole), whole.tuser[0], whole.tuser[-1]) == (following, NEW_EPOCH, 0)
