"""Cases with bit errors."""

from nvbrick_model import Header, Packet, Wiring
from nvbrick_model.bits import FLIT_BITS, ones
from nvbrick_model.flit import MARK
from nvbrick_model.packet import MAX_FLITS
from nvbrick_model.tags import salt_of

from .case import TIME, port
from .forger import Forger, forging
from .ports import Kind
from .rig import Cases, Rig

FAULTS = Cases()
MANY_ERRORS = 270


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


async def _lose_and_ask(rig: Rig, wire: Forger) -> None:
    """One loss of framing, and one request for a run. Returns once that run is over."""
    sent = rig.cable.monitor.a
    runs = sent.runs
    wire.nak ^= 1
    await wire.play(wire.bad_header(), *wire.run())
    await rig.until(lambda: sent.runs > runs, "R7", "a run")
    idles = sent.idles
    await rig.until(lambda: sent.idles > idles + 2, "F4", "the end of a run")


@FAULTS.add("counters", port("crc_errors"), TIME)
async def many_errors(rig: Rig) -> None:
    """The counters show every value until past 8 bits, where the narrowest has to stop."""
    await rig.connect()
    is_link = rig.design.kind == Kind.LINK
    counters = filter(rig.link.has, ["crc_errors", "replays", *["oversize_packets"] * is_link])
    largest = {name: ones(len(rig.link.port(name))) for name in counters}
    async with forging(rig) as wire:
        for count in range(1, MANY_ERRORS + 1):
            if is_link:
                rig.streams.link.send_beats([rig.rng.getrandbits(FLIT_BITS)] * (MAX_FLITS + 1))
            await _lose_and_ask(rig, wire)
            for name, most in largest.items():
                await rig.shows(name, "counters", min(count, most))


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
