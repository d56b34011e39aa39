"""The golden peer's requests, served from `m_axi`."""

from dataclasses import replace
from typing import Any, cast

import cocotb
from cocotb.triggers import FallingEdge

from nvbrick_model import Packet
from nvbrick_model.bits import ones
from nvbrick_model.transaction import Kind, Operation, Request, Status, atomic_result, read_requests
from nvbrick_model.vectors.transactions import transaction_cases

from .rig import HOME_BYTES, PAGE, with_peer
from .traffic import both_ways, outbound, serve_the_peer


@cocotb.test
async def interleaved_chains_take_effect_in_order(dut: Any) -> None:
    rig, peer = await with_peer(dut, request_buffer=64, response_buffer=64)
    rig.near.hesitate(rig.rng, ram=0.3)
    assert await serve_the_peer(rig, peer, 25, errors=True) == set(Status)
    assert not any(rig.near.counters().values())


@cocotb.test
async def all_256_tags_are_served_and_the_credits_return(dut: Any) -> None:
    rig, peer = await with_peer(dut, response_buffer=64)
    ram, data = rig.near.ram, rig.rng.randbytes(16 * 300)
    await rig.cable.wait(1200)
    whole, most = peer.credits, min(256, peer.credits.request)
    ram.write(rig.home, data)
    ram.r.pause = True
    tickets = [peer.read(rig.home + 16 * n, 16) for n in range(300)]
    await rig.cable.until(lambda: peer.outstanding >= most, 2000, "using every tag")
    ram.r.pause = False
    await rig.finish(tickets)
    assert b"".join(ticket.data or b"" for ticket in tickets) == data
    await rig.cable.until(lambda: peer.credits == whole, 500, "the return of the credits")


@cocotb.test
async def responses_pass_requests_that_have_no_credits(dut: Any) -> None:
    rig, peer = await with_peer(dut, request_buffer=64)
    peer.requests_stalled = True
    bursts = cocotb.start_soon(outbound(rig, 30))
    await rig.cable.until(lambda: rig.sent.credits_spent.request > 32, 2000, "spending credits")
    await serve_the_peer(rig, peer, 3)
    assert not bursts.done()
    peer.requests_stalled = False
    await bursts


@cocotb.test
async def the_target_is_asked_for_the_covered_bytes_only(dut: Any) -> None:
    rig, peer = await with_peer(dut)
    starts = rig.rng.sample(rig.window[HOME_BYTES:-72:2], 40)
    spans = [(start | n & 1, rig.rng.randint(1, 70)) for n, start in enumerate(starts)]
    requests = [request for span in spans for request in read_requests(*span)]
    await rig.finish([peer.submit(request) for request in requests])
    read = [address for burst in rig.near.ram.reads for span in burst.spans() for address in span]
    assert read == [address for request in requests for address in request.enabled]

    # Enables and data outside the covered bytes mean nothing.
    ones = (1 << 128) - 1
    await rig.finish(
        [peer.submit(Request(Kind.WRITE, rig.home + 0x45, 2, 1, (ones,), ones ^ 1 << 6))]
    )
    assert rig.near.ram.read(rig.home + 0x40, 16) == bytes(5) + b"\xff\0\xff" + bytes(8)


@cocotb.test
async def a_target_may_wait_for_both_awvalid_and_wvalid(dut: Any) -> None:
    rig, peer = await with_peer(dut)
    near, ram = rig.near, rig.near.ram

    async def be_fussy() -> None:
        begun = ended = 0
        while True:
            await FallingEdge(near.clk)
            aw, w = ram.aw.valid.value == 1, ram.w.valid.value == 1
            begun += aw and ram.aw.ready.value == 1
            ended += w and ram.w.ready.value == ram.w.bus.wlast.value == 1
            ram.aw.pause = not (aw and w and begun <= ended)
            ram.w.pause = not (begun > ended or (aw and w))

    cocotb.start_soon(be_fussy())
    await both_ways(rig, peer, 5)


@cocotb.test
async def void_and_broken_requests_touch_nothing(dut: Any) -> None:
    rig, peer = await with_peer(dut)
    data = tuple(rig.beats(1))
    requests = [
        (Request(Kind.READ, beats=16, status=Status.DECERR), Status.DECERR),
        (Request(Kind.ATOMIC, size=2, data=data, status=Status.SLVERR), Status.SLVERR),
        (Request(Kind.WRITE, data=data, enables=1, status=Status.DECERR), Status.DECERR),
        (Request(Kind.POSTED, data=data, status=Status.DECERR, source=3), Status.OKAY),
        (Request(Kind.FLUSH, chained=True, source=3), Status.DECERR),
        (Request(Kind.FLUSH, source=3), Status.OKAY),
        (Request(Kind.FLUSH, chained=True, source=3), Status.SLVERR),
        (Request(Kind.POSTED, data=data, chained=True), Status.OKAY),
        (Request(Kind.POSTED, data=data, chained=True), Status.OKAY),
        (Request(Kind.WRITE, data=data, chained=True), Status.SLVERR),
    ]
    tickets = [peer.submit(replace(request, address=rig.home)) for request, _ in requests]
    await rig.finish(tickets)
    assert [ticket.status for ticket in tickets] == [status for _, status in requests]
    assert not rig.near.ram.reads and not rig.near.ram.writes


@cocotb.test
async def an_atomic_writes_only_when_it_should(dut: Any) -> None:
    rig, peer = await with_peer(dut)
    ram, home = rig.near.ram, rig.home
    ram.add_error(home + 0x100, 4, Status.DECERR)
    ram.add_error(home + 0x200, 4, Status.SLVERR, readable=True)
    tickets = [
        peer.atomic(home + 0x100, Operation.ADD, 1),
        peer.atomic(home + 0x200, Operation.ADD, 1),
        peer.atomic(home + 0x300, Operation.COMPARE_SWAP, 1, 7),
        peer.atomic(home + 0x404, Operation.COMPARE_SWAP, 0, 7),
    ]
    await rig.finish(tickets)
    assert [t.status for t in tickets] == [Status.DECERR, Status.SLVERR, Status.OKAY, Status.OKAY]
    assert [burst.spans() for burst in ram.writes] == [
        [range(home + 0x200, home + 0x204)],
        [range(home + 0x404, home + 0x408)],
    ]
    assert ram.read_dword(home + 0x404) == 7


@cocotb.test
async def each_bit_decides_an_atomic(dut: Any) -> None:
    """It alone tells the larger value, fails a comparison, or starts a carry."""
    rig, peer = await with_peer(dut)
    rng, ram = rig.rng, rig.near.ram
    extremes = (Operation.SMAX, Operation.SMIN, Operation.UMAX, Operation.UMIN)
    for size in (2, 3):
        bits, cases = 8 << size, []
        for bit in range(bits):
            same = rng.getrandbits(bits)
            above = same >> bit + 1 << bit + 1
            # Below the bit, the two are the other way round.
            small, large = above | ones(bit), above | 1 << bit
            cases += [(rng.choice(extremes), small, large), (rng.choice(extremes), large, small)]
            cases += [(Operation.COMPARE_SWAP, same, same ^ 1 << bit)]
            cases += [(Operation.ADD, ones(bits), 1 << bit)]
        places = range(rig.home, rig.home + (len(cases) << size), 1 << size)
        tickets = []
        for place, (operation, m, v) in zip(places, cases, strict=True):
            ram.write(place, m.to_bytes(1 << size, "little"))
            tickets.append(peer.atomic(place, operation, v, m ^ 1, size=size))
        await rig.finish(tickets)
        for place, (operation, m, v), ticket in zip(places, cases, tickets, strict=True):
            stored = int.from_bytes(ram.read(place, 1 << size), "little")
            expected = atomic_result(operation, size, m, v, m ^ 1)
            assert (ticket.data, stored) == (m, expected), f"{operation.name} of {m:#x} and {v:#x}"


@cocotb.test
async def a_slow_channel_of_the_target_is_not_overtaken(dut: Any) -> None:
    rig, peer = await with_peer(dut)
    ram = rig.near.ram
    # A design may remember pages by a hash, of whose values these neighbours have each.
    for page in rig.window[::PAGE][:16]:
        for value, channel in enumerate((ram.aw, ram.ar, ram.w), 1):
            channel.pause = True
            before = peer.read(page, 1)
            peer.write(page, bytes([value]))
            after = peer.read(page, 1)
            await rig.cable.wait(400 if page == rig.home else 100)
            channel.pause = False
            await rig.finish([before, after])
            assert (before.data, after.data) == (bytes([value - 1]), bytes([value])), hex(page)


@cocotb.test
async def a_long_stream_of_responses_has_its_spare_idles(dut: Any) -> None:
    rig, peer = await with_peer(dut, skip=True, response_buffer=1024, window=1024)
    await rig.finish([peer.read(rig.home, PAGE) for _ in range(20)])


@cocotb.test
async def the_vectors_are_answered_as_listed(dut: Any) -> None:
    rig, peer = await with_peer(dut)
    rig.cable.excused = {"b"}
    for case in transaction_cases():
        request, response = (cast(Any, case[key]) for key in ("request", "response"))
        dropped = rig.near["malformed_packets"]
        ticket = peer.send_raw(Packet.from_beats(int(beat, 16) for beat in request["beats"]))
        await rig.finish([ticket])
        if response:
            data = tuple(int(beat, 16) for beat in response["beats"][1:])
            assert (ticket.status, ticket.data or ()) == (response["fields"]["status"], data), case
        else:
            await rig.cable.wait(100)
        assert rig.near["malformed_packets"] - dropped == case["malformed"], case
