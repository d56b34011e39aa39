import re
from pathlib import Path

import pytest

from nvbrick_model import Channel, Monitor, Packet, Wiring
from nvbrick_model.transaction import (
    Credits,
    Kind,
    Operation,
    Peer,
    Request,
    Response,
    Status,
    TransactionMonitor,
    decode,
    encode,
)

SPAN = 2048
BASE = (1 << 28) - SPAN // 2  # so that the AE state keeps changing


def traffic(peer, rng, count, plain):
    """Each ticket, with the data that a plain bytearray gives for it."""
    expected = []
    for _ in range(count):
        at, length = rng.randrange(SPAN - 600), rng.randint(1, rng.choice((16, 600)))
        choice, source = rng.random(), rng.randrange(512)
        if choice < 0.4:
            plain[at : at + length] = data = rng.randbytes(length)
            expected.append((peer.write(BASE + at, data, source=source), None))
        elif choice < 0.8:
            expected.append((peer.read(BASE + at, length), bytes(plain[at : at + length])))
        else:
            at, v = at & ~7, rng.getrandbits(64)
            old = int.from_bytes(plain[at : at + 8], "little")
            plain[at : at + 8] = (old ^ v).to_bytes(8, "little")
            expected.append((peer.atomic(BASE + at, Operation.XOR, v, size=3), old))
    return expected


@pytest.mark.parametrize("fault", ["none", "errors", "outage"])
def test_two_peers_agree_with_a_bytearray(pair, rng, fault):
    options = {"request_buffer": 64, "response_buffer": 64, "out_of_order": True, "noisy": True}
    link = pair(deadline=1500 if fault == "none" else None, latency=7, **options).train()
    plains = bytearray(SPAN), bytearray(SPAN)
    expected = traffic(link.a, rng, 120, plains[0]) + traffic(link.b, rng, 120, plains[1])
    if fault == "errors":
        link.ab.ber = link.ba.ber = 1e-4
    elif fault == "outage":
        link.run(rng.randrange(300))
        link.ab.cut("noise")
        link.run(2500)
        link.ab.restore()
    link.settle()
    assert [(ticket.status, ticket.data) for ticket, _ in expected] == [
        (Status.OKAY, data) for _, data in expected
    ]
    assert (link.b.memory.read(BASE, SPAN), link.a.memory.read(BASE, SPAN)) == plains
    assert (link.a.replays > 0) == (fault != "none")
    link.run_until(lambda: link.a.credits == link.watch.b.allowance == (64, 64), 3000)
    sent, log = link.watch.a, link.b.log
    assert sum(sent.packets[kind] for kind in Kind if kind.is_request) == len(log)
    assert sent.ae_flits == sum(entry.ae for entry in log) > 0
    assert sent.be_flits == sum(entry.be for entry in log) > 0
    assert link.watch.b.credits_given == sent.credits_spent.plus(Credits(64, 64))
    assert link.a.malformed == link.b.malformed == 0


@pytest.mark.parametrize("delay", [0, 150])
def test_resets_fail_requests_and_raise_no_false_alarm(pair, rng, delay):
    link = pair(delay, latency=20, out_of_order=True).watch_each_end()
    for monitor in link.end_monitors:
        TransactionMonitor(monitor)
    tickets = []
    for end_epoch in (link.a.reset, link.b.abandon, link.b.reset):
        link.ab.ber = link.ba.ber = 0
        link.run_until(lambda: link.a.may_request and link.b.may_request)
        link.ab.ber = link.ba.ber = 2e-5
        for peer in (link.a, link.b):
            tickets += [ticket for ticket, _ in traffic(peer, rng, 30, bytearray(SPAN))]
        link.run_until(lambda: link.a.outstanding and link.b.outstanding)
        link.run(rng.randrange(15))
        end_epoch()
        link.run_until(lambda: not link.a.link_up and not link.b.link_up)
    link.settle()
    assert all(ticket.done for ticket in tickets)
    assert {ticket.status for ticket in tickets if ticket.failed} == {Status.SLVERR}
    expected = traffic(link.a, rng, 30, bytearray(link.b.memory.read(BASE, SPAN)))
    link.settle()
    assert [ticket.data for ticket, _ in expected] == [data for _, data in expected]
    assert link.a.malformed == link.b.malformed == 0
    assert [monitor.violations for monitor in link.end_monitors] == [[], []]


def test_a_chain_that_a_reset_cuts_writes_nothing_after_the_gap(pair):
    link = pair().train()
    ticket = link.a.write(0, b"\xff" * 8192)
    link.run_until(lambda: len(link.b.log) == 3)
    link.b.reset()
    link.settle()
    assert (ticket.status, ticket.failed) == (Status.SLVERR, False)
    assert link.b.memory.read(0, 8192) == b"\xff" * 768 + bytes(8192 - 768)
    assert link.watch.a.broken_requests > 0


def test_all_tags_are_used(pair):
    link = pair(request_buffer=512).train()
    link.b.responses_stalled = True
    tickets = [link.a.flush() for _ in range(300)]
    link.run(500)
    assert [entry.message.tag for entry in link.b.log] == list(range(256))
    link.b.responses_stalled = False
    link.settle()
    assert {ticket.status for ticket in tickets} == {Status.OKAY}
    assert link.watch.a.most_outstanding == 256


@pytest.mark.parametrize("out_of_order", [False, True])
def test_responses_are_shuffled_only_on_request(pair, out_of_order):
    link = pair(out_of_order=out_of_order)
    link.a.read(0, 8192)
    link.settle()
    tags = [found.message.tag for found in map(decode, link.a.received) if found.message]
    assert sorted(tags) == list(range(32))
    assert (tags != sorted(tags)) == out_of_order


@pytest.mark.parametrize("noisy", [False, True])
def test_what_means_nothing_is_zero_unless_the_peer_is_noisy(pair, noisy):
    link = pair(noisy=noisy)
    link.a.submit(Request(Kind.WRITE, 4, 2, data=(0xAABBCCDD_11111111,), enables=0x31))
    swap = link.a.atomic(4, Operation.COMPARE_SWAP, 0xCCDD, 7)
    link.settle()
    assert (swap.data, link.b.memory.read(0, 16)) == (0xCCDD, (7 << 32).to_bytes(16, "little"))
    write, atomic = (entry.message for entry in link.b.log)
    *_, response = (found.message for found in map(decode, link.a.received) if found.message)
    sent = write.enables, *write.data, *atomic.data, *response.data
    clean = 0x30, 0xCCDD << 32, 0xCCDD << 32 | 7, 0xCCDD << 32
    assert [flit == zeroed for flit, zeroed in zip(sent, clean, strict=True)] == [not noisy] * 4


def test_stalled_requests_hold_up_no_response(pair):
    link = pair(request_buffer=64).train()
    link.b.requests_stalled = True
    blocked, free = link.a.write(0, bytes(4096)), link.b.read(0, 8192)
    link.run_until(lambda: free.done, 1000)
    assert not blocked.done
    assert link.a.credits.request == 64 - 3 * 17


def test_chains_interleave_and_gather_their_errors(pair):
    link = pair().train()
    link.b.memory.add_error(0x100, 1, Status.DECERR)
    for source, address in enumerate((0x100, 0x200)):
        link.a.submit(Request(Kind.POSTED, address, data=(1,), source=source))
    ends = [link.a.flush(source=source, chained=True) for source in (0, 1, 1)]
    link.settle()
    assert [ticket.status for ticket in ends] == [Status.DECERR, Status.OKAY, Status.SLVERR]


def test_malformed_packets_leave_both_ends_in_step(pair):
    link = pair().train()
    link.excused = "a"
    far = 3 << 28
    for memory in (link.b.memory, link.watch.memories["b"]):
        memory.write(far, b"here")
    link.a.submit(Request(Kind.POSTED, data=(1,)))
    link.a.send_raw(encode(Request(Kind.READ, far, size=5, data=(1, 2)), credits=Credits(3, 0)))
    link.a.send_raw(encode(Response(9, Status.OKAY, (1,))))
    link.a.send_raw(Packet(0, (1,)))
    read, flush = link.a.read(far, 4), link.a.flush(chained=True)
    link.settle()
    assert (link.b.malformed, read.data, flush.status) == (3, b"here", Status.SLVERR)
    assert [entry.ae for entry in link.b.log] == [False, True, False, True]
    assert (link.a.credits, link.b.credits) == ((256, 256), (259, 256))


def test_a_request_with_no_room_is_dropped(pair):
    link = pair(request_buffer=64).train()
    link.excused = "a"
    link.b.requests_stalled = True
    for block in range(4):
        request = Request(Kind.POSTED, 256 * block, beats=16, data=(1,) * 16)
        link.a.send_raw(encode(request), needs_credits=False)
    link.run(150)
    link.b.requests_stalled = False
    link.settle()
    assert link.b.memory.read(0, 1024)[::256] == b"\1\1\1\0"
    assert (link.b.malformed, link.a.credits.request) == (1, 64)


def test_a_response_of_the_wrong_length_leaves_its_tag_outstanding(pair):
    link = pair().train()
    link.excused = "b"
    link.b.requests_stalled = True
    ticket = link.a.read(0, 32)
    link.run(50)
    link.b.send_raw(encode(Response(0, Status.OKAY, (1,))))
    link.run(50)
    assert (link.a.malformed, ticket.done) == (1, False)
    link.b.requests_stalled = False
    link.settle()
    assert ticket.data == bytes(32)


def test_loopback_through_a_reset(rng):
    peer, monitor, cable, rx = Peer(), Monitor(), Channel(Wiring(delay=30)), 0
    watch = TransactionMonitor(monitor, memories={"a": peer.memory})
    tickets = [ticket for ticket, _ in traffic(peer, rng, 100, bytearray(SPAN))]
    for _ in range(10_000):
        if len(peer.log) >= 20 and not monitor.a.restarts and peer.link_up:
            peer.reset()
        tx = peer.step(rx)
        rx = cable.step(tx)
        monitor.step(tx, rx, tx, rx)
        if peer.idle:
            break
    monitor.check()
    assert peer.idle and any(ticket.failed for ticket in tickets)
    assert watch.a == watch.b


def test_bad_arguments(pair):
    with pytest.raises(ValueError, match="response_buffer must be from 64"):
        Peer(response_buffer=63)
    with pytest.raises(ValueError, match="access_cycles must be 0 or more"):
        Peer(access_cycles=-1)
    with pytest.raises(ValueError, match="only a CREDIT"):
        encode(Request(Kind.READ), busy=True)
    with pytest.raises(ValueError, match="zeros has the end 'c'"):
        TransactionMonitor(Monitor(), zeros=["c"])
    with pytest.raises(ValueError, match="use send_raw"):
        Peer().submit(Request(Kind.WRITE))
    with pytest.raises(ValueError, match="the end 'c'"):
        TransactionMonitor(Monitor(), memories={"c": Peer().memory})
    with pytest.raises(ValueError, match="before the first packet"):
        TransactionMonitor(pair().train().monitor)


def test_the_transaction_example_in_the_docs(capsys):
    page = (Path(__file__).parents[2] / "docs/reference/model.md").read_text()
    code, output = re.findall(r"```python\n(.*?)```.*?`(.*?)`", page, re.DOTALL)[1]
    exec(code, {})
    assert capsys.readouterr().out.strip() == output
