"""Two generated links, and packets that imitate marks and training frames."""

from collections.abc import Sequence
from itertools import islice
from typing import Any

import cocotb

from nvbrick_model import Header, Message, Packet, TagIdle, Wiring
from nvbrick_model.flit import MARK
from nvbrick_model.lanes import stripe, unstripe
from nvbrick_model.scrambler import keystream
from nvbrick_model.tags import salt_of
from nvbrick_model.training import Epoch, Phase, frame_words

from ..cable import Cable
from ..driver import LinkDriver
from .common import connect, expect, expect_silence, new_rng, random_packets, send_all

# Long enough that many forged flits are on their way when the receiver loses framing.
WIRING = Wiring(delay=48)

# The frame that would do most harm if believed: it says that its sender has been reset.
RESET_FRAME = frame_words(Message(phase=Phase.SEEKING, epoch=Epoch.NEW), 8)


async def tags(cable: Cable) -> tuple[int, int]:
    """The epoch tags of "a" and "b", with which a forger can get every CRC right (I3)."""
    await cable.until(lambda: cable.a["s_axis_tready"], 1000, "the epoch")
    a, b = cable.monitor.a.tag, cable.monitor.b.tag
    assert a is not None and b is not None
    return a, b


async def patterns(cable: Cable) -> list[list[int]]:
    tag, _ = await tags(cable)
    mark = Header(MARK).seal(salt=salt_of(tag))
    unstriped_frame = [unstripe(word, 8) for word in RESET_FRAME]
    return [[mark], [stripe(mark, 8)], RESET_FRAME, unstriped_frame, [0]]


def packets_of(flits: Sequence[int]) -> list[Packet]:
    return [Packet.from_beats(flits[at : at + 18]) for at in range(0, len(flits), 18)]


def repeated(pattern: Sequence[int], packets: int) -> list[int]:
    return [pattern[place % len(pattern)] for place in range(18 * packets)]


async def survive(cable: Cable, b: LinkDriver, packets: Sequence[Packet], errors: int) -> None:
    await expect(cable, b, packets)
    await expect_silence(cable)
    assert (b["crc_errors"], b["recoveries"], b["peer_resets"]) == (errors, 0, 0)


@cocotb.test
async def patterns_before_scrambling_stay_payload(dut: Any) -> None:
    a, b = LinkDriver(dut, "a_"), LinkDriver(dut, "b_")
    cable = await connect(a, b, WIRING)
    for errors, pattern in enumerate(await patterns(cable), start=1):
        packets = packets_of(repeated(pattern, 12))
        send_all(a, packets)
        await cable.wait(60)
        cable.ab.flip(1 << 127)
        await survive(cable, b, packets, errors)


@cocotb.test
async def a_forged_run_cannot_pass_off_a_forged_packet(dut: Any) -> None:
    """Marks in headers and payload, then payload that is a sealed header, for every number."""
    a, b = LinkDriver(dut, "a_"), LinkDriver(dut, "b_")
    cable = await connect(a, b, WIRING)
    rng = new_rng()
    tag, far_tag = await tags(cable)
    mark = Header(MARK).seal(salt=salt_of(tag))
    tag_idle = Header(TagIdle(tag, salt_of(far_tag), echoes=1).pack()).seal()
    for errors in range(1, 4):
        # The first packet is hit, so its number is the one that the receiver goes on expecting.
        forged = Header(transaction=0xBAD, length=1, number=cable.monitor.a.packets % 128)
        flits = [*[mark] * (36 + 4 * errors), tag_idle, *[forged.seal(salt=salt_of(tag))] * 18][:54]
        packets = [Packet.random(rng, 18), *packets_of(flits)]
        send_all(a, packets)
        # 18 beats go in, and then the first packet's payload is on the lanes.
        await cable.wait(32)
        cable.ab.flip(1)
        await survive(cable, b, packets, errors)


class WireForger:
    """Makes the words on the lanes show a pattern, by knowing the keystream."""

    LEAD_PACKETS = 6

    def __init__(self, cable: Cable) -> None:
        self._cable = cable
        self.words: list[int] = []
        """The words sent since the start (T9). Word n was scrambled with keystream flit n."""
        self._wanted: tuple[int, list[int]] = 0, []
        self._first_word = stripe(next(keystream()), 8)
        cable.on_word = self._record

    def _record(self, word: int) -> None:
        if self.words or word == self._first_word:
            self.words.append(word)

    async def send(self, pattern: Sequence[int], count: int) -> list[Packet]:
        """Returns when the pattern is about to appear. Plain packets go ahead, to fix its place."""
        lead = random_packets(new_rng(), self.LEAD_PACKETS, [18])
        since = len(self.words)
        send_all(self._cable.a, lead)
        await self._cable.wait(50)
        keys = list(islice(keystream(), since + 1000))
        flits = [
            unstripe(word, 8) ^ key
            for word, key in zip(self.words[since:], keys[since:], strict=False)
        ]
        place = since + flits.index(lead[0].payload[0]) - 1 + 18 * len(lead)
        wanted = repeated(pattern, count)
        forged = packets_of([unstripe(word, 8) ^ keys[place + n] for n, word in enumerate(wanted)])
        send_all(self._cable.a, forged)
        await self._cable.until(lambda: len(self.words) >= place, 200, "the lead packets")
        self._wanted = place, wanted
        return lead + forged

    def shown(self) -> int:
        """How many words of the last pattern appeared, in their places."""
        place, wanted = self._wanted
        return sum(seen == word for seen, word in zip(self.words[place:], wanted, strict=False))


async def forging_pair(dut: Any) -> tuple[LinkDriver, Cable, WireForger]:
    a, b = LinkDriver(dut, "a_"), LinkDriver(dut, "b_")
    cable = Cable(a, b, WIRING)
    forger = WireForger(cable)
    a.start()
    b.start()
    await cable.wait(2)
    await cable.trained()
    await cable.wait(100)
    return b, cable, forger


@cocotb.test
async def patterns_on_the_lanes_stay_payload(dut: Any) -> None:
    b, cable, forger = await forging_pair(dut)
    for errors, pattern in enumerate(await patterns(cable), start=1):
        packets = await forger.send(pattern, 12)
        await cable.wait(40)
        cable.ab.flip(1 << 64)
        await survive(cable, b, packets, errors)
        assert forger.shown() >= 8 * 17


@cocotb.test
async def frames_on_the_lanes_do_not_fool_a_restarted_end(dut: Any) -> None:
    b, cable, forger = await forging_pair(dut)
    await forger.send(RESET_FRAME, 20)
    await b.pulse("abandon")
    await cable.wait(500)
    assert forger.shown() >= 15 * 17
    # If b had believed the forged frames, it would have started without waiting for a (E2).
    await cable.until(lambda: not cable.a.link_up, 2200, "going down")
    await cable.trained()
    assert cable.a["peer_resets"] == 1
