"""Cases in which the partner turns into another end, as when a cable is moved (I1 to I6)."""

from dataclasses import replace

from nvbrick_model import TagIdle
from nvbrick_model.crc import CRC_BITS
from nvbrick_model.tags import SALT_BITS, SIGNATURE, TAG_BITS, salt_of
from nvbrick_model.training import Epoch

from .case import port
from .forger import CRC_SHIFT, forging, hook, in_slot
from .rig import Cases, Rig

STRANGERS = Cases()


async def _power_up_with_tags(rig: Rig) -> None:
    await rig.power_up()
    await rig.speaks()
    await rig.until(lambda: rig.cable.monitor.a.message, "T4", "a whole training frame")
    if not rig.message.identify:
        rig.skip("needs a design that sets identify")


async def _meet(
    rig: Rig, what: str, tag_error: int = 0, echo_error: int = 0, slot: int = 0
) -> None:
    """From its next flit on, the partner sends what a stranger in step with it would.

    The design must deliver nothing of that, and then begin a new epoch.
    """
    partner, resets = rig.partner, rig.read("peer_resets")
    (packet,), limit = rig.packets(1), 300 + 2 * rig.lag

    def alter(true: TagIdle) -> TagIdle:
        return replace(true, tag=true.tag ^ tag_error, echo=true.echo ^ echo_error)

    def turn_strange() -> None:
        hook(rig, "alter_tag_idle", alter)
        hook(rig, "alter_salt", lambda salt: salt ^ salt_of(tag_error))
        partner.send_run()
        # Not on the scoreboard, so that it fails the case if it is delivered.
        partner.send(packet)

    with rig.trying("I6", f"a stranger to be noticed by {what}"):
        await in_slot(rig, slot, turn_strange)
        await rig.until(lambda: not rig.up, "I6", "link_up to fall", limit)
        await rig.until(lambda: rig.message.epoch == Epoch.NEW, "I6", "epoch state NEW", limit)
    hook(rig, "alter_tag_idle", None)
    hook(rig, "alter_salt", None)
    partner.reset()
    rig.user.begin_epoch()
    if partner.pending:  # It had no turn before the design went down, and so joins the next epoch.
        rig.inbound.expect(packet)
    await rig.trained()
    await rig.shows("peer_resets", "counters", resets + 1)
    rig.send(inbound=rig.packets(1, [1]))
    await rig.drain(quiet=0)


@STRANGERS.add("I1-I6")
async def stranger(rig: Rig) -> None:
    await _power_up_with_tags(rig)
    hook(rig, "alter_tag_idle", lambda true: replace(true, echoes=0))
    await rig.until(lambda: rig.partner.link_up, "T9", "the partner to finish training")
    rig.send(rig.packets(1), rig.packets(1))
    with rig.trying("I5", "nothing to be trusted until the partner has echoed the design's tag"):
        await rig.never(lambda: not rig.inbound.outstanding, 700, "I5", "traffic")
    hook(rig, "alter_tag_idle", None)
    await rig.exchange(2)
    await _meet(rig, "another tag", tag_error=rig.rng.getrandbits(TAG_BITS) | 1)
    await rig.epoch_ends(1)
    await rig.exchange(2)

    # An end without tags takes the partner's place, and claims to be in the same epoch.
    resets = rig.read("peer_resets")
    hook(rig, "alter_message", lambda message: replace(message, identify=0))
    rig.partner.retrain()
    with rig.trying("I6", "a stranger to be noticed by a change of identify"):
        await rig.until(lambda: not rig.up, "T11", "link_up to fall")
        await rig.until(lambda: rig.message.epoch == Epoch.NEW, "I6", "epoch state NEW")
        await rig.shows("peer_resets", "counters", resets + 1)
    hook(rig, "alter_message", None)
    rig.partner.reset()
    rig.user.begin_epoch()
    await rig.trained()
    await rig.exchange(2)


async def _each_bit(rig: Rig, field: str, bits: range) -> None:
    await _power_up_with_tags(rig)
    await rig.trained()
    await rig.exchange(1)
    for bit in bits:
        await _meet(rig, f"bit {bit} of its {field}", slot=bit, **{f"{field}_error": 1 << bit})


@STRANGERS.add("I3 I6")
async def stranger_by_low_tag_bits(rig: Rig) -> None:
    await _each_bit(rig, "tag", range(SALT_BITS))


@STRANGERS.add("I6")
async def stranger_by_high_tag_bits(rig: Rig) -> None:
    """These leave every CRC right (I3), so only a tag idle shows them."""
    await _each_bit(rig, "tag", range(SALT_BITS, TAG_BITS))


@STRANGERS.add("I6")
async def stranger_by_echo_bits(rig: Rig) -> None:
    await _each_bit(rig, "echo", range(SALT_BITS))


@STRANGERS.add("I1", port("identity"))
async def identity_bits(rig: Rig) -> None:
    """Each training is the same to the cycle, as for twins, but for one bit of `identity`."""
    await _power_up_with_tags(rig)
    sent, plain = rig.cable.monitor.a, None
    for identity in (0, *(1 << bit for bit in range(TAG_BITS))):
        rig.link.port("identity").value = identity
        await rig.reset_both()
        sent.tag = None
        await rig.until(lambda: sent.tag is not None, "I2", "a tag idle")
        if sent.tag == plain:
            rig.fail("I1", f"another tag with identity {identity:#x} than with 0", "the same")
        plain = plain if identity else sent.tag


@STRANGERS.add("I2 I3")
async def tag_idles(rig: Rig) -> None:
    """What follows a run is a tag idle but for one bit, and so only a loss of framing."""
    await _power_up_with_tags(rig)
    await rig.trained()
    await rig.exchange(1)
    flaws: dict[str, tuple[dict[str, int], dict[str, int], int]] = {}
    for bit in range(32):
        flaws[f"bit {48 + bit} wrong"] = {"signature": SIGNATURE ^ 1 << bit}, {}, 0
    for bit in range(5):
        flaws[f"length {1 << bit}"] = {}, {"length": 1 << bit}, 0
    for bit in range(CRC_BITS):
        flaws[f"bit {bit} of its crc wrong"] = {}, {}, 1 << CRC_SHIFT + bit
    for what, (fields, header, error) in flaws.items():
        async with forging(rig) as wire:
            with rig.trying("I3", f"a loss of framing, and no more, at a tag idle with {what}"):
                # If it were taken for sound, its tag would bring the link down.
                true = wire.tag_idle()
                field = replace(true, tag=true.tag ^ 1 << TAG_BITS - 1, **fields).pack()
                closing = wire.closing(transaction=field, **header) ^ error
                await wire.play(*wire.marks(), closing)
                await rig.never(lambda: not rig.up, rig.answer, "I6", "restart")
    async with forging(rig) as wire:
        with rig.trying("I3", "a loss of framing at a plain idle that follows a run"):
            await wire.play(*wire.marks(), wire.header())
            await rig.wait(rig.answer)
    await rig.shows("crc_errors", "counters", len(flaws) + 1)

    async with forging(rig) as wire:
        true = wire.tag_idle()
        with rig.trying("I2", "bits 82:81 of a tag idle, and an unused echo, to be ignored"):
            for idle in (replace(true, reserved=3), replace(true, echoes=0, echo=true.echo ^ 1)):
                await wire.play(*wire.marks(), wire.closing(transaction=idle.pack()))
            await wire.play(*wire.packet())
            await wire.accepted()
    await rig.shows("crc_errors", "counters", len(flaws) + 1)
