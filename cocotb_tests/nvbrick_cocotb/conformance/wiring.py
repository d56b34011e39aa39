"""Crossed and skewed cables, and a far clock that is fast or slow."""

from nvbrick_model import Wiring
from nvbrick_model.lanes import lane_width

from ..cable import random_skew
from ..end import DRIFT_PPM
from .case import port
from .rig import Cases, Rig

WIRING = Cases()
# As many as there are bit offsets with 8 lanes.
TRAININGS = 16
# The clocks slip by 16 cycles in this many, which is more than an elastic buffer takes up. A wide
# end's holds words of `pace` flits.
DRIFT_CYCLES = 64_000


async def finds(rig: Rig, wiring: Wiring) -> None:
    await rig.trained()
    await rig.shows("lane_reversed", "L4", int(wiring.reverse))
    await rig.shows("lane_polarity", "L4", wiring.invert)
    rig.send(rig.packets(2, [18]), rig.packets(2, [18]))
    await rig.drain(quiet=0)


async def _wired(rig: Rig, wiring: Wiring) -> None:
    await rig.power_up(wiring)
    await finds(rig, wiring)
    await rig.exchange(4)
    await rig.counted()


@WIRING.add("L4 T3")
async def wiring_reversed(rig: Rig) -> None:
    lanes = rig.lanes
    await _wired(rig, Wiring(lanes, 0, random_skew(rig.rng, 0, lanes), reverse=lanes > 1))


@WIRING.add("L4 L5")
async def wiring_inverted_and_skewed(rig: Rig) -> None:
    skew = random_skew(rig.rng, rig.max_skew, rig.lanes)
    await _wired(rig, Wiring(rig.lanes, 1, skew, invert=(1 << rig.lanes) - 1))


@WIRING.add("L4 L5 T10")
async def wiring_longest_and_mixed(rig: Rig) -> None:
    lanes = rig.lanes
    skew = random_skew(rig.rng, rig.max_skew, lanes)
    # Lanes 0 and L - 1 differ, so that polarity is told apart from its mirror image.
    invert = rig.rng.getrandbits(lanes - 1) | 1
    await _wired(rig, Wiring(lanes, rig.longest, skew, lanes > 1, invert))


@WIRING.add("T5-T9 R8")
async def wiring_with_a_late_partner(rig: Rig) -> None:
    """The design starts first, a whole round trip before it sees the partner start."""
    await rig.power_up(Wiring(rig.lanes, rig.longest))
    await rig.wait(rig.deaf - 100)
    rig.partner.reset()
    await rig.trained()
    await rig.exchange(4)
    await rig.counted()


@WIRING.add("L4 L5 T4")
async def wiring_at_every_offset(rig: Rig) -> None:
    """Each lane has each bit offset and polarity, and is the earliest once and the latest once."""
    rng, lanes, width = rig.rng, rig.lanes, lane_width(rig.lanes)
    most, step = rig.max_skew // width, width // TRAININGS
    await rig.power_up()
    for turn in range(TRAININGS):
        words = [rng.randint(0, most) for _ in range(lanes)]
        if turn < lanes:
            words = [most * (lane == turn) for lane in range(lanes)]
        else:
            words[turn % lanes], words[turn % lanes - 1] = 0, most
        offset = turn * step + rng.randrange(step)
        skew = tuple(offset + width * late for late in words)
        invert = rng.getrandbits(lanes) if turn % 2 == 0 else ~rig.cable.ba.wiring.invert
        delay = 2 + turn // 4 % rig.pace
        wiring = Wiring(lanes, delay, skew, lanes > 1 and turn % 4 > 1, invert % (1 << lanes))
        rig.cable.ba.rewire(wiring)
        await rig.reset_both()
        with rig.trying("L4", f"the link to work on {wiring}"):
            await finds(rig, wiring)
            await rig.counted()


async def _drift(rig: Rig, ppm: int, cycles: int) -> None:
    await rig.connect(ppm=ppm)
    end = rig.cable.cycle + cycles
    with rig.trying("L6", f"a full link to lose nothing at {ppm:+} ppm"):
        while rig.cable.cycle < end:
            rig.send(inbound=rig.packets(64, [18]))
            await rig.until(lambda: rig.partner.pending < 64, "progress", "an ack")
        await rig.drain()
        await rig.counted()


@WIRING.add("L6 F6", port("rx_clk"))
async def fast_far_clock(rig: Rig) -> None:
    await _drift(rig, DRIFT_PPM, DRIFT_CYCLES * rig.link.pace)


@WIRING.add("L6", port("rx_clk"))
async def slow_far_clock(rig: Rig) -> None:
    """Far shorter, since waiting for a flit takes no room."""
    await _drift(rig, -DRIFT_PPM, DRIFT_CYCLES * rig.link.pace // 7)
