"""Measuring remote memory on the batch engine."""

import random
from collections.abc import Callable

from nvbrick.transaction.format import DESTINATION_BITS
from nvbrick_model import Wiring

from .agents import BEAT_BYTES, PAGE_BYTES
from .endpoints import EndpointPair, Side
from .library import Library
from .machine import Machine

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


class Star(Machine):
    """An endpoint on each of a switch's first `ports`, trained and ready."""

    def __init__(self, switch: Library, endpoint: Library, ports: int, seed: int) -> None:
        super().__init__(seed)
        hub = self.add_chip(switch)
        self.sides = [Side(self, endpoint, 1) for _ in range(ports)]
        for port, side in enumerate(self.sides):
            self.join(side.chip, "", hub, f"link{port}_", Wiring(delay=32))
        self.pulse("rst", *self.chips)
        self.run_until(lambda: all(side.chip["link_up"] for side in self.sides), 20_000)
        self.run(1000)


def share_through_switch(
    star: Star,
    destination: Callable[[int], int],
    burst_bytes: int,
    load_bytes: int = LOAD_BYTES,
    senders: int | None = None,
) -> float:
    """Data flits a cycle for each sender, while all write bursts on ID 0 to `destination(port)`.

    The time ends when the first port runs out of work, since the others then have it easier.
    """
    began, flows = star.cycle, []
    for port, manager in enumerate(star.managers[:senders]):
        offsets = range(port * load_bytes, (port + 1) * load_bytes, burst_bytes)
        addresses = (destination(port) << DESTINATION_BITS.start | at for at in offsets)
        flows.append([manager.write(address, bytes(burst_bytes))[0].job for address in addresses])
    star.finish()
    assert not any(job.status for flow in flows for job in flow)
    ended: int = min(flow[-1].done_at for flow in flows)
    bursts = sum(job.done_at <= ended for flow in flows for job in flow)
    return bursts * burst_bytes / BEAT_BYTES / len(flows) / (ended - began)


def any_port(ports: int, seed: int) -> Callable[[int], int]:
    """Uniform random traffic, which as in the textbook includes a port's own destination."""
    rng = random.Random(seed)
    return lambda _: rng.randrange(ports)
