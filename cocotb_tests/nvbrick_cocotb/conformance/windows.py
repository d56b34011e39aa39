"""Windows that are filled and overrun, and acknowledgements that are late or false (R3 to R6)."""

from dataclasses import replace

from nvbrick_model import Header
from nvbrick_model.flit import MAX_UNACKNOWLEDGED, NUMBERS, UNOPENED
from nvbrick_model.packet import MAX_FLITS
from nvbrick_model.training import WINDOW_UNIT

from .forger import Forger, forging, hook
from .receiver import NUMBER_BITS
from .rig import QUIET_CYCLES, STREAMS, Cases, Rig

WINDOWS = Cases()
# Twice the deepest buffer that `nvbrick verilog` builds. A deeper one passes without filling.
MOST_FLITS = 8192


async def stall_reader(rig: Rig) -> None:
    rig.streams.link.sink.pause = True
    await rig.wait(4 * rig.pace)


async def fill_window(rig: Rig) -> None:
    """Sends all that the partner's idea of the window allows, to the flit, until `ack` stops."""
    partner, sizes = rig.partner, [0]
    assert not partner.pending
    while sum(sizes) < MOST_FLITS:

        def room() -> int:
            if partner.pending >= MAX_UNACKNOWLEDGED:
                return 0
            return partner.far_window - sum(sizes[len(sizes) - partner.pending :])

        # A frame takes two flits at least, so leave no room of one.
        if not await rig.happens(lambda: room() > 1, 2 * rig.answer):
            return
        (packet,) = rig.packets(1, [room() if room() < MAX_FLITS else min(room() - 2, MAX_FLITS)])
        rig.send(inbound=[packet])
        sizes.append(packet.flits)
        await rig.wait(packet.flits)


@WINDOWS.add("R4 AXI-hold AXI-stable AXI-wait", kinds=STREAMS)
async def reader_stalls(rig: Rig) -> None:
    await rig.connect()
    for head in (1, 2, 7, 18):
        await stall_reader(rig)
        # Each head leaves the buffer's last place at another point of a packet.
        rig.send(inbound=rig.packets(1, [head]))
        what = "m_axis_tvalid while tready is low"
        await rig.until(lambda: rig.streams.m_axis.valid, "AXI-wait", what)
        if not await rig.happens(lambda: not rig.partner.pending, rig.answer):
            rig.streams.link.sink.pause = False
            await rig.drain()
            await stall_reader(rig)
        with rig.trying("R4", "room for exactly a window beyond each ack"):
            await fill_window(rig)
            # The other direction must not notice.
            rig.send(outbound=rig.packets(4))
            await rig.delivered(rig.outbound)
            rig.streams.link.sink.pause = False
            await rig.delivered(rig.inbound)
            await rig.counted()
        what = "the last ack from an end whose reader has taken everything"
        await rig.until(lambda: not rig.partner.pending, "R4", what, rig.answer - 12)


@WINDOWS.add("R4 R10", kinds=STREAMS)
async def window_overrun(rig: Rig) -> None:
    """A design may have more room than it promised, so the second overrun goes on and on."""
    await rig.connect()
    partner, window = rig.partner, rig.partner.far_window
    for excess, what in ((1, "by one flit"), (MOST_FLITS, "without end")):
        await stall_reader(rig)
        with rig.trying("R10", f"no packet to be overwritten when the window is overrun {what}"):
            partner.far_window = window + excess
            await (fill_window if excess == 1 else _flood)(rig)
            partner.far_window = window
            # The partner may have lost a packet that it never should have sent.
            (partner.send_run if rig.up else partner.retrain)()
            rig.streams.link.sink.pause = False
            await rig.drain()
            await rig.epoch_ends(0)


async def _flood(rig: Rig) -> None:
    for _ in range(MOST_FLITS // MAX_FLITS):
        if not rig.up or rig.partner.pending >= MAX_UNACKNOWLEDGED:
            return
        rig.send(inbound=rig.packets(1, range(MAX_FLITS - 3, MAX_FLITS + 1)))
        await rig.wait(MAX_FLITS)


@WINDOWS.add("R4 R5", kinds=STREAMS)
async def partner_stalls(rig: Rig) -> None:
    """The partner has the smallest window, and stalls until the design has to refuse beats."""
    await rig.connect(window=32)
    source = rig.streams.link.source
    for sizes in ([18], [1, 2, 3], [11], [16, 17]):
        rig.partner.stalled = True
        for _ in range(MOST_FLITS // 200):
            rig.send(rig.packets(200 // sizes[0], sizes))
            await rig.wait(240)
            if source.count() > 12:
                break
        rig.send(inbound=rig.packets(4))
        await rig.delivered(rig.inbound)
        rig.partner.stalled = False
        await rig.drain()
    await rig.counted()


@WINDOWS.add("T2 R5", kinds=STREAMS)
async def window_bits(rig: Rig) -> None:
    """Each bit of the partner's `window` is the only one set, in an epoch of its own."""
    await rig.power_up(window=4080)
    for units in (3, *(1 << bit for bit in range(2, 8))):
        hook(rig, "alter_message", lambda message, units=units: replace(message, window=units))
        await rig.reset_both()
        with rig.trying("R5", f"a window of {units * WINDOW_UNIT} flits to be kept, and used"):
            await rig.trained()
            await rig.exchange(1, [1])
            rig.partner.stalled = True
            # One flit more than fits, unless the design's own buffer is the smaller.
            flits = min(units * WINDOW_UNIT, 600) + 1
            rig.send(rig.packets(flits // 16 - 1, [16]) + rig.packets(1, [17]))
            await rig.wait(flits + rig.answer)
            rig.partner.stalled = False
            await rig.drain(quiet=0)


@WINDOWS.add("R5 R6 R7")
async def ack_bits(rig: Rig) -> None:
    """One packet is outstanding, and each bit of the `ack` for it is wrong alone."""
    await rig.connect()
    sent = rig.cable.monitor.a
    # An endpoint may send a CREDIT at any time, which would make the nearest false `ack` true.
    unbidden = 0 if rig.design.kind in STREAMS else 2
    # One with deep buffers takes a while to give its first credits.
    before = -1
    while before < (before := sent.packets):
        await rig.wait(2 * QUIET_CYCLES)
    for ahead in (41, 42):
        rig.send(rig.packets(ahead, [1]))
        await rig.drain()
        rig.partner.stalled = True
        await rig.on_the_wire(rig.packets(1, [2]))
        async with forging(rig) as wire:
            oldest, unsent = wire.true_ack, sent.packets % NUMBERS
            wrong = [unsent ^ 1 << bit for bit in range(NUMBER_BITS)] + [oldest - 1, unsent + 1]
            for ack in (ack % NUMBERS for ack in wrong):
                outstanding = (sent.packets - oldest) % NUMBERS
                if (ack - oldest) % NUMBERS <= outstanding + unbidden:
                    continue
                with rig.trying("R5", f"ack {ack} to be ignored while {oldest} is the oldest"):
                    wire.ack = ack
                    await _ask_for_replay(rig, wire, outstanding)
            wire.ack, rig.partner.stalled = None, False


async def _ask_for_replay(rig: Rig, wire: Forger, packets: int) -> None:
    sent = rig.cable.monitor.a
    goal, replays = sent.replayed_packets + packets, rig.read("replays")
    await rig.wait(16)
    wire.nak ^= 1
    await rig.until(lambda: sent.replayed_packets >= goal, "R6", "a replay", rig.patience // 8)
    await rig.shows("replays", "counters", replays + 1)


@WINDOWS.add("R5 R6")
async def stale_acknowledgements(rig: Rig) -> None:
    """The partner sends old acknowledgements, and ones for packets that were never sent."""
    # With at most 32 packets outstanding, no false `ack` can pass for a true one modulo 128.
    await rig.connect(window=32)
    await rig.exchange(20, [1, 2])

    def lie(header: Header) -> Header:
        error = rig.rng.choice([0, 0, -rig.rng.randint(1, 16), rig.rng.randint(40, 72)])
        return replace(header, ack=(header.ack + error) % NUMBERS)

    hook(rig, "alter_header", lie)
    for _ in range(8):
        rig.send(rig.packets(20, [1, 2, 5]))
        await rig.until(lambda: rig.outbound.outstanding <= 15, "progress", "five more packets")
        # A design that believed a lie has the wrong packets to replay.
        rig.cable.ab.flip(1)
        await rig.delivered(rig.outbound)
    await rig.drain()


@WINDOWS.add("R3")
async def late_opening(rig: Rig) -> None:
    await rig.power_up()
    hook(rig, "alter_header", lambda header: replace(header, ack=UNOPENED))
    rig.send(rig.packets(3))
    await rig.trained()
    sent = rig.cable.monitor.a
    await rig.never(lambda: sent.packets, 300, "R3", "packet until ack 0 arrives")
    hook(rig, "alter_header", None)
    await rig.drain()
