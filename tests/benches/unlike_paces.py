"""The bench of test_unlike_ends.py for streams of different widths."""

import cocotb

from nvbrick_cocotb.benches.common import new_rng
from nvbrick_cocotb.benches.frames import ends, kept, next_frame, sparse_frame


@cocotb.test
async def frames_cross_a_bad_cable_both_ways(dut):
    rng = new_rng()
    a, b, cable = await ends(dut, bad=True)
    assert a.pace != b.pace
    for pause, stall in ((0, 0), (0.4, 0.4)):
        owed = {}
        for sender, reader in ((a, b), (b, a)):
            sender.hesitate(rng, pause=pause, stall=stall)
            owed[reader] = [rng.randbytes(size) for size in (*range(1, 130, 16), 64, 256, 3000)]
            for content in owed[reader]:
                sender.source.send_nowait(content)
            for frame in (sparse_frame(rng, rng.randint(1, 24)) for _ in range(6)):
                owed[reader].append(kept(frame))
                sender.source.send_nowait(frame)
        await cable.wait(100)
        cable.ab.flip(1)
        cable.ba.flip(1)
        for reader, contents in owed.items():
            assert [kept(await next_frame(reader)) for _ in contents] == contents
    assert a["crc_errors"] and b["crc_errors"]
    assert a["recoveries"] == b["recoveries"] == 0
