"""Cases on a cable with no errors: traffic, wirings and back-pressure."""

from collections.abc import Callable

from nvbrick_model import Packet, Wiring

from ..benches.common import ALL_SIZES
from ..cable import random_skew
from .case import Cases
from .rig import Rig

DELIVERY = Cases()

# Twice the deepest buffer that `nvbrick verilog` builds. A deeper one passes without filling.
MOST_FLITS = 8192


@DELIVERY.add("L1-L3 T1-T9 F1-F4 F7 C1 C2 R1-R3 E1-E3 E7")
async def traffic(rig: Rig) -> None:
    await rig.power_up()
    await rig.wait(4)
    # Offered before the link is up, so they have to wait.
    every_size = [Packet.random(rig.rng, flits) for flits in ALL_SIZES]
    rig.send(every_size, every_size[::-1])
    await rig.trained()
    # Enough to wrap the packet numbers.
    await rig.exchange(130, [1, 1, 2])
    await rig.counted_nothing()


async def _wired(rig: Rig, wiring: Wiring) -> None:
    await rig.connect(wiring)
    await rig.shows("lane_reversed", "L4", int(wiring.reverse))
    await rig.shows("lane_polarity", "L4", wiring.invert)
    await rig.exchange(4)
    await rig.counted_nothing()


@DELIVERY.add("L4 T3")
async def wiring_reversed(rig: Rig) -> None:
    lanes = rig.job.lanes
    await _wired(rig, Wiring(lanes, 0, random_skew(rig.rng, 0, lanes), reverse=lanes > 1))


@DELIVERY.add("L4 L5")
async def wiring_inverted_and_skewed(rig: Rig) -> None:
    lanes = rig.job.lanes
    skew = random_skew(rig.rng, rig.job.max_skew, lanes)
    await _wired(rig, Wiring(lanes, 1, skew, invert=(1 << lanes) - 1))


@DELIVERY.add("L4 L5 T10")
async def wiring_longest_and_mixed(rig: Rig) -> None:
    lanes = rig.job.lanes
    skew = random_skew(rig.rng, rig.job.max_skew, lanes)
    # Lanes 0 and L - 1 differ, so that polarity is told apart from its mirror image.
    invert = rig.rng.getrandbits(lanes - 1) | 1
    await _wired(rig, Wiring(lanes, 256, skew, lanes > 1, invert))


async def _fill(rig: Rig, offer: Callable[[list[Packet]], None], full: Callable[[], bool]) -> None:
    """Offers long packets a little faster than the link can carry them."""
    for _ in range(MOST_FLITS // (12 * 18)):
        offer(rig.packets(12, [18]))
        await rig.wait(200)
        if full():
            return


@DELIVERY.add("R4 AXI-hold AXI-stable AXI-wait")
async def reader_stalls(rig: Rig) -> None:
    await rig.connect()
    rig.link.sink.pause = True
    await rig.wait(4)
    rig.send(inbound=rig.packets(1))
    await rig.until(lambda: rig.m_axis.valid, "AXI-wait", "m_axis_tvalid while tready is low")
    sent = rig.cable.monitor.b
    await _fill(
        rig,
        lambda more: rig.send(inbound=more),
        lambda: rig.inbound.outstanding > sent.packets + 24,
    )
    # The other direction must not notice.
    rig.send(outbound=rig.packets(8))
    await rig.delivered(rig.outbound)
    rig.link.sink.pause = False
    await rig.drain()

    rig.litter = True
    for pause, stall in ((0.6, 0.2), (0.2, 0.6)):
        rig.link.hesitate(rig.rng, pause=pause, stall=stall)
        await rig.exchange(20, [1, 1, 2, 3, 18])
    await rig.counted_nothing()


@DELIVERY.add("R4 R5")
async def partner_stalls(rig: Rig) -> None:
    """The partner has the smallest window, and stalls until the design has to refuse beats."""
    await rig.connect(window=32)
    rig.partner.stalled = True
    await _fill(rig, rig.send, lambda: rig.link.source.count() > 12)
    rig.send(inbound=rig.packets(8))
    await rig.delivered(rig.inbound)
    rig.partner.stalled = False
    await rig.drain()
    await rig.counted_nothing()


@DELIVERY.add("F6 R5")
async def widest_window(rig: Rig) -> None:
    """Packet numbers run out before this window does, and only F6 interrupts the stream."""
    await rig.connect(window=4080, skip=True)
    rig.partner.stalled = True
    rig.send(rig.packets(140, [1]))
    await rig.happens(lambda: rig.cable.monitor.a.packets >= 127, 500)
    await rig.wait(50)
    rig.partner.stalled = False
    rig.send(rig.packets(125, [18]))
    await rig.drain()


@DELIVERY.add("F1")
async def oversize_packets(rig: Rig) -> None:
    await rig.connect()
    lengths = (19, 20, 33, 70)
    for length in lengths:
        rig.link.send_beats([rig.rng.getrandbits(128) for _ in range(length)])
        rig.send(rig.packets(1, [1, 18]))
    await rig.drain()
    await rig.shows("oversize_packets", "counters", len(lengths))
