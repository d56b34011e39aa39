from dataclasses import replace

import pytest

from nvbrick_model import Packet
from nvbrick_model.transaction import (
    Credits,
    Kind,
    Memory,
    Operation,
    Request,
    Response,
    Status,
    atomic_request,
    atomic_result,
    decode,
    encode,
    read_requests,
    write_requests,
)


def bits(text):
    return int(text.replace(" ", ""), 2)


# Worked out from P1's table, from bit 82 down. A request has two strings: address, destination and
# source; then operation, size, beats, chained, be, ae, status, tag, both credits and kind.
@pytest.mark.parametrize(
    ("message", "credits", "transaction", "payload", "cost"),
    [
        (None, (63, 1), "000001 111111 000", (), (0, 0)),
        (
            Response(0x81, Status.DECERR, (7,)),
            (2, 0),
            "11 10000001 000000 000010 001",
            (7,),
            (0, 2),
        ),
        (
            Request(Kind.READ, 0x800_0100, beats=16, source=256, tag=3),
            (0, 32),
            "1000000000000000000100000000 0000000 100000000"
            "0000 100 1111 0 0 0 00 00000011 100000 000000 010",
            (),
            (1, 0),
        ),
        (
            Request(Kind.POSTED, 0x8300_1000_0002, 1, 1, (9,), 4, source=1, chained=True),
            (0, 0),
            "0000000000000000000000000010 1000001 000000001"
            "0000 001 0000 1 1 1 00 00000000 000000 000000 100",
            (0x100_1000_0000, 4, 9),
            (3, 0),
        ),
        (
            replace(atomic_request(8, Operation.COMPARE_SWAP, 5, 6, size=3), status=Status.SLVERR),
            (1, 0),
            "0000000000000000000000001000 0000000 000000000"
            "1001 011 0000 0 0 0 10 00000000 000000 000001 110",
            (5 << 64 | 6,),
            (2, 0),
        ),
    ],
)
def test_known_encodings(message, credits, transaction, payload, cost):
    packet = Packet(bits(transaction), payload)
    assert encode(message, 0, Credits(*credits)) == packet
    decoded = decode(packet)
    assert (decoded.message, decoded.credits, decoded.cost) == (message, credits, cost)
    assert not decoded.fault


def test_the_ae_flit_goes_only_with_a_change():
    far, near = Request(Kind.READ, 5 << 28), Request(Kind.READ, 1 << 41)
    assert encode(far, 5).payload == ()
    assert decode(encode(far, 5), 5).message == far
    assert encode(near, 5).payload == (0,)
    assert decode(encode(near, 5), 5).extension == 0


def test_what_a_receiver_ignores():
    read = encode(Request(Kind.READ, 1 << 28))
    noisy = Packet(read.transaction | 1 << 23 | 1 << 27 | 15 << 35, (read.payload[0] | 1 << 41,))
    assert decode(noisy) == decode(read)


@pytest.mark.parametrize(
    ("packet", "reason"),
    [
        (Packet(7), "a kind from 0 to 6"),
        (Packet(0, (1,)), "a CREDIT of one flit"),
        (Packet(2 | 1 << 25), "the flits that ae and be call for"),
        (encode(Request(Kind.WRITE, beats=2, data=(1,))), "2 data flits"),
        (encode(Request(Kind.FLUSH, data=(1,))), "0 data flits"),
        (encode(Request(Kind.READ, size=5)), "a size up to 4"),
        (encode(Request(Kind.READ, size=3, beats=2)), "one beat"),
        (encode(Request(Kind.FLUSH, 0x1F, beats=16)), "cross a multiple of 256"),
        (encode(Request(Kind.READ, enables=1)), "a BE flit only"),
        (encode(Request(Kind.WRITE, beats=9, data=(0,) * 9, enables=1)), "a BE flit only"),
        (encode(Request(Kind.ATOMIC, size=1, data=(0,))), "size 2 or 3"),
        (encode(Request(Kind.ATOMIC, 4, 3, data=(0,))), "a multiple of 8"),
        (encode(Request(Kind.ATOMIC, 0, 2, data=(0,), operation=11)), "an operation up to 10"),
    ],
)
def test_malformed_packets(packet, reason):
    assert reason in str(decode(packet).fault)


def test_any_packet_can_be_decoded_and_shown(rng):
    for _ in range(2000):
        decoded = decode(packet := Packet.random(rng, rng.choice((1, 2, 3, 18))))
        assert decoded.kind.name in str(decoded)
        assert sum(decoded.cost) == (packet.flits - decoded.ae) * (decoded.kind != Kind.CREDIT)


def test_spans_are_cut_into_lawful_and_exact_requests(rng):
    memory, plain = Memory(), bytearray(2048)
    for _ in range(400):
        address, length = rng.randrange(1024), rng.randint(1, rng.choice((8, 40, 700)))
        data, strobes = (
            rng.randbytes(length),
            rng.choices((0, 1), (rng.choice((0, 1)), 9), k=length),
        )
        chain = write_requests(address, data, strobes=strobes)
        assert [request.kind for request in chain] == [Kind.POSTED] * (len(chain) - 1) + [
            Kind.WRITE
        ]
        assert [request.chained for request in chain] == [False] + [True] * (len(chain) - 1)
        for request in chain:
            assert not request.has_needless_enables
            memory.execute(request)
        for index in range(length):
            plain[address + index] = data[index] if strobes[index] else plain[address + index]
        assert memory.read(0, 2048) == plain
        found = b"".join(r.bytes_in(memory.execute(r)[1]) for r in read_requests(address, length))
        assert found == plain[address : address + length]


def test_requests_are_as_few_and_as_small_as_can_be():
    shapes = [(r.address, r.size, r.beats) for r in read_requests(0xE3, 0x44)]
    assert shapes == [(0xE3, 4, 2), (0x100, 4, 2), (0x120, 2, 1), (0x124, 1, 1), (0x126, 0, 1)]
    assert [request.enables for request in write_requests(0, bytes(4096))] == [None] * 16
    assert [(r.size, r.enables) for r in write_requests(5, b"abc")] == [(2, None)]
    two_nodes = write_requests((1 << 41) - 16, bytes(32))
    assert [(r.kind, r.chained) for r in two_nodes] == [(Kind.WRITE, False)] * 2


def test_atomic_results():
    m, v = 0xFFFF_FFFC, 6
    results = [2, 0xFFFF_FFF8, 0xFFFF_FFFA, 0xFFFF_FFFE, v, m, m, v, v, m, 4]
    assert [atomic_result(operation, 2, m, v, 9) for operation in range(11)] == results
    assert atomic_result(Operation.COMPARE_SWAP, 2, v, v, 9) == 9
    assert atomic_result(Operation.SMAX, 3, m, v, 0) == m
    assert atomic_result(Operation.ADD, 3, m, v, 0) == 0x1_0000_0002


def test_a_refused_or_void_request_touches_nothing():
    memory = Memory(atomics=False)
    memory.add_error(15, 1)
    memory.add_error(16, 1, Status.DECERR)
    write = Request(Kind.WRITE, data=(1,))
    assert memory.execute(write) == (Status.SLVERR, ())
    assert memory.execute(Request(Kind.READ, beats=2)) == (Status.DECERR, ())
    assert memory.execute(replace(write, size=0, status=Status.DECERR)) == (Status.DECERR, ())
    assert memory.execute(atomic_request(0, Operation.ADD, 1)) == (Status.SLVERR, ())
    assert memory.execute(Request(Kind.FLUSH, 15)) == (Status.OKAY, ())
    assert memory.execute(Request(Kind.READ, size=3)) == (Status.OKAY, (0,))


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: Request(Kind.RESPONSE), "not a request"),
        (lambda: Request(Kind.READ, beats=0), "1 to 16 beats"),
        (lambda: read_requests((1 << 48) - 1, 2), "do not fit"),
        (lambda: write_requests(0, b"ab", strobes=[1]), "as many strobes"),
        (lambda: atomic_result(Operation.ADD, 4, 0, 0, 0), "size must be 2 or 3"),
        (lambda: atomic_request(2, Operation.ADD, 1), "a multiple of 4"),
        (lambda: Memory().execute(Request(Kind.WRITE)), "malformed"),
    ],
)
def test_bad_arguments(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()


def test_busy_is_bit_15_of_a_credit():
    packet = encode(None, credits=Credits(1, 0), busy=True)
    assert packet == Packet(1 << 15 | 1 << 3)
    assert str(decode(packet)) == "CREDIT, busy, credits 1+0"
    assert not decode(Packet(0xFE << 15)).busy
    assert not decode(encode(Request(Kind.READ, tag=1))).busy
