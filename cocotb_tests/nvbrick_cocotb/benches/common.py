"""What the benches share."""

import random
from collections.abc import Iterable, Sequence

import cocotb
from cocotb.triggers import with_timeout

from nvbrick_model import Packet, Partner, Scoreboard, Wiring

from ..cable import Cable, random_skew
from ..driver import CLOCK_PERIOD_NS, LinkDriver
from ..end import DRIFT_PPM, EndDriver

End = LinkDriver | Partner
ALL_SIZES = range(1, 19)


def new_rng() -> random.Random:
    """cocotb seeds `random` for each test, from the seed that it prints."""
    return random.Random(random.getrandbits(64))


def random_drift(rng: random.Random) -> int:
    """For a `Cable`, which heeds it only if the design has `rx_clk`."""
    return rng.choice([DRIFT_PPM, -DRIFT_PPM])


def bad_wiring(rng: random.Random, delay: int = 8, lanes: int = 8, skew: int = 64) -> Wiring:
    return Wiring(
        lanes, delay, random_skew(rng, skew, lanes), lanes > 1, rng.randrange(1, 1 << lanes)
    )


def random_packets(
    rng: random.Random, count: int, sizes: Sequence[int] = ALL_SIZES
) -> list[Packet]:
    return [Packet.random(rng, rng.choice(sizes)) for _ in range(count)]


async def connect(a: LinkDriver, b: End, wiring: Wiring | None = None, ber: float = 0) -> Cable:
    """Resets both ends and waits until they are up."""
    cable = Cable(a, b, wiring, ber=ber, seed=random.getrandbits(32), ppm=random_drift(new_rng()))
    for end in dict.fromkeys((a, b)):
        if isinstance(end, LinkDriver):
            end.start()
    await cable.wait(2)
    await cable.trained()
    return cable


def with_packets(end: EndDriver | Partner) -> End:
    assert isinstance(end, End), "an endpoint has no packet streams"
    return end


def send_all(source: EndDriver | Partner, packets: Iterable[Packet]) -> None:
    for packet in packets:
        with_packets(source).send(packet)


async def expect(cable: Cable, end: EndDriver | Partner, packets: Iterable[Packet]) -> None:
    """Fails unless exactly these come next."""
    reader = with_packets(end)
    scoreboard = Scoreboard()
    for packet in packets:
        scoreboard.expect(packet)
    while scoreboard.outstanding:
        if isinstance(reader, Partner):
            await cable.until(reader.received.__len__, 20_000, "the next packet")
            scoreboard.deliver(reader.received.popleft())
        else:
            scoreboard.deliver(await with_timeout(reader.receive(), 20_000 * CLOCK_PERIOD_NS, "ns"))


async def expect_silence(cable: Cable, cycles: int = 200) -> None:
    await cable.wait(cycles)
    for end in map(with_packets, (cable.a, cable.b)):
        waiting = len(end.received) if isinstance(end, Partner) else end.sink.count()
        assert not waiting, f"{waiting} packets arrived that were not owed"


async def exchange(cable: Cable, from_a: Sequence[Packet], from_b: Sequence[Packet]) -> None:
    send_all(cable.a, from_a)
    send_all(cable.b, from_b)
    back = cocotb.start_soon(expect(cable, cable.a, from_b))
    await expect(cable, cable.b, from_a)
    await back
    await expect_silence(cable)


async def exchange_until_hit_everywhere(cable: Cable, rng: random.Random) -> None:
    """Trades packets until errors have struck every kind of flit, both ways."""
    places = {"header", "payload", "idle", "mark", "ack", "replay"}
    for _ in range(40):
        await exchange(cable, random_packets(rng, 25), random_packets(rng, 25))
        if all(places <= set(+end.hits) for end in (cable.monitor.a, cable.monitor.b)):
            return
    raise AssertionError(f"errors struck only {cable.monitor.a.hits} and {cable.monitor.b.hits}")
