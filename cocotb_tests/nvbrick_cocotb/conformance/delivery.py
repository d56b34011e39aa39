"""Cases on a cable with no errors: traffic, pauses, and what a transmitter must space out."""

from itertools import combinations

from nvbrick_model import Packet
from nvbrick_model.bits import FLIT_BITS
from nvbrick_model.flit import LIKENESS_BYTES, SENDER_LIKENESS
from nvbrick_model.packet import MAX_FLITS

from ..benches.common import ALL_SIZES
from .marks import unlike_mark
from .ports import Kind
from .receiver import short_and_long_runs
from .rig import STREAMS, Cases, Rig

DELIVERY = Cases()


@DELIVERY.add("L1-L3 T1-T9 F1-F4 F7 C1 C2 R1-R3 E1-E3 E7")
async def traffic(rig: Rig) -> None:
    await rig.power_up()
    # Offered before the link is up, so they have to wait.
    every_size = [rig.user.packet(flits) for flits in ALL_SIZES]
    rig.send(every_size, every_size[::-1])
    await rig.trained()
    # Enough to wrap the packet numbers twice, and to use every place of the default buffers.
    await rig.exchange(260, [1, 1, 2])
    await rig.exchange(40)
    await rig.counted()


@DELIVERY.add("AXI-hold AXI-stable", kinds=STREAMS)
async def pauses(rig: Rig) -> None:
    await rig.connect()
    rig.streams.litter = True
    for pause, stall in ((0.6, 0.2), (0.2, 0.6), (0.9, 0)):
        rig.streams.link.hesitate(rig.rng, pause=pause, stall=stall)
        await rig.exchange(30, [1, 1, 2, 3, 18])
    # A packet at a time, so that each buffer is often just about empty.
    rig.streams.link.hesitate(rig.rng)
    for gap in range(60):
        rig.send(rig.packets(1, [1, 1, 2, 3]), rig.packets(1, [1, 1, 2, 3]))
        await rig.wait(1 + gap // 3)
    await rig.drain()
    await rig.counted()


@DELIVERY.add("I1 F4 F9")
async def partner_without_tags(rig: Rig) -> None:
    await rig.connect(identify=False)
    await rig.exchange(10)
    await rig.counted()
    await short_and_long_runs(rig)


@DELIVERY.add("F5", kinds=(Kind.LINK,))
async def packets_like_marks(rig: Rig) -> None:
    """Each set of four bytes is all that makes some flit look like a mark."""
    await rig.connect()
    rng = rig.rng
    sets = list(combinations(range(LIKENESS_BYTES), SENDER_LIKENESS))
    for sizes in ([MAX_FLITS], [1, 2, 3, 4], ALL_SIZES):
        flits = [unlike_mark(rng, kept) for kept in rng.sample(sets, len(sets))]
        flits += [
            unlike_mark(rng, rng.sample(range(LIKENESS_BYTES), 4 + n % 7)) for n in range(250)
        ]
        while beats := flits[: rng.choice(sizes)]:
            rig.send([Packet.from_beats(beats)])
            del flits[: len(beats)]
    # A set alone for a whole run, after the flits that the last set's idle may follow.
    for kept in sets:
        rig.send(Packet.from_beats([unlike_mark(rng, kept)] * flits) for flits in (5, 11, 11))
    # The longest stretch across two packets, which ends at each place of the second.
    for tail in range(1, MAX_FLITS):
        alike = [unlike_mark(rng, rng.choice(sets)) for _ in range(22)]
        plain = [unlike_mark(rng, ())]
        rig.send(
            Packet.from_beats(beats[:MAX_FLITS])
            for beats in (plain + alike[:tail], alike[tail:] + plain, alike[tail + 18 :] + plain)
        )
    await rig.drain()


@DELIVERY.add("F6 R5", kinds=STREAMS)
async def widest_window(rig: Rig) -> None:
    """Packet numbers run out before this window does, and only F6 interrupts the stream."""
    await rig.connect(window=4080, skip=True)
    rig.partner.stalled = True
    rig.send(rig.packets(140, [1]))
    await rig.happens(lambda: rig.cable.monitor.a.packets > 127, 500)
    await rig.wait(50)
    rig.partner.stalled = False
    rig.send(rig.packets(250, [18]))
    await rig.drain()


@DELIVERY.add("F1", kinds=(Kind.LINK,))
async def oversize_packets(rig: Rig) -> None:
    await rig.connect()
    lengths = (19, 20, 32, 33, 34, 50, 70, 19)
    for length in lengths:
        rig.streams.link.send_beats([rig.rng.getrandbits(FLIT_BITS) for _ in range(length)])
        rig.send(rig.packets(1, [1, 18]))
    await rig.drain()
    await rig.counted(oversize_packets=len(lengths))
