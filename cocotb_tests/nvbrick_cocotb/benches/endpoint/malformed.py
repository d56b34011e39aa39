"""Each case of P6, sent by the golden peer."""

from typing import Any

import cocotb

from nvbrick_model import Packet
from nvbrick_model.bits import ones
from nvbrick_model.transaction import Fields, Kind, Request, Status
from nvbrick_model.transaction.codec import EXTENSION_MASK

from ...endpoint import Burst
from .rig import with_peer
from .traffic import both_ways, check_read


def packet(kind: Kind, flits: int = 0, size: int = 4, **fields: int) -> Packet:
    """The fields are as on the wire, so `beats` is less one."""
    size = size if kind.is_request else 0
    return Packet(Fields(kind, size=size, **fields).pack(), (1,) * flits)


def place(address: int) -> dict[str, int]:
    """The fields of an address, whose bits 40:28 must be those of the request before."""
    return {"destination": address >> 41, "address": address & ones(28)}


MALFORMED = {
    "kind 7": packet(Kind.RESERVED),
    "kind 7 with payload": packet(Kind.RESERVED, 17),
    "a READ with data": packet(Kind.READ, 1),
    "a FLUSH with data": packet(Kind.FLUSH, 1),
    "a WRITE with no data": packet(Kind.WRITE),
    "a short WRITE": packet(Kind.WRITE, 3, beats=3),
    "a long POSTED": packet(Kind.POSTED, 17, beats=15),
    "an ATOMIC with no data": packet(Kind.ATOMIC, size=2),
    "an ATOMIC with two flits": packet(Kind.ATOMIC, 2, size=2),
    "a missing AE flit": packet(Kind.READ, ae=1),
    "a missing BE flit": packet(Kind.WRITE, 1, be=1),
    **{f"size {size}": packet(Kind.READ, size=size) for size in (5, 6, 7)},
    "two narrow beats": packet(Kind.WRITE, 2, size=3, beats=1),
    "an ATOMIC of two beats": packet(Kind.ATOMIC, 1, size=3, beats=1),
    "a READ across 256 bytes": packet(Kind.READ, beats=15, address=0x10),
    "a WRITE across 256 bytes": packet(Kind.WRITE, 2, beats=1, address=0xFF),
    "a FLUSH across 256 bytes": packet(Kind.FLUSH, beats=1, address=0xF0),
    "a READ with BE": packet(Kind.READ, 1, be=1),
    "a FLUSH with BE": packet(Kind.FLUSH, 1, be=1),
    "an ATOMIC with BE": packet(Kind.ATOMIC, 2, size=2, be=1),
    "nine beats with BE": packet(Kind.WRITE, 10, be=1, beats=8),
    **{f"an ATOMIC of size {size}": packet(Kind.ATOMIC, 1, size=size) for size in (0, 1, 4)},
    "an odd ATOMIC": packet(Kind.ATOMIC, 1, size=2, address=1),
    "an unaligned ATOMIC of 4": packet(Kind.ATOMIC, 1, size=2, address=2),
    "an unaligned ATOMIC of 8": packet(Kind.ATOMIC, 1, size=3, address=4),
    **{f"operation {n}": packet(Kind.ATOMIC, 1, size=2, operation=n) for n in (11, 12, 15)},
    "a CREDIT with payload": packet(Kind.CREDIT, 2),
    "a RESPONSE to nothing": packet(Kind.RESPONSE, tag=9),
    "a long RESPONSE to nothing": packet(Kind.RESPONSE, 17, tag=200),
}


@cocotb.test
async def malformed_packets_are_dropped_and_counted(dut: Any) -> None:
    rig, peer = await with_peer(dut)
    rig.cable.excused = {"b"}
    ram = rig.near.ram
    ram.write(rig.home + 0x800, b"unharmed")
    await rig.cable.wait(1200)
    whole = peer.credits
    for count, (what, bad) in enumerate(MALFORMED.items(), 1):
        peer.send_raw(bad)
        await rig.finish([read := peer.read(rig.home + 0x800, 8)], 1000)
        assert read.data == b"unharmed", what
        assert (rig.near["malformed_packets"], len(ram.reads), ram.writes) == (count, count, []), (
            what
        )
    for bad in rig.rng.sample(list(MALFORMED.values()), len(MALFORMED)):
        peer.send_raw(bad)
    await both_ways(rig, peer)
    assert rig.near["malformed_packets"] == 2 * len(MALFORMED) and not peer.malformed
    await rig.cable.until(lambda: peer.credits == whole, 500, "the return of the credits")


@cocotb.test
async def a_malformed_request_keeps_its_ae_flit_and_closes_its_chain(dut: Any) -> None:
    rig, peer = await with_peer(dut)
    rig.cable.excused = {"b"}
    # The requests after the malformed one rely on its AE flit, where the window lets that show.
    (high,) = rig.near_pages(1)
    rig.near.ram.write(high, b"high")
    peer.send_raw(Packet(packet(Kind.RESERVED, ae=1).transaction, (high & EXTENSION_MASK,)))
    read = peer.read(high, 4)
    for source in (5, 6):
        peer.submit(Request(Kind.POSTED, rig.home + 0x100, data=(1,), source=source))
    peer.send_raw(packet(Kind.READ, 1, source=5))
    ends = [
        peer.submit(
            Request(Kind.WRITE, rig.home + 16 * source, data=(7,), source=source, chained=True)
        )
        for source in (5, 6)
    ]
    await rig.finish([read, *ends])
    assert read.data == b"high"
    assert [end.status for end in ends] == [Status.SLVERR, Status.OKAY]
    assert [rig.near.ram.read_byte(rig.home + 16 * source) for source in (5, 6)] == [0, 7]


@cocotb.test
async def a_wrong_response_leaves_its_tag_outstanding(dut: Any) -> None:
    rig, peer = await with_peer(dut)
    rig.cable.excused = {"b"}
    peer.responses_stalled = True
    read = rig.near.manager.read(Burst(rig.page(), 4))
    write = rig.near.manager.write(Burst(0), [1])
    await rig.cable.until(lambda: len(peer.log) == 2, 2000, "both requests")
    tags = {entry.kind: entry.message.tag for entry in peer.log if entry.message}
    wrong = [
        *(packet(Kind.RESPONSE, flits, tag=tags[Kind.READ]) for flits in (0, 3, 5)),
        *(packet(Kind.RESPONSE, 4, tag=tags[Kind.READ] ^ bit) for bit in (32, 64, 128)),
        packet(Kind.RESPONSE, 1, tag=tags[Kind.READ], status=Status.SLVERR),
        packet(Kind.RESPONSE, 0, tag=tags[Kind.READ], status=1),
        packet(Kind.RESPONSE, 1, tag=tags[Kind.WRITE]),
    ]
    await rig.finish([peer.send_raw(bad) for bad in wrong])
    await rig.cable.wait(100)
    assert rig.near["malformed_packets"] == len(wrong) and not (read.done or write.done)

    peer.responses_stalled = False
    check_read(rig, await read)
    assert (await write).status == Status.OKAY
    peer.send_raw(packet(Kind.RESPONSE, tag=tags[Kind.WRITE]))
    await rig.cable.wait(100)
    assert rig.near["malformed_packets"] == len(wrong) + 1
    await both_ways(rig, peer)


@cocotb.test
async def packets_with_no_room_are_dropped_whole(dut: Any) -> None:
    rig, peer = await with_peer(dut)
    rig.cable.excused = {"b"}
    ram = rig.near.ram
    await rig.finish([peer.read(rig.home, 1)])
    # Deep buffers take long to give all their credits.
    whole = None
    while whole != peer.credits:
        whole = peer.credits
        await rig.cable.wait(600)
    ram.aw.pause = ram.w.pause = True
    blocks = [rig.home + 256 * n for n in range(whole.request // 17 + 17)]
    flood = [packet(Kind.POSTED, 16, beats=15, **place(block)) for block in blocks]
    await rig.finish([peer.send_raw(each, needs_credits=False) for each in flood])
    await rig.cable.wait(100)
    dropped = rig.near["malformed_packets"]
    assert 0 < dropped <= len(flood) - whole.request // 17

    ram.aw.pause = ram.w.pause = False
    await rig.cable.until(lambda: peer.credits == whole, 9000, "the return of the credits")
    await both_ways(rig, peer)
    contents = [ram.read(block, 256) for block in blocks]
    assert contents.count(bytes(256)) == dropped
    assert contents.count((1).to_bytes(16, "little") * 16) == len(flood) - dropped


@cocotb.test
async def fields_that_mean_nothing_are_ignored(dut: Any) -> None:
    rig, peer = await with_peer(dut)
    rig.cable.excused = {"b"}
    unused = {"ae": 1, "be": 1, "chained": 1, "beats": 15, "operation": 15, "source": 511}
    peer.send_raw(packet(Kind.CREDIT, tag=255, status=3, **unused))
    await rig.finish([peer.read(rig.home, 1)])
    tickets = [
        peer.send_raw(packet(Kind.WRITE, 1, tag=1, status=1, operation=15, **place(rig.home))),
        peer.send_raw(packet(Kind.READ, tag=2, chained=1, operation=15, **place(rig.home))),
    ]
    await rig.finish(tickets)
    assert [ticket.data for ticket in tickets] == [(), (1,)]

    peer.responses_stalled = True
    write = rig.near.manager.write(Burst(0), [1])
    await rig.cable.until(lambda: peer.log, 1000, "the request")
    assert peer.log[0].message
    peer.send_raw(packet(Kind.RESPONSE, tag=peer.log[0].message.tag, status=1, **unused))
    await rig.finish([write], 1000)
    assert write.status == Status.OKAY and not rig.near["malformed_packets"]
