"""One generated link, whose cable is moved or whose partner is not what it seems (I1 to I6)."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import cocotb

from nvbrick_model import Partner, TagIdle
from nvbrick_model.tags import salt_of

from ..cable import Cable
from ..driver import LinkDriver
from .common import connect, exchange, expect, expect_silence, new_rng, random_packets, send_all


async def trade(cable: Cable) -> None:
    rng = new_rng()
    await exchange(cable, random_packets(rng, 3), random_packets(rng, 1))


async def running(dut: Any, partner: Partner) -> tuple[LinkDriver, Cable]:
    link = LinkDriver(dut)
    cable = await connect(link, partner)
    await trade(cable)
    return link, cable


async def misled(
    dut: Any, alter: Callable[[TagIdle], TagIdle]
) -> tuple[LinkDriver, Partner, Cable]:
    """Trains with a partner whose tag idles are altered from the first."""
    link, partner = LinkDriver(dut), Partner()
    partner.alter_tag_idle = alter  # type: ignore[method-assign, assignment]
    cable = Cable(link, partner)
    cable.excused = {"b"}
    link.start()
    await cable.until(lambda: partner.link_up, 2000, "training")
    return link, partner, cable


def running_elsewhere(*, identify: bool) -> Partner:
    """An end in the middle of an epoch with another, whose cable has just been pulled."""
    end, word = Partner(identify=identify, identity=1), 0
    send_all(end, random_packets(new_rng(), 1))
    while end.pending:
        word = end.step(word)
    end.received.clear()
    end.retrain()
    return end


async def move(cable: Cable, link: LinkDriver, far_end: LinkDriver | Partner) -> None:
    """The link must count one peer reset. `phy_restart` saves waiting for T11."""
    before = link["peer_resets"]
    cable.excused = {"b"}
    cable.b = far_end
    await link.pulse("phy_restart", 2)
    await cable.until(lambda: link["epoch_ended"], 2000, "noticing the stranger")
    await cable.wait(100)
    assert not link.link_up
    if isinstance(far_end, Partner):
        far_end.retrain()
    await cable.trained()
    assert link["peer_resets"] == before + 1


@cocotb.test
async def a_tag_lasts_exactly_one_epoch(dut: Any) -> None:
    partner = Partner()
    link, cable = await running(dut, partner)
    tags = [partner.partner_tag]
    for port in ("phy_restart", "abandon"):
        await link.pulse(port, 2)
        partner.retrain()
        await cable.wait(100)
        await cable.trained()
        await trade(cable)
        tags.append(partner.partner_tag)
    first, kept, fresh = (tag for tag in tags if tag is not None)
    assert kept == first and salt_of(fresh) != salt_of(first)
    assert (partner.strangers, link["peer_resets"], link["crc_errors"]) == (0, 0, 0)


@cocotb.test
async def nothing_is_trusted_until_the_tag_is_echoed(dut: Any) -> None:
    link, partner, cable = await misled(dut, lambda true: replace(true, echoes=0))
    packets = random_packets(new_rng(), 3)
    send_all(partner, packets)
    await expect_silence(cable, 400)
    assert cable.monitor.b.packets and not link["s_axis_tready"]
    del partner.alter_tag_idle
    await expect(cable, link, packets)
    assert not any(link.counters().values())


@cocotb.test
async def a_wrong_echo_before_the_epoch_is_no_peer_reset(dut: Any) -> None:
    link, partner, cable = await misled(dut, lambda true: replace(true, echo=true.echo ^ 1))
    await cable.until(lambda: cable.monitor.a.restarts, 300, "noticing the wrong echo")
    del partner.alter_tag_idle
    partner.retrain()
    await cable.trained()
    await trade(cable)
    assert link["peer_resets"] == 0


@cocotb.test
async def a_stranger_in_step_is_not_believed(dut: Any) -> None:
    partner = Partner()
    link, cable = await running(dut, partner)
    cable.excused = {"b"}
    partner.alter_salt = lambda salt: salt ^ 1  # type: ignore[method-assign]
    partner.alter_tag_idle = lambda true: replace(true, tag=true.tag ^ 1)  # type: ignore[method-assign, assignment]
    send_all(partner, random_packets(new_rng(), 10, [1, 2]))
    await cable.until(lambda: link["epoch_ended"], 200, "noticing the stranger")
    await expect_silence(cable, 100)
    assert (link["peer_resets"], link.link_up) == (1, False)


@cocotb.test
async def a_cable_moved_to_another_end_begins_an_epoch(dut: Any) -> None:
    """The cable goes to an end with tags, to one without, and back."""
    link, cable = await running(dut, Partner())
    for identify in (True, False, True):
        await move(cable, link, far_end := running_elsewhere(identify=identify))
        await trade(cable)
        assert link.began_epoch and (far_end.peer_resets, far_end.tagged) == (1, identify)


@cocotb.test
async def a_loopback_plug_begins_an_epoch(dut: Any) -> None:
    link, cable = await running(dut, Partner())
    await move(cable, link, link)
    packets = random_packets(new_rng(), 1)
    send_all(link, packets)
    await expect(cable, link, packets)
    assert link.began_epoch
