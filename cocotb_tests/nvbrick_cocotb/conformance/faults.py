"""Cases with bit errors, restarts and resets."""

from nvbrick_model import Header, Packet, Wiring
from nvbrick_model.flit import MARK
from nvbrick_model.tags import salt_of

from .case import Cases
from .rig import Rig

FAULTS = Cases()


@FAULTS.add("F8 F9 C1-C3 R2 R6-R8")
async def bit_errors(rig: Rig) -> None:
    await rig.connect()
    cable = rig.cable
    for lane in range(rig.job.lanes):
        rig.send(inbound=rig.packets(2, [18]))
        await rig.wait(rig.rng.randrange(1, 30))
        cable.ba.burst(lane, 25)
        await rig.delivered(rig.inbound)
    await rig.drain()
    await rig.shows("crc_errors", "counters", 1, or_more=True)

    # Both ends lost at once, so that neither hears the other's nak.
    rig.send(rig.packets(6, [18]), rig.packets(6, [18]))
    await rig.until(lambda: rig.outbound.delivered, "progress", "a packet at the partner")
    cable.ab.flip(1)
    cable.ba.flip(1)
    await rig.drain()

    cable.ab.ber = cable.ba.ber = 1e-4
    await rig.exchange(50)
    if cable.monitor.a.replayed_packets:
        await rig.shows("replays", "counters", 1, or_more=True)


@FAULTS.add("F5 F9")
async def payload_like_marks(rig: Rig) -> None:
    # Long enough that many false marks are on their way when a receiver loses framing.
    await rig.connect(Wiring(rig.job.lanes, delay=48))
    await rig.exchange(1)

    def marks(tag: int | None) -> list[Packet]:
        return [Packet.from_beats([Header(MARK).seal(salt=salt_of(tag or 0))] * 18)] * 10

    rig.send(marks(rig.partner.partner_tag), marks(rig.partner.tag))
    await rig.wait(40)
    rig.cable.ba.flip(1 << 127)
    await rig.drain()


async def _retrained(rig: Rig) -> None:
    await rig.until(lambda: not rig.up, "T11", "link_up to fall")
    await rig.until(lambda: rig.up, "T9", "link_up")
    await rig.trained()


@FAULTS.add("T4 T11 R1 R6 E1", needs="phy_restart")
async def phy_restart(rig: Rig) -> None:
    await rig.connect()
    rig.send(rig.packets(20), rig.packets(20))
    await rig.until(lambda: rig.inbound.delivered, "progress", "a packet on m_axis")
    await rig.link.pulse("phy_restart", 2)
    # Without this, the partner would first wait for its time-out (T11).
    rig.partner.retrain()
    await _retrained(rig)
    await rig.drain()
    await rig.epoch_ends(0)


@FAULTS.add("T11 R3 E2 E5-E7")
async def partner_reset(rig: Rig) -> None:
    await rig.connect()
    await rig.exchange(5)
    # Sent but never acknowledged, so it must not come again in the next epoch.
    rig.partner.stalled = True
    rig.send(rig.packets(1))
    await rig.until(lambda: rig.cable.monitor.a.packets > 5, "progress", "a packet on the wire")
    rig.partner.reset()
    rig.partner.stalled = False
    rig.begin_epoch()
    await _retrained(rig)
    await rig.epoch_ends(1)
    await rig.exchange(5)
    await rig.epoch_ends(1)
    await rig.shows("peer_resets", "counters", 1)


async def _end_epoch_by(rig: Rig, port: str) -> None:
    await rig.link.pulse(port)
    rig.partner.retrain()
    rig.begin_epoch()
    await rig.until(lambda: not rig.up, "T4", f"link_up to fall after {port}")
    await rig.until(lambda: rig.partner.peer_resets, "E4", f"epoch state NEW after {port}")
    await rig.trained()


@FAULTS.add("T4 E1 E2 E6 AXI-reset")
async def reset(rig: Rig) -> None:
    """The design is reset for one cycle, with a beat waiting on `m_axis`."""
    await rig.connect()
    await rig.exchange(5)
    rig.link.sink.pause = True
    await rig.wait(4)
    rig.send(inbound=rig.packets(3))
    await rig.until(lambda: rig.m_axis.valid, "AXI-wait", "m_axis_tvalid while tready is low")
    await rig.wait(60)
    await _end_epoch_by(rig, "rst")
    rig.link.sink.pause = False
    await rig.exchange(5)
    await rig.counted_nothing()


@FAULTS.add("E4 E6 E7", needs="abandon")
async def abandon(rig: Rig) -> None:
    await rig.connect()
    await rig.exchange(5)
    # This packet is lost on the way, and must not come again in the next epoch.
    rig.cable.ab.cut()
    rig.send(rig.packets(1))
    await rig.until(lambda: rig.cable.monitor.a.packets > 5, "progress", "a packet on the wire")
    await rig.wait(20)
    rig.cable.ab.restore()
    await _end_epoch_by(rig, "abandon")
    await rig.exchange(5)
    await rig.epoch_ends(1)
