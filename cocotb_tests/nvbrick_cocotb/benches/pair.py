"""Two generated links, with the golden monitor on the cable."""

from typing import Any

import cocotb
from cocotb.triggers import RisingEdge

from nvbrick_model import Packet, Wiring

from ..cable import Cable
from ..driver import LinkDriver
from .common import (
    bad_wiring,
    connect,
    exchange,
    exchange_until_hit_everywhere,
    expect,
    expect_silence,
    new_rng,
    random_packets,
    send_all,
)


async def pair(
    dut: Any, wiring: Wiring | None = None, ber: float = 0
) -> tuple[LinkDriver, LinkDriver, Cable]:
    a, b = LinkDriver(dut, "a_"), LinkDriver(dut, "b_")
    return a, b, await connect(a, b, wiring, ber)


@cocotb.test
async def wiring_is_found_and_nothing_is_counted(dut: Any) -> None:
    rng = new_rng()
    wiring = bad_wiring(rng)
    a, b, cable = await pair(dut, wiring)
    every_size = [Packet.random(rng, flits) for flits in range(1, 19)]
    await exchange(cable, every_size, every_size[::-1])
    for end in (a, b):
        assert (end["lane_reversed"], end["lane_polarity"]) == (1, wiring.invert)
        assert not any(end.counters().values()), end.counters()


@cocotb.test
async def identity_tells_apart_two_ends_that_are_alike(dut: Any) -> None:
    identity = 1 << new_rng().randrange(32)
    cable = await connect(LinkDriver(dut, "a_"), LinkDriver(dut, "b_", identity=identity))
    await cable.wait(100)
    assert cable.monitor.a.tag != cable.monitor.b.tag


@cocotb.test
async def packets_offered_before_training_wait(dut: Any) -> None:
    a, b = LinkDriver(dut, "a_"), LinkDriver(dut, "b_")
    training = cocotb.start_soon(connect(a, b))
    await RisingEdge(a.clk)
    await RisingEdge(a.clk)
    packets = random_packets(new_rng(), 10)
    send_all(a, packets)
    cable = await training
    await expect(cable, b, packets[:1])
    assert b.began_epoch
    await expect(cable, b, packets[1:2])
    assert not b.began_epoch
    await expect(cable, b, packets[2:])


@cocotb.test
async def every_cycle_carries_a_flit(dut: Any) -> None:
    rng = new_rng()
    a, b, cable = await pair(dut, bad_wiring(rng, delay=32))
    sent = cable.monitor.a, cable.monitor.b
    for flits, efficiency in ((17, "94.12%"), (5, "80.00%"), (1, "0.00%")):
        # Random data now and then resembles a mark, which costs an idle (F5).
        packets = [Packet(n, (n,) * (flits - 1)) for n in range(700 // flits)]
        traffic = cocotb.start_soon(exchange(cable, packets, packets))
        await cable.wait(200)
        before = [(end.packet_flits, end.payload_flits) for end in sent]
        await cable.wait(340)
        for end, (packet_flits, payload_flits) in zip(sent, before, strict=True):
            assert end.packet_flits - packet_flits == 340
            assert f"{(end.payload_flits - payload_flits) / 340:.2%}" == efficiency
        await traffic
    assert a["replays"] == b["replays"] == 0


@cocotb.test
async def errors_everywhere_lose_nothing(dut: Any) -> None:
    rng = new_rng()
    a, b, cable = await pair(dut, bad_wiring(rng), ber=3e-4)
    await exchange_until_hit_everywhere(cable, rng)
    assert min(end[name] for end in (a, b) for name in ("crc_errors", "replays")) > 0
    assert a["peer_resets"] == b["peer_resets"] == 0


@cocotb.test
async def a_burst_on_any_lane_is_caught(dut: Any) -> None:
    rng = new_rng()
    _, b, cable = await pair(dut)
    for lane in range(8):
        packets = random_packets(rng, 6, [18])
        send_all(cable.a, packets)
        await cable.wait(40 + rng.randrange(18))
        cable.ab.burst(lane, 25)
        await expect(cable, b, packets)
        assert b["crc_errors"] == lane + 1


@cocotb.test
async def pauses_and_stalls_are_no_error(dut: Any) -> None:
    rng = new_rng()
    a, b, cable = await pair(dut)
    a.hesitate(rng, pause=0.6, stall=0.2)
    b.hesitate(rng, pause=0.2, stall=0.6)
    await exchange(cable, random_packets(rng, 40), random_packets(rng, 40))
    assert not any([*a.counters().values(), *b.counters().values()])


@cocotb.test
async def a_stalled_reader_holds_up_only_its_direction(dut: Any) -> None:
    rng = new_rng()
    a, b, cable = await pair(dut)
    b.sink.pause = True
    held_up = random_packets(rng, 70, [18])
    send_all(a, held_up)
    await cable.wait(1100)
    assert not a["s_axis_tready"]
    flowing = random_packets(rng, 20)
    send_all(b, flowing)
    await expect(cable, a, flowing)
    b.sink.pause = False
    await expect(cable, b, held_up)
    assert not any([*a.counters().values(), *b.counters().values()])


@cocotb.test
async def oversize_packets_are_dropped_whole(dut: Any) -> None:
    rng = new_rng()
    a, b, cable = await pair(dut)
    lengths = (19, 20, 33, 600)
    kept = random_packets(rng, len(lengths), [1, 18])
    for length, packet in zip(lengths, kept, strict=True):
        a.send_beats([rng.getrandbits(128) for _ in range(length)])
        # The upper bits of a first beat are ignored.
        a.send_beats([packet.transaction | rng.getrandbits(45) << 83, *packet.payload])
    await expect(cable, b, kept)
    await expect_silence(cable)
    assert a["oversize_packets"] == len(lengths)


@cocotb.test
async def an_outage_loses_nothing(dut: Any) -> None:
    rng = new_rng()
    a, b, cable = await pair(dut, bad_wiring(rng))
    traffic = cocotb.start_soon(exchange(cable, random_packets(rng, 60), random_packets(rng, 60)))
    await cable.wait(150)
    cable.ab.cut("noise")
    cable.ba.cut("zeros")
    await cable.until(lambda: not a.link_up and not b.link_up, 2200, "going down")
    cable.ab.restore()
    cable.ba.restore()
    await traffic
    for end in (a, b):
        assert (end["recoveries"], end["peer_resets"]) == (1, 0)


@cocotb.test
async def an_abandoned_packet_never_lands(dut: Any) -> None:
    rng = new_rng()
    a, b, cable = await pair(dut)
    await exchange(cable, random_packets(rng, 3), random_packets(rng, 3))
    cable.ab.cut("zeros")
    send_all(a, random_packets(rng, 5))
    await a.source.wait()
    await a.pulse("abandon")
    await cable.until(lambda: a["epoch_ended"], 10, "epoch_ended")
    cable.ab.restore()
    await cable.until(lambda: b["epoch_ended"], 5000, "noticing")
    await exchange(cable, random_packets(rng, 1), random_packets(rng, 1))
    assert a.began_epoch and b.began_epoch
    assert (a["peer_resets"], b["peer_resets"]) == (0, 1)
