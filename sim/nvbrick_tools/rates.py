"""Measuring remote memory on the batch engine."""

from .batch import EndpointPair
from .batch.agents import BEAT_BYTES, PAGE_BYTES

LOAD_BYTES = 512 << 10


def share_of_raw_rate(
    pair: EndpointPair,
    kind: str,
    *,
    both_ways: bool = False,
    burst_bytes: int = PAGE_BYTES,
    load_bytes: int = LOAD_BYTES,
) -> float:
    """Data flits a cycle in one direction, with every port given "write" or "read" bursts on ID 0.

    The time runs from the first request to the last response.
    """
    began, bursts = pair.cycle, []
    for side in pair.sides[: 1 + both_ways]:
        for port, manager in enumerate(side.managers):
            address = port * load_bytes
            if kind == "write":
                bursts += manager.write(address, bytes(load_bytes), burst_bytes)
            else:
                bursts += manager.read(address, load_bytes, burst_bytes)
    pair.finish()
    assert not any(burst.job.status for burst in bursts)
    cycles: int = max(burst.job.done_at for burst in bursts) - began
    return len(pair.a.managers) * load_bytes / BEAT_BYTES / cycles


def read_latency(pair: EndpointPair) -> int:
    """Cycles from AR's handshake to R's, for 16 bytes."""
    (read,) = pair.a.managers[0].read(0, BEAT_BYTES)
    pair.finish()
    return int(read.job.done_at - read.accepted_at)
