"""The bench behind `nvbrick send`: a file crosses from link a to link b."""

import json
import random
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

import cocotb

from nvbrick_model import Packet, Scoreboard, Wiring

from .blocks import BlockCable
from .cable import TRAINING_CYCLES, random_skew
from .transfer_job import INPUT, JOB, OUTPUT, REPORT, Report, TransferJob

FLIT_BYTES = 16
PACKET_BYTES = 256
# More than the largest buffers hold, so that the source never starves and memory stays flat.
PACKETS_AHEAD = 512


def packets_of(path: Path) -> Iterator[Packet]:
    """Each packet's transaction field counts its bytes. An empty file is one empty packet."""
    with path.open("rb") as file:
        chunk = file.read(PACKET_BYTES)
        while True:
            flits = (chunk[at : at + FLIT_BYTES] for at in range(0, len(chunk), FLIT_BYTES))
            yield Packet(len(chunk), tuple(int.from_bytes(flit, "little") for flit in flits))
            if not (chunk := file.read(PACKET_BYTES)):
                return


def bytes_of(packet: Packet) -> bytes:
    flits = b"".join(flit.to_bytes(FLIT_BYTES, "little") for flit in packet.payload)
    return flits[: packet.transaction]


async def carry(cable: BlockCable, patience: int) -> tuple[int, int]:
    """Returns the number of packets, and the cycle in which the last arrived."""
    scoreboard, packets, latest = Scoreboard(), packets_of(Path(INPUT)), 0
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
                assert cable.cycle < TRAINING_CYCLES, (
                    f"training took more than {TRAINING_CYCLES:,} cycles"
                )
            else:
                assert cable.cycle < max(latest, cable.up_at) + patience, (
                    f"no packet arrived in {patience:,} cycles, after {output.tell():,} bytes"
                )


@cocotb.test
async def transfer(dut: Any) -> None:
    job = TransferJob(**json.loads(Path(JOB).read_text()))
    skew = random_skew(random.Random(job.seed), job.skew, job.lanes)
    wiring = Wiring(job.lanes, job.delay, skew, job.reverse, job.invert)
    cable = BlockCable(dut, wiring, job.ber, job.seed)
    await cable.start()
    packets, ended_at = await carry(cable, job.patience)
    assert cable.up_at is not None, "packets arrived, but link_up never rose"

    # Long enough for a packet that is delivered twice to arrive.
    cable.ab.ber = cable.ba.ber = 0
    while cable.cycle < ended_at + 2 * job.delay + 200:
        await cable.step()
    assert not cable.arrivals, "a packet arrived that was never sent"

    cycles = ended_at - cable.up_at
    report = Report(
        training_cycles=cable.up_at,
        lane_reversed=bool(dut.lane_reversed.value),
        lane_polarity=int(dut.lane_polarity.value),
        bit_errors=cable.ab.bit_errors + cable.ba.bit_errors,
        crc_errors=int(dut.crc_errors.value),
        replays=int(dut.replays.value),
        recoveries=int(dut.recoveries.value),
        packets=packets,
        cycles=cycles,
        efficiency=Path(INPUT).stat().st_size / (cycles * FLIT_BYTES),
    )
    Path(REPORT).write_text(json.dumps(asdict(report)))
