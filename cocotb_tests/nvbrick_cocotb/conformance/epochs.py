"""Restarts and resets, with packets under way."""

from dataclasses import replace

from nvbrick_model.flit import NUMBERS

from .case import port
from .forger import hook
from .ports import Kind
from .rig import STREAMS, Cases, Rig
from .windows import fill_window, stall_reader

EPOCHS = Cases()


async def _hold(rig: Rig, name: str, cycles: int) -> None:
    """Raises an input that takes the link down, and keeps it so."""
    pipeline = rig.deadlines.pipeline
    rig.link.port(name).value = 1
    # Without this, the partner would first wait for its time-out (T11).
    rig.partner.retrain()
    await rig.wait(min(cycles * rig.pace, pipeline))
    if cycles > pipeline:
        await rig.never(lambda: rig.up, cycles, "ports", f"link_up while {name} is held")
    rig.link.port(name).value = 0
    await rig.until(lambda: not rig.up, "T4", f"link_up to fall for {name}", pipeline)


@EPOCHS.add("T4 T11 R1 R6 E1", port("phy_restart"))
async def phy_restart(rig: Rig) -> None:
    await rig.connect()
    for count, (cycles, sizes) in enumerate(((2, [18]), (1500, [1, 2])), 1):
        rig.send(rig.packets(60, sizes), rig.packets(60, sizes))
        await rig.wait(rig.rng.randrange(40, 60))
        await _hold(rig, "phy_restart", cycles)
        await rig.retrained()
        await rig.drain()
        await rig.shows("recoveries", "counters", count)
    await rig.epoch_ends(0)
    await rig.shows("peer_resets", "counters", 0)


@EPOCHS.add("R1 R5 R6 E1", port("phy_restart"))
async def restart_across_the_wrap(rig: Rig) -> None:
    """Packets on both sides of number 0 are lost, so an `ack` that a restart cleared seems true."""
    await rig.connect()
    await rig.exchange(NUMBERS - 16, [1])
    for channel in (rig.cable.ab, rig.cable.ba):
        channel.cut()
    rig.send(rig.packets(24, [1]), rig.packets(24, [1]))
    await rig.wait(200 + rig.lag)
    await _hold(rig, "phy_restart", 2)
    for channel in (rig.cable.ab, rig.cable.ba):
        channel.restore()
    await rig.retrained()
    await rig.drain()


@EPOCHS.add("T2 R5 E1", port("phy_restart"), kinds=STREAMS)
async def window_stays(rig: Rig) -> None:
    """The frames of a retraining show a wider window, which may be a stranger's."""
    await rig.connect(window=32)
    if not rig.message.identify:
        rig.skip("needs a design that sets identify")
    hook(rig, "alter_message", lambda message: replace(message, window=24))
    await rig.link.pulse("phy_restart", 2)
    rig.partner.retrain()
    await rig.retrained()
    await rig.exchange(20, [18])


async def _strand_a_packet(rig: Rig) -> None:
    """It is sent but never acknowledged, so it must not come again in the next epoch."""
    rig.partner.stalled = True
    await rig.on_the_wire(rig.packets(1))


@EPOCHS.add("T11 R3 E2 E5-E7")
async def partner_reset(rig: Rig) -> None:
    await rig.connect()
    await rig.exchange(5)
    await _strand_a_packet(rig)
    rig.partner.reset()
    rig.partner.stalled = False
    rig.user.begin_epoch()
    await rig.retrained()
    await rig.epoch_ends(1)
    await rig.exchange(140, [1, 2, 5])
    await rig.epoch_ends(1)
    await rig.shows("peer_resets", "counters", 1)


@EPOCHS.add("R3 R4 E6 E7", kinds=STREAMS)
async def epoch_behind_a_full_buffer(rig: Rig) -> None:
    """The partner is reset while the reader stalls, and while the source pauses in a packet."""
    await rig.connect()
    link = rig.streams.link
    await stall_reader(rig)
    await fill_window(rig)
    rig.partner.reset()
    rig.user.begin_epoch(leftovers=True)
    await rig.retrained()
    await rig.epoch_ends(1)
    with rig.trying("R4", "room for a window once the epoch is opened, beside the old packets"):
        rig.send(inbound=rig.packets(40, [18]))
        await rig.wait(800)
        link.sink.pause = False
        await rig.drain()
        await rig.shows("recoveries", "counters", 1)


@EPOCHS.add("E6 E7", port("epoch_ended"), kinds=(Kind.LINK,))
async def epoch_inside_a_packet(rig: Rig) -> None:
    await rig.connect()
    link = rig.streams.link
    rig.send(rig.packets(1, [18]))
    await rig.until(
        lambda: rig.streams.s_axis.valid and rig.streams.s_axis.ready, "progress", "a beat"
    )
    await rig.wait(5)
    link.source.pause = True
    rig.partner.reset()
    rig.user.begin_epoch()
    await rig.until(lambda: not rig.up, "T11", "link_up to fall")
    await rig.until(lambda: rig.partner.link_up, "T9", "the next training")
    await rig.wait(200)
    with rig.trying("E6", "a packet that was half taken to be read to its end, and dropped"):
        link.source.pause = False
        await rig.epoch_ends(1)
        await rig.exchange(5)


@EPOCHS.add("T4 E1 E2 E6 AXI-reset")
async def reset(rig: Rig) -> None:
    """The design is reset for one cycle, with its counters counting and a beat on `m_axis`."""
    await rig.connect()
    rig.cable.ab.flip(1)
    rig.cable.ba.flip(1)
    await rig.exchange(5)
    await _strand_a_packet(rig)
    if rig.design.kind in STREAMS:
        await stall_reader(rig)
        rig.send(inbound=rig.packets(3))
        await rig.wait(100 + rig.lag)
    await rig.reset_both()
    rig.partner.stalled = False
    if rig.design.kind in STREAMS:
        rig.streams.link.sink.pause = False
    await rig.trained()
    await rig.exchange(5)
    await rig.counted()


@EPOCHS.add("E4 E6 E7", port("abandon"))
async def abandon(rig: Rig) -> None:
    await rig.connect()
    for count, cycles in enumerate((1, 1500), 1):
        await rig.exchange(5)
        # This packet is lost on the way, and must not come again in the next epoch.
        rig.cable.ab.cut()
        await rig.on_the_wire(rig.packets(1))
        rig.cable.ab.restore()
        rig.user.begin_epoch()
        await _hold(rig, "abandon", cycles)
        await rig.trained()
        if rig.partner.peer_resets != count:
            rig.fail("E4", "epoch state NEW after abandon", "the epoch go on")
        await rig.exchange(5)
        await rig.epoch_ends(count)
    await rig.shows("recoveries", "counters", 0)
    await rig.shows("peer_resets", "counters", 0)
