"""One generated link against the golden partner."""

from dataclasses import replace
from functools import partial
from typing import Any

import cocotb

from nvbrick_model import Header, Message, Packet, Partner, TagIdle
from nvbrick_model.crc import crc25
from nvbrick_model.lanes import stripe, unstripe
from nvbrick_model.scrambler import keystream
from nvbrick_model.training import frame_words

from ..cable import Cable
from ..driver import LinkDriver
from .common import (
    bad_wiring,
    connect,
    exchange,
    exchange_until_hit_everywhere,
    expect,
    new_rng,
    random_packets,
    send_all,
)


@cocotb.test
async def packets_cross_both_ways(dut: Any) -> None:
    rng = new_rng()
    link = LinkDriver(dut)
    partner, wiring = Partner(link.lanes), bad_wiring(rng, lanes=link.lanes)
    cable = await connect(link, partner, wiring)
    # Enough to wrap the packet numbers.
    await exchange(cable, random_packets(rng, 140, [1, 2, 18]), random_packets(rng, 140))
    assert (link["lane_reversed"], link["lane_polarity"]) == (wiring.reverse, wiring.invert)
    assert (partner.lane_reversed, partner.lane_polarity) == (wiring.reverse, wiring.invert)
    assert not any(link.counters().values()) and not partner.crc_errors


async def match_the_lanes(dut: Any, partner: Partner) -> list[int]:
    """Checks every word without the monitor, and gives the field that closes each run."""
    link = LinkDriver(dut)
    cable = Cable(link, partner)
    words: list[int] = []
    cable.on_word = words.append
    link.start()
    await cable.wait(2)
    await cable.trained()
    packets = random_packets(new_rng(), 30)
    await exchange(cable, packets, [])

    first_frame = next(place for place, word in enumerate(words) if word)
    assert words[first_frame:][:64] == 2 * frame_words(Message(window=384 // 16, identify=1), 8)

    start = words.index(stripe(next(keystream()), 8))
    flits = [unstripe(word, 8) ^ key for word, key in zip(words[start:], keystream(), strict=False)]
    place = next(place for place, flit in enumerate(flits) if flit)
    assert place >= 32
    seen: list[Packet] = []
    payload: list[int] = []
    closers: list[int] = []
    after_mark = False
    while place < len(flits) - 18:
        header = Header.unpack(flits[place])
        codeword = sum(flit << 128 * n for n, flit in enumerate([*payload, flits[place]]))
        covered = 128 * len(payload) + 103
        salt = (partner.partner_tag or 0) & 0xFFFF
        if after_mark and not header.is_mark:
            closers.append(header.transaction)
            salt = 0
        after_mark = header.is_mark
        assert header.crc == crc25(codeword & (1 << covered) - 1, covered) ^ salt
        payload = flits[place + 1 : place + header.length]
        if header.length:
            seen.append(Packet(header.transaction, tuple(payload)))
        place += 1 + len(payload)
    assert seen == packets
    return closers


@cocotb.test
async def the_lanes_match_the_model_bit_for_bit(dut: Any) -> None:
    partner = Partner()
    closers = await match_the_lanes(dut, partner)
    assert partner.tag is not None and partner.partner_tag is not None
    assert closers[-1] == TagIdle(partner.partner_tag, partner.tag & 0xFFFF, echoes=1).pack()


@cocotb.test
async def a_partner_that_does_not_identify_gets_no_tags(dut: Any) -> None:
    assert await match_the_lanes(dut, Partner(identify=False)) == [0]


@cocotb.test
async def errors_everywhere_lose_nothing_with_the_partner(dut: Any) -> None:
    rng = new_rng()
    link = LinkDriver(dut)
    cable = await connect(link, Partner(link.lanes), bad_wiring(rng, lanes=link.lanes), ber=3e-4)
    await exchange_until_hit_everywhere(cable, rng)


@cocotb.test
async def the_smallest_window_is_kept(dut: Any) -> None:
    rng = new_rng()
    link, partner = LinkDriver(dut), Partner(window=32)
    cable = await connect(link, partner)
    partner.stalled = True
    packets = random_packets(rng, 30)
    send_all(link, packets)
    await cable.wait(400)
    assert 0 < cable.monitor.a.packet_flits <= 32
    partner.stalled = False
    await expect(cable, partner, packets)


@cocotb.test
async def a_request_for_spare_idles_is_kept(dut: Any) -> None:
    link = LinkDriver(dut)
    cable = await connect(link, Partner(skip=True))
    packets = random_packets(new_rng(), 135, [18])
    traffic = cocotb.start_soon(exchange(cable, packets, []))
    await cable.wait(100)
    idles = cable.monitor.a.idles
    await cable.wait(2100)
    assert cable.monitor.a.idles - idles in (1, 2)
    await traffic


@cocotb.test
async def a_reserved_length_is_a_loss_of_framing(dut: Any) -> None:
    rng = new_rng()
    link, partner = LinkDriver(dut), Partner()
    cable = await connect(link, partner)
    cable.excused = {"b"}
    lengths = [19, 24, 31]

    def spoil(header: Header) -> Header:
        spoilt = lengths and header.length and rng.random() < 0.2
        return replace(header, length=lengths.pop()) if spoilt else header

    partner.alter_header = spoil  # type: ignore[method-assign]
    await exchange(cable, [], random_packets(rng, 90, [1, 2, 3]))
    assert not lengths and link["crc_errors"] >= 1


@cocotb.test
async def a_reset_of_either_end_begins_an_epoch(dut: Any) -> None:
    rng = new_rng()
    link, partner = LinkDriver(dut), Partner()
    cable = await connect(link, partner)
    await exchange(cable, random_packets(rng, 5), random_packets(rng, 5))

    partner.reset()
    await cable.until(lambda: link["epoch_ended"], 5000, "noticing the reset")
    await exchange(cable, random_packets(rng, 5), random_packets(rng, 1))
    assert link.began_epoch and link["peer_resets"] == 1

    await link.pulse("rst")
    await cable.until(lambda: partner.peer_resets, 5000, "noticing the reset")
    await exchange(cable, random_packets(rng, 5), random_packets(rng, 1))
    assert link.began_epoch and not any(link.counters().values())


@cocotb.test
async def a_mismatch_is_reported_and_never_trains(dut: Any) -> None:
    link, partner = LinkDriver(dut), Partner()
    cable = Cable(link, partner)
    cable.excused = {"b"}
    link.start()
    flags = "version_mismatch", "lanes_mismatch"
    for wrong, reported in (({"version": 2}, (1, 0)), ({"lanes": 4}, (0, 1))):
        partner.alter_message = partial(replace, **wrong)  # type: ignore[method-assign]
        if "lanes" in wrong:
            # Such an end drives only four lanes.
            cable.ba.cut("zeros", lanes=0xF0)
        await cable.wait(1500)
        assert tuple(link[flag] for flag in flags) == reported
        assert not link.link_up

    cable.ba.cut("zeros")
    await cable.wait(400)
    assert not any(link[flag] for flag in flags), "a dead cable is no mismatch"
    del partner.alter_message
    cable.ba.restore()
    await cable.trained()
