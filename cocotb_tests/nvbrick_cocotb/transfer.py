"""The bench behind `nvbrick send`: a file crosses from link a to link b."""

import json
import random
from dataclasses import asdict
from pathlib import Path
from typing import Any

import cocotb

from nvbrick_model import Scoreboard, Wiring
from nvbrick_model.bits import FLIT_BYTES
from nvbrick_model.pace import lag_of

from .blocks import BlockCable
from .cable import TRAINING_CYCLES, random_skew
from .chunks import bytes_of, packets_of
from .streams import StreamCable
from .transfer_job import INPUT, JOB, OUTPUT, REPORT, Report, TransferJob

# More than the largest buffers hold, so that the source never starves and memory stays flat.
PACKETS_AHEAD = 512


async def carry(cable: BlockCable | StreamCable, job: TransferJob) -> tuple[int, int]:
    """Returns the number of packets, and the cycle in which the last arrived."""
    scoreboard, packets, latest = Scoreboard(), packets_of(Path(INPUT)), 0
    training, patience = TRAINING_CYCLES * job.reach, job.patience * job.reach
    with Path(OUTPUT).open("wb") as output:
        while True:
            while scoreboard.outstanding < PACKETS_AHEAD and (packet := next(packets, None)):
                scoreboard.expect(packet)
                cable.send(packet)
            if not scoreboard.outstanding:
                return scoreboard.delivered, latest
            await cable.step()
            while cable.arrivals:
                latest, packet = cable.arrivals.popleft()
                scoreboard.deliver(packet)
                output.write(bytes_of(packet))
            if cable.up_at is None:
                assert cable.cycle < training, f"training took more than {training:,} cycles"
            else:
                assert cable.cycle < max(latest, cable.up_at) + patience, (
                    f"no packet arrived in {patience:,} cycles, after {output.tell():,} bytes"
                )


@cocotb.test
async def transfer(dut: Any) -> None:
    job = TransferJob(**json.loads(Path(JOB).read_text()))
    skew = random_skew(random.Random(job.seed), job.skew, job.lanes)
    wiring = Wiring(job.lanes, job.delay, skew, job.reverse, job.invert)
    cable: BlockCable | StreamCable
    if job.in_blocks:
        cable = BlockCable(dut, wiring, job.ber, job.seed)
    else:
        cable = StreamCable(dut, wiring, job.ber, job.seed, job.clk_ratio)
    await cable.start()
    packets, ended_at = await carry(cable, job)
    assert cable.up_at is not None, "packets arrived, but link_up never rose"

    # Long enough for a packet that is delivered twice to arrive.
    cable.ab.ber = cable.ba.ber = 0
    while cable.cycle < ended_at + 2 * (job.delay + lag_of(job.pace)) + 200:
        await cable.step()
    assert not cable.arrivals, "a packet arrived that was never sent"

    cycles = ended_at - cable.up_at
    report = Report(
        training_cycles=cable.up_at,
        lane_reversed=bool(cable.status("lane_reversed")),
        lane_polarity=cable.status("lane_polarity"),
        bit_errors=cable.ab.bit_errors + cable.ba.bit_errors,
        crc_errors=cable.status("crc_errors"),
        replays=cable.status("replays"),
        recoveries=cable.status("recoveries"),
        packets=packets,
        cycles=cycles,
        efficiency=Path(INPUT).stat().st_size / (cycles * FLIT_BYTES),
    )
    Path(REPORT).write_text(json.dumps(asdict(report)))
