"""`nvbrick send`: send a file between two generated links, over a simulated cable."""

import hashlib
import json
import sys
from argparse import Namespace
from dataclasses import asdict
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory

from nvbrick import LinkConfig
from nvbrick.verilog import link_verilog
from nvbrick_cocotb.transfer_job import (
    INPUT,
    JOB,
    OUTPUT,
    REPORT,
    TOP,
    TOP_FILE,
    Report,
    TransferJob,
)

from ..arguments.links import MAX_FILE_BYTES
from ..eda.exports import exported
from ..eda.pair import pair_verilog
from ..eda.simulation import PLAIN_ASSERTIONS, Simulation
from ..errors import ToolError
from ..userio.files import publish, require_writable, snapshot
from ..userio.progress import show_progress
from .modules import check_cable, clk_ratio, link_config
from .results import Result, check_waves

PATIENCE_CYCLES = 50_000


def run(arguments: Namespace) -> Result:
    config = link_config(arguments)
    _check(arguments, config)
    job = TransferJob(
        seed=arguments.seed,
        lanes=config.lanes,
        ber=arguments.ber,
        reverse=arguments.reverse,
        invert=arguments.invert,
        skew=arguments.skew,
        delay=arguments.delay,
        patience=PATIENCE_CYCLES,
        reach=config.dimensions.reach,
        pace=config.pace,
        clk_ratio=clk_ratio(arguments, config),
        in_blocks=not (config.tx_clock or config.frames),
    )
    waves = arguments.waves

    with TemporaryDirectory(prefix="nvbrick-") as scratch:
        folder = Path(scratch)
        snapshot(arguments.file, folder / INPUT, MAX_FILE_BYTES)
        (folder / JOB).write_text(json.dumps(asdict(job)))
        size = (folder / INPUT).stat().st_size

        link = exported(link_verilog, config)
        blocks = (files("nvbrick_cocotb") / TOP_FILE).read_text()
        verilog = link + blocks if job.in_blocks else pair_verilog(link)
        simulation = Simulation(verilog, TOP, arguments.simulator, waves and waves.suffix)
        print(f"Sending {size:,} bytes on {arguments.simulator}, seed {job.seed}", file=sys.stderr)
        (folder / OUTPUT).touch()
        with show_progress(lambda: (folder / OUTPUT).stat().st_size, size, "bytes"):
            outcome = simulation.run(
                "nvbrick_cocotb.transfer", folder, seed=job.seed, variables=PLAIN_ASSERTIONS
            )

        if outcome.waves:
            publish(outcome.waves, waves)
        if not outcome.passed:
            cause = next(iter(outcome.failures.values()), "the bench did not run").splitlines()[0]
            raise ToolError(f"{cause}; repeat with --seed {job.seed}")
        sent, received = _sha256(folder / INPUT), _sha256(folder / OUTPUT)
        if sent != received:
            raise ToolError(
                f"sent SHA-256 {sent}, received {received}; repeat with --seed {job.seed}"
            )
        report = Report(**json.loads((folder / REPORT).read_text()))
        publish(folder / OUTPUT, arguments.output)

    sums = {"sha256_sent": sent, "sha256_received": received}
    text = f"{_describe(report)}sent        {sent}\nreceived    {received}\n"
    return Result(text, {"bytes": size, "seed": job.seed, **asdict(report), **sums})


def _check(arguments: Namespace, config: LinkConfig) -> None:
    if arguments.skew > config.max_skew:
        raise ToolError(
            f"--skew {arguments.skew} is too much for the link; add --max-skew {arguments.skew}"
        )
    check_cable(arguments.delay, config)
    if arguments.invert >> config.lanes:
        raise ToolError(f"--invert {arguments.invert:#x} names more than {config.lanes} lanes")
    require_writable(arguments.output)
    check_waves(arguments.waves, [arguments.file, arguments.output])


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _describe(report: Report) -> str:
    order = "reversed" if report.lane_reversed else "in order"
    return (
        f"training    {report.training_cycles:,} cycles; lanes {order},"
        f" polarity 0x{report.lane_polarity:02X}\n"
        f"errors      {report.bit_errors:,} bits flipped, {report.crc_errors:,} CRC errors caught\n"
        f"recovery    {report.replays:,} replays, {report.recoveries:,} retrainings\n"
        f"efficiency  {report.efficiency:.2%} of the raw rate"
        f" ({report.packets:,} packets in {report.cycles:,} cycles)\n"
        f"monitor     no rule broken\n"
    )
