"""Cases in which the partner breaks the rules, and the design must not."""

from collections.abc import Callable
from dataclasses import replace

from nvbrick_model import Deadlines, Header, Wiring
from nvbrick_model.crc import PRESET, absorb_flit
from nvbrick_model.flit import NUMBERS
from nvbrick_model.lanes import stripe
from nvbrick_model.packet import MAX_FLITS
from nvbrick_model.tags import salt_of

from .case import Cases
from .rig import Rig

MISBEHAVIOUR = Cases()

DEADLINES = Deadlines()
EARLIEST_TIMEOUT = 2000  # T11


def _alter_headers(rig: Rig, alter: Callable[[Header], Header]) -> None:
    rig.partner.alter_header = alter  # type: ignore[method-assign, assignment]


@MISBEHAVIOUR.add("R5 R6")
async def stale_acknowledgements(rig: Rig) -> None:
    """The partner sends old acknowledgements, and ones for packets that were never sent."""
    # With at most 32 packets outstanding, no false `ack` can pass for a true one modulo 128.
    await rig.connect(window=32)
    await rig.exchange(20, [1, 2])

    def lie(header: Header) -> Header:
        error = rig.rng.choice([0, 0, -rig.rng.randint(1, 16), rig.rng.randint(40, 72)])
        return replace(header, ack=(header.ack + error) % NUMBERS)

    _alter_headers(rig, lie)
    for _ in range(3):
        rig.send(rig.packets(20, [1, 2, 5]))
        await rig.until(lambda: rig.outbound.outstanding <= 15, "progress", "five more packets")
        # A design that believed a lie has the wrong packets to replay.
        rig.cable.ab.flip(1)
        await rig.delivered(rig.outbound)
    await rig.drain()


async def _send_overlong(rig: Rig, length: int) -> None:
    """Turns the partner's next idles into a packet whose only fault is its length."""
    sent, register, correction = 0, PRESET, 0
    salt = salt_of(rig.partner.tag or 0)

    def forge(header: Header) -> Header:
        nonlocal sent, register, correction
        sent += 1
        if sent == 1:
            return replace(header, transaction=0xBAD, length=length)
        if sent <= length:
            register = absorb_flit(register, header.seal(salt=salt))
        # The next header's CRC has to cover them as payload (C1), and the scrambler is additive.
        last = sent == length + 1
        correction = stripe(header.seal(register) ^ header.seal(), rig.job.lanes) if last else 0
        return header

    _alter_headers(rig, forge)
    rig.partner.alter_word = lambda word: word ^ correction  # type: ignore[method-assign]
    await rig.wait(length + 2)
    del rig.partner.alter_header, rig.partner.alter_word


@MISBEHAVIOUR.add("F2 F8 R7")
async def illegal_lengths(rig: Rig) -> None:
    # Long enough that each forgery is over before the run that it brings on.
    await rig.connect(Wiring(rig.job.lanes, delay=8))
    await rig.exchange(1)
    lengths = range(MAX_FLITS + 1, 32)
    for length in lengths:
        await _send_overlong(rig, length)
        rig.send(inbound=rig.packets(1))
        await rig.delivered(rig.inbound)
        await rig.until(lambda: not rig.partner.pending, "R4", "an ack for every packet")
    await rig.drain()
    await rig.shows("crc_errors", "counters", len(lengths))


@MISBEHAVIOUR.add("R2 R3")
async def wrong_numbers(rig: Rig) -> None:
    await rig.connect()
    await rig.exchange(3)
    for error in (-1, 1, 64):

        def misnumber(header: Header, error: int = error) -> Header:
            number = (header.number + error) % NUMBERS
            return replace(header, number=number) if header.length else header

        _alter_headers(rig, misnumber)
        rig.send(inbound=rig.packets(1))
        what = "beat on m_axis from a packet with the wrong number"
        await rig.never(lambda: rig.m_axis.valid, 100, "R2", what)
        del rig.partner.alter_header
        # The packet was dropped silently, so it takes an error to have it replayed.
        rig.cable.ba.flip(1)
        await rig.delivered(rig.inbound)
    await rig.drain()


@MISBEHAVIOUR.add("T3 T10 E1")
async def false_starts(rig: Rig) -> None:
    """The partner has another version, and then falls silent in the middle of training."""
    await rig.power_up()
    partner = rig.partner
    partner.alter_message = lambda message: replace(message, version=2)  # type: ignore[method-assign]
    await rig.never(
        lambda: rig.up or rig.s_axis.ready, 1400, "E1", "link_up or s_axis_tready before training"
    )
    await rig.shows("version_mismatch", "T3", 1)
    # A partner that hears nothing stays SEEKING, so the design locks and gets no further.
    del partner.alter_message
    rig.cable.ab.cut()
    partner.reset()
    await rig.wait(DEADLINES.find_lanes)
    rig.cable.ba.cut()
    await rig.never(
        lambda: rig.up, DEADLINES.training_timeout + 200, "T9", "link_up before the partner starts"
    )
    rig.cable.ab.restore()
    rig.cable.ba.restore()
    await rig.trained()
    await rig.exchange(3)


@MISBEHAVIOUR.add("T4 T11 R6 R8 R9")
async def silence(rig: Rig) -> None:
    """The partner falls silent in mid-traffic, for long enough to bring the link down."""
    await rig.connect()
    rig.send(rig.packets(20), rig.packets(20))
    await rig.until(lambda: rig.inbound.delivered, "progress", "a packet on m_axis")
    rig.cable.ba.cut()
    early = EARLIEST_TIMEOUT - DEADLINES.pipeline
    what = f"fall of link_up in the first {early:,} cycles of silence"
    await rig.never(lambda: not rig.up, early // 2, "T11", what)
    # The design hears no good header, so it must not begin these packets (R9).
    rig.send(rig.packets(5))
    await rig.never(lambda: not rig.up, early // 2, "T11", what)
    await rig.until(lambda: not rig.up, "T11", "link_up to fall")
    rig.partner.retrain()
    rig.cable.ba.restore()
    await rig.trained()
    await rig.drain()
    await rig.shows("recoveries", "counters", 1)
    await rig.shows("peer_resets", "counters", 0)
