"""The bench behind `nvbrick send`: a file crosses from link a to link b."""

import json
import random
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

import cocotb
from cocotb.triggers import SimTimeoutError, with_timeout

from nvbrick_model import Packet, Scoreboard, Wiring

from .cable import Cable, random_skew
from .driver import CLOCK_PERIOD_NS, LinkDriver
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


async def carry(a: LinkDriver, b: LinkDriver, patience: int) -> int:
    """Returns the number of packets."""
    scoreboard = Scoreboard()
    packets = packets_of(Path(INPUT))
    with Path(OUTPUT).open("wb") as output:
        while True:
            while scoreboard.outstanding < PACKETS_AHEAD and (packet := next(packets, None)):
                scoreboard.expect(packet)
                a.send(packet)
            if not scoreboard.outstanding:
                return scoreboard.delivered
            try:
                packet = await with_timeout(b.receive(), patience * CLOCK_PERIOD_NS, "ns")
            except SimTimeoutError:
                raise AssertionError(
                    f"no packet arrived in {patience:,} cycles, after {output.tell():,} bytes"
                ) from None
            scoreboard.deliver(packet)
            output.write(bytes_of(packet))


@cocotb.test
async def transfer(dut: Any) -> None:
    job = TransferJob(**json.loads(Path(JOB).read_text()))
    skew = random_skew(random.Random(job.seed), job.skew, job.lanes)
    wiring = Wiring(job.lanes, job.delay, skew, job.reverse, job.invert)
    a, b = LinkDriver(dut, "a_"), LinkDriver(dut, "b_")
    cable = Cable(a, b, wiring, ber=job.ber, seed=job.seed)
    a.start()
    b.start()

    await cable.trained()
    training_cycles = cable.cycle
    packets = await carry(a, b, job.patience)
    cycles = cable.cycle - training_cycles

    # Long enough for a packet that is delivered twice to arrive.
    cable.ab.ber = cable.ba.ber = 0
    await cable.wait(2 * job.delay + 200)
    assert b.sink.empty() and a.sink.empty(), "a packet arrived that was never sent"

    report = Report(
        training_cycles=training_cycles,
        lane_reversed=bool(b["lane_reversed"]),
        lane_polarity=b["lane_polarity"],
        bit_errors=cable.ab.bit_errors + cable.ba.bit_errors,
        crc_errors=a["crc_errors"] + b["crc_errors"],
        replays=a["replays"] + b["replays"],
        recoveries=a["recoveries"] + b["recoveries"],
        packets=packets,
        cycles=cycles,
        efficiency=Path(INPUT).stat().st_size / (cycles * FLIT_BYTES),
    )
    Path(REPORT).write_text(json.dumps(asdict(report)))
