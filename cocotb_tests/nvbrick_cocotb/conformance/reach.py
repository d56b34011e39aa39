"""The longest cable that a design was built for, and one that is longer (L5, T12)."""

from nvbrick_model import Wiring
from nvbrick_model.pace import lag_of
from nvbrick_model.reach import CABLE_PER_REACH, ROUND_TRIP_MARGIN, reach_of
from nvbrick_model.training import frame_cycles

from ..cable import random_skew
from .case import port, when
from .forger import forging
from .pace import wide_partners
from .ports import Kind
from .rig import Cases, Rig
from .timers import DEADLINES, EARLIEST_TIMEOUT

REACH = Cases()
LONG = when(lambda it: it.options.reach > 1, f"a --max-cable of over {CABLE_PER_REACH}")


@REACH.add("L5 T2 T12 R8", LONG)
async def longest_cable(rig: Rig) -> None:
    """The partner has the design's reach, so the longer timers apply."""
    options, skew = rig.design.options, random_skew(rig.rng, rig.max_skew, rig.lanes)
    await rig.connect(
        Wiring(rig.lanes, rig.cable_of(options.max_cable), skew), max_cable=options.max_cable
    )
    if (reach := reach_of(rig.message)) < options.reach:
        rig.fail("T2", f"a reach of {options.reach} for a cable of {options.max_cable}", reach)
    await rig.counted()
    for channel in (rig.cable.ab, rig.cable.ba):
        channel.flip(1)
    await rig.exchange(20)
    await rig.shows("recoveries", "counters", 0)


@REACH.add("T11 L5", LONG)
async def longer_silence(rig: Rig) -> None:
    options = rig.design.options
    await rig.connect(max_cable=options.max_cable)
    async with forging(rig) as wire:
        await wire.play(wire.bad_header())
        earliest = EARLIEST_TIMEOUT * options.reach
        what = f"fall of link_up within {earliest:,} cycles of a good header"
        await rig.never(lambda: not rig.up, earliest - DEADLINES.pipeline, "T11", what)
        await rig.until(lambda: not rig.up, "T11", "link_up to fall")


async def _refuses(rig: Rig, limit: int, partner_cable: int, **partner: int) -> None:
    lags = lag_of(rig.link.pace) + lag_of(partner.get("pace", 1))
    too_long = Wiring(rig.lanes, limit + (ROUND_TRIP_MARGIN + lags) // 2 + 1)
    await rig.power_up(too_long, max_cable=partner_cable, **partner)
    await rig.until(lambda: rig.up or rig.read("cable_too_long"), "T12", "cable_too_long")
    what = f"link_up over a cable of {too_long.delay} cycles"
    await rig.never(lambda: rig.up, 3 * too_long.delay, "T12", what)
    for channel in (rig.cable.ab, rig.cable.ba):
        channel.rewire(Wiring(rig.lanes, rig.cable_of(limit)))
    await rig.trained()
    await rig.exchange(2)
    await rig.shows("cable_too_long", "T12", 0)


@REACH.add("T12", port("cable_too_long"))
async def too_long_a_cable(rig: Rig) -> None:
    await _refuses(rig, rig.design.options.max_cable, rig.design.options.max_cable)


@REACH.add("T12 L5", port("cable_too_long"), LONG)
async def too_long_for_the_partner(rig: Rig) -> None:
    await _refuses(rig, CABLE_PER_REACH, CABLE_PER_REACH)


@REACH.add("T12 L8", port("cable_too_long"), kinds=(Kind.FRAMES,))
async def too_long_with_lag(rig: Rig) -> None:
    cable = rig.design.options.max_cable
    await _refuses(rig, cable, cable, pace=2)


@REACH.add("T12 T2 L8", kinds=(Kind.FRAMES,))
async def longest_cable_with_lag(rig: Rig) -> None:
    """The partner announces each pace, and starts as late as T8 then lets it."""
    await rig.power_up(Wiring(rig.lanes, rig.longest))
    async for field, pace in wide_partners(rig):
        rig.partner.start_delay = DEADLINES.phase + lag_of(pace) - frame_cycles(rig.lanes) - 2
        with rig.trying("T12", f"the round trip to allow for the lag of pace field {field}"):
            await rig.trained()
            await rig.exchange(1)
            await rig.counted()
