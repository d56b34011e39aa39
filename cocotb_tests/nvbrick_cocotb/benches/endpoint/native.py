"""An endpoint built with `--native`, against the golden peer."""

from dataclasses import replace
from typing import Any

import cocotb

from nvbrick_model.transaction import Kind, Memory, Operation, Request, Status, atomic_request

from .rig import PAGE, with_peer
from .traffic import random_requests, serve_the_peer


@cocotb.test
async def native_requests_come_back_with_their_tags(dut: Any) -> None:
    rig, peer = await with_peer(dut, out_of_order=True, request_buffer=64)
    rng, native, reference = rig.rng, rig.near.native, Memory()
    rig.near.hesitate(rng, manager=0.2)
    pages = [rig.page(), rig.page()]
    for page in pages:
        reference.write(page, peer.memory.read(page, PAGE))
    requests = [atomic_request(pages[0], Operation.AND, 0x0F0F_0F0F)]
    requests += [request for _ in range(30) for request in random_requests(rng, pages, 0)]
    expected = {}
    for request, tag in zip(requests, rng.sample(range(1 << 12), len(requests)), strict=True):
        # The endpoint fills these in, whatever it is given.
        native.send(replace(request, chained=rng.random() < 0.5, source=rng.getrandbits(9)), tag)
        _, data = reference.execute(request)
        if request.kind.is_answered:
            expected[tag] = request, request.bytes_in(data)
    while expected:
        response = await native.receive()
        request, covered = expected.pop(response.tag)
        assert (response.status, request.bytes_in(response.data)) == (Status.OKAY, covered), request
    assert [replace(e.message, tag=0) for e in peer.log if e.message] == requests
    for page in pages:
        assert peer.memory.read(page, PAGE) == reference.read(page, PAGE)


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
