"""Cases with bit errors."""

from nvbrick_model import Header, Packet, Wiring
from nvbrick_model.flit import MARK
from nvbrick_model.tags import salt_of

from .ports import Kind
from .rig import Cases, Rig

FAULTS = Cases()


@FAULTS.add("F8 F9 C1-C3 R2 R6-R8")
async def bit_errors(rig: Rig) -> None:
    await rig.connect()
    cable = rig.cable
    for lane in range(rig.lanes):
        rig.send(inbound=rig.packets(2, [18]))
        await rig.wait(rig.rng.randrange(1, 30))
        cable.ba.burst(lane, 25)
        await rig.delivered(rig.inbound)
    await rig.drain()
    await rig.shows("crc_errors", "counters", 1, or_more=True)

    # Both ends lost at once, so that neither hears the other's nak.
    rig.send(rig.packets(6, [18]), rig.packets(6, [18]))
    await rig.wait(40)
    cable.ab.flip(1)
    cable.ba.flip(1)
    await rig.drain()

    cable.ab.ber = cable.ba.ber = 1e-4
    await rig.exchange(80)
    await rig.exchange(300, [1, 1, 2, 3])
    if cable.monitor.a.replayed_packets:
        await rig.shows("replays", "counters", 1, or_more=True)


@FAULTS.add("F5 F9", kinds=(Kind.LINK,))
async def payload_like_marks(rig: Rig) -> None:
    # Long enough that many false marks are on their way when a receiver loses framing.
    await rig.connect(Wiring(rig.lanes, delay=48))

    def marks(tag: int | None) -> list[Packet]:
        return [Packet.from_beats([Header(MARK).seal(salt=salt_of(tag or 0))] * 18)] * 10

    rig.send(marks(rig.partner.partner_tag), marks(rig.partner.tag))
    await rig.wait(40)
    rig.cable.ba.flip(1 << 127)
    await rig.drain()
