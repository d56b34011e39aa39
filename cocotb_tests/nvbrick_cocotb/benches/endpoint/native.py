"""An endpoint built with `--native`, against the golden peer."""

from dataclasses import replace
from typing import Any

import cocotb

from nvbrick_model.transaction import Kind, Request, Status, from_flits, zeroed_request

from ...endpoint.native import native_flits
from .rig import with_peer
from .traffic import native_requests, serve_the_peer


@cocotb.test
async def native_requests_come_back_with_their_tags(dut: Any) -> None:
    rig, peer = await with_peer(dut, out_of_order=True, request_buffer=64)
    rig.near.hesitate(rig.rng, manager=0.2)
    requests = await native_requests(rig, 30)
    # The ports of a gang differ in `source`.
    arrived = [
        replace(entry.message, tag=0, source=0)
        for entry in peer.log
        if isinstance(entry.message, Request)
    ]
    assert arrived == [zeroed_request(request) for request in requests]


@cocotb.test
async def a_flush_reports_on_the_posted_writes_before_it(dut: Any) -> None:
    rig, peer = await with_peer(dut)
    native = rig.near.native

    async def flush(*addresses: int) -> Status:
        for address in addresses:
            native.send(Request(Kind.POSTED, address, data=(1,)))
        native.send(Request(Kind.FLUSH), 0xFFF)
        tag, status, data = await native.receive()
        assert (tag, data) == (0xFFF, ())
        return status

    peer.memory.add_error(0x100, 1, Status.DECERR)
    assert await flush() == Status.OKAY
    assert await flush(0, 0x100, 0x200) == Status.DECERR
    assert await flush(0x300) == Status.OKAY

    peer.requests_stalled, seen = True, len(peer.log)
    native.send(Request(Kind.POSTED, 0x400, data=(1,)))
    native.send(Request(Kind.READ), 7)
    await rig.cable.until(lambda: len(peer.log) == seen + 2, 1000, "both requests")
    peer.reset()
    peer.requests_stalled = False
    assert await native.receive() == (7, Status.SLVERR, ())
    assert await flush(0x500) == Status.SLVERR, "a posted write was lost"
    assert await flush(0x600) == Status.OKAY
    assert [peer.memory.read(at, 1)[0] for at in range(0, 0x700, 0x100)] == [1, 0, 1, 1, 0, 0, 1]


@cocotb.test
async def a_native_user_who_takes_no_responses_holds_up_no_completer(dut: Any) -> None:
    rig, peer = await with_peer(dut)
    native = rig.near.native
    native.sink.pause = True
    for tag in range(70):
        native.send(Request(Kind.READ, beats=8), tag)
    await rig.cable.wait(1000)
    await serve_the_peer(rig, peer, 1)
    native.sink.pause = False
    assert [(await native.receive()).tag for _ in range(70)] == list(range(70))


@cocotb.test
async def a_native_chain_keeps_to_one_destination(dut: Any) -> None:
    rig, peer = await with_peer(dut)
    native, first, second = rig.near.native, 1 << 41, 2 << 41
    for addresses, status in (([first], Status.OKAY), ([first, second + 16], Status.SLVERR)):
        for address in addresses:
            native.send(Request(Kind.POSTED, address, data=(1,)))
        native.send(Request(Kind.FLUSH))
        assert (await native.receive()).status == status
    assert [peer.memory.read(at, 1)[0] for at in (first, first + 16, second + 16)] == [1, 0, 0]


@cocotb.test
async def a_malformed_native_request_gets_slverr(dut: Any) -> None:
    rig, peer = await with_peer(dut)
    native = rig.near.native
    rig.near.hesitate(rig.rng, manager=0.3)
    peer.memory.write(0x800, b"\7")
    malformed = [
        Request(Kind.RESERVED),
        Request(Kind.READ, data=(1,)),
        Request(Kind.FLUSH, data=(1,)),
        Request(Kind.WRITE),
        Request(Kind.WRITE, beats=4, data=(1,) * 3),
        Request(Kind.WRITE, beats=16, data=(1,) * 17),
        Request(Kind.WRITE, data=(1,) * 40),
        Request(Kind.WRITE, enables=1),
        Request(Kind.READ, size=5),
        Request(Kind.WRITE, size=3, beats=2, data=(1, 1)),
        Request(Kind.READ, 0x10, beats=16),
        Request(Kind.WRITE, 0xFF, beats=2, data=(1, 1)),
        Request(Kind.READ, enables=1),
        Request(Kind.WRITE, beats=9, data=(1,) * 9, enables=1),
        Request(Kind.ATOMIC, size=2),
        Request(Kind.ATOMIC, size=4, data=(1,)),
        Request(Kind.ATOMIC, 4, size=3, data=(1,)),
        Request(Kind.ATOMIC, size=2, data=(1,), operation=11),
    ]
    packets = [native_flits(request, 1) for request in malformed]
    for kind in (Kind.CREDIT, Kind.RESPONSE):
        packets.append([native_flits(Request(Kind.READ), 1)[0] ^ Kind.READ ^ kind])
    for packet in packets:
        native.send_flits(packet)
        native.send(Request(Kind.READ, 0x800), 2)
        responses = sorted([await native.receive(), await native.receive()])
        assert [response[:2] for response in responses] == [(1, Status.SLVERR), (2, Status.OKAY)]
        assert responses[1].data == (7,), packet
    assert not peer.malformed and not any(peer.memory.read(0, 0x800))


@cocotb.test
async def a_malformed_posted_fails_its_chain(dut: Any) -> None:
    rig, peer = await with_peer(dut, latency=100)
    native = rig.near.native
    posted, short = Request(Kind.POSTED, data=(1,)), Request(Kind.POSTED, beats=2, data=(2,))
    chains = [
        [posted, short, Request(Kind.FLUSH)],
        [short, Request(Kind.FLUSH)],
        [replace(posted, address=16), Request(Kind.WRITE, 16)],
    ]
    for chain, landed in zip(chains, ([1, 0], [1, 0], [1, 1]), strict=True):
        for request in chain:
            native.send(request, 5)
        assert await native.receive() == (5, Status.SLVERR, ())
        assert list(peer.memory.read(0, 32)[::16]) == landed, "answered ahead of its writes"
        native.send(Request(Kind.FLUSH), 6)
        assert await native.receive() == (6, Status.OKAY, ())


@cocotb.test
async def a_native_source_may_pause_inside_a_request(dut: Any) -> None:
    rig, peer = await with_peer(dut)
    native, data = rig.near.native, tuple(rig.beats(16))
    native.send(Request(Kind.WRITE, beats=16, data=data))
    await rig.cable.wait(8)
    native.source.pause = True
    await serve_the_peer(rig, peer, 1)
    assert not native.source.idle()
    native.source.pause = False
    assert (await native.receive()).status == Status.OKAY
    assert peer.memory.read(0, 256) == from_flits(data)
