"""Events in every slot of a word of several flits, and the idles that a wide partner needs (L8)."""

from collections.abc import AsyncIterator
from dataclasses import replace
from itertools import product

from nvbrick_model import Message, Wiring
from nvbrick_model.flit import MARK, RUN_MARKS, SKIP_INTERVAL
from nvbrick_model.pace import pace_of
from nvbrick_model.packet import MAX_FLITS

from .forger import Forger, forging, hook, in_slot
from .ports import Kind
from .receiver import try_run
from .rig import CABLE_CYCLES, Cases, Rig

PACE = Cases()
# No other design may have a pace above 1, or need heed its partner's.
FRAMES = (Kind.FRAMES,)


async def wide_partners(rig: Rig) -> AsyncIterator[tuple[int, int]]:
    """Resets both ends for each value of `pace` but 0. Gives that value, and what it means (T2)."""
    for field in (1, 2, 3):
        hook(rig, "alter_message", lambda message, field=field: replace(message, pace=field))
        await rig.reset_both()
        yield field, pace_of(Message(pace=field))


@PACE.add("F6 T2 L8", kinds=FRAMES)
async def idles_for_a_wide_partner(rig: Rig) -> None:
    """The window is wide, so that only F6 interrupts the stream."""
    await rig.power_up(window=4080, skip=True)
    async for field, pace in wide_partners(rig):
        with rig.trying("F6", f"the idles that a far end with pace field {field} needs"):
            await rig.trained()
            rig.send(rig.packets(SKIP_INTERVAL * pace // 14, [MAX_FLITS]))
            await rig.drain(quiet=0)


@PACE.add("L8 F8 C1 R2 R7", kinds=FRAMES)
async def errors_in_every_slot(rig: Rig) -> None:
    """A word may hold a packet and an error at once, and only their order tells its fate."""
    await rig.connect()
    losses = 0
    for slot, flits in product(range(rig.pace), range(2, 2 + rig.pace)):
        where = f"a packet of {flits} flits from slot {slot}"
        for hit in range(flits + 1):
            async with forging(rig, flits) as wire:
                with rig.trying("R2", f"{where} to be refused for an error in its flit {hit}"):
                    damaged = wire.packet()
                    damaged[hit] ^= 1 << rig.rng.randrange(64)
                    # A lost receiver must not use this copy, nor count another loss.
                    await wire.play(*damaged, wire.bad_header(), *wire.packet(), slot=slot)
                    await wire.refused()
            losses += 1
        async with forging(rig, flits) as wire:
            with rig.trying("R2", f"{where} to be accepted just before an error"):
                await wire.play(*wire.packet(), wire.bad_header(), slot=slot)
                await wire.accepted()
        losses += 1
        await rig.shows("crc_errors", "counters", losses)


async def _nak_once(rig: Rig, wire: Forger, slot: int) -> None:
    sent = rig.cable.monitor.a
    await rig.wait(2 * rig.answer)
    runs, wire.nak = sent.runs, 1
    changed, wire.nak = wire.header(), 0
    await wire.play(changed, slot=slot)
    await rig.until(lambda: sent.runs > runs, "R7", f"a run for a nak in slot {slot} alone")


@PACE.add("L8 R2 R7", kinds=FRAMES)
async def headers_in_every_slot(rig: Rig) -> None:
    """Headers that share a word each count: a packet among duplicates, and a `nak` on its own."""
    await rig.connect()
    for slot, flits in product(range(rig.pace), range(2, 2 + rig.pace)):
        async with forging(rig, flits) as wire:
            payload, field = wire.probe.payload, wire.probe.transaction
            stream = wire.packet(number=-1)[:-1]
            for number in (1, 0, 0, 2):
                header = wire.header(payload, transaction=field, length=flits, number=number)
                stream += [header, *payload]
            with rig.trying("R2", f"one packet among others from slot {slot} to be accepted once"):
                await wire.play(*stream, wire.header(payload), slot=slot)
                await wire.accepted()
    for slot in range(rig.pace):
        async with forging(rig) as wire:
            await _nak_once(rig, wire, slot)
    await rig.shows("crc_errors", "counters", 0)


@PACE.add("L8 F4 F9 I3", kinds=FRAMES)
async def runs_in_every_slot(rig: Rig) -> None:
    await rig.connect()
    for slot in range(rig.pace):
        for marks in range(RUN_MARKS - 1, RUN_MARKS + rig.pace):
            what = f"{marks} marks from slot {slot}"
            await try_run(rig, what, marks >= RUN_MARKS, [MARK] * marks, slot=slot)
        async with forging(rig) as wire:
            with rig.trying("F9", f"a run to count that follows an error in slot {slot} at once"):
                await wire.play(wire.bad_header(), *wire.run(), *wire.packet(), slot=slot)
                await wire.accepted()


@PACE.add("L8 T4 T9 T11 R6", kinds=FRAMES)
async def restarts_in_every_slot(rig: Rig) -> None:
    """The partner stops in mid-traffic, and starts again over a cable that is a flit longer."""
    await rig.connect()
    for slot in range(rig.pace):
        rig.send(rig.packets(60, [1, 3, 4]), rig.packets(60, [1, 3, 4]))
        await rig.wait(60)
        await in_slot(rig, slot, rig.partner.retrain)
        await rig.until(lambda: not rig.up, "T11", "link_up to fall")
        rig.cable.ba.rewire(Wiring(rig.lanes, CABLE_CYCLES + slot + 1))
        with rig.trying("R6", f"nothing to be lost by a restart in slot {slot}"):
            await rig.trained()
            await rig.drain()
    await rig.shows("recoveries", "counters", rig.pace)
    await rig.epoch_ends(0)
