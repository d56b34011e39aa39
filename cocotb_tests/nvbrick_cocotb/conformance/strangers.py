"""The case in which the partner turns into another end, as when a cable is moved."""

from dataclasses import replace

from nvbrick_model import Partner, TagIdle
from nvbrick_model.tags import SALT_BITS, TAG_BITS, salt_of

from .case import Cases
from .rig import Rig

STRANGERS = Cases()


def _forge(partner: Partner, tag_error: int = 0, echo_error: int = 0) -> None:
    """From its next flit on, the partner sends what an end in step with it would."""

    def alter(true: TagIdle) -> TagIdle:
        return replace(true, tag=true.tag ^ tag_error, echo=true.echo ^ echo_error)

    salt_error = salt_of(tag_error)
    partner.alter_tag_idle = alter  # type: ignore[method-assign, assignment]
    partner.alter_salt = lambda salt: salt ^ salt_error  # type: ignore[method-assign]


async def _meet(rig: Rig, count: int, *, damaged: bool) -> None:
    """The design must deliver nothing of the forged partner's, and then begin a new epoch."""
    partner = rig.partner
    if damaged:
        rig.cable.ba.flip(1)
    # Not on the scoreboard, so that it fails the case if it is delivered.
    partner.send(rig.packets(1)[0])
    await rig.until(lambda: not rig.up, "I6", "link_up to fall for a stranger")
    del partner.alter_tag_idle, partner.alter_salt
    # Without this, the partner would first wait for its time-out (T11).
    partner.retrain()
    rig.begin_epoch()
    await rig.until(lambda: partner.peer_resets == count, "I6", "epoch state NEW for a stranger")
    await rig.trained()
    await rig.epoch_ends(count)
    await rig.shows("peer_resets", "counters", count)
    await rig.exchange(2)


@STRANGERS.add("I1-I6")
async def stranger(rig: Rig) -> None:
    await rig.power_up()
    partner, rng = rig.partner, rig.rng
    partner.alter_tag_idle = lambda true: replace(true, echoes=0)  # type: ignore[method-assign, assignment]
    await rig.until(lambda: partner.link_up, "T9", "the partner to finish training")
    rig.send(inbound=rig.packets(1))
    if not partner.tagged:  # The design does not set `identify`, so it owes nothing more.
        await rig.drain()
        return
    what = "traffic before the partner has echoed the design's tag"
    await rig.never(lambda: rig.m_axis.valid or rig.s_axis.ready, 300, "I5", what)
    del partner.alter_tag_idle
    await rig.exchange(2)

    # These two forgeries leave every CRC right (I3), so only a tag idle shows them. An error on
    # the cable brings one on.
    _forge(partner, tag_error=1 << rng.randrange(SALT_BITS, TAG_BITS))
    await _meet(rig, 1, damaged=True)
    _forge(partner, echo_error=1 << rng.randrange(SALT_BITS))
    await _meet(rig, 2, damaged=True)
    _forge(partner, tag_error=1 << rng.randrange(SALT_BITS))
    await _meet(rig, 3, damaged=False)
