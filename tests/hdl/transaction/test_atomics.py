import pytest

from nvbrick_model.transaction import Operation, atomic_result
from nvbrick_tools.batch import Burst

# From the AXI5 specification.
STORE, LOAD, SWAP, COMPARE = 0b010000, 0b100000, 0b110000, 0b110001
SLVERR = 2


def atomic(address, size, atop, v, s=0, **more):
    width, lanes = 1 << size, bytearray(16)
    lanes[address % 16 : address % 16 + width] = v.to_bytes(width, "little")
    strobes = (1 << width) - 1 << address % 16
    if atop == COMPARE:
        other = address % 16 ^ width
        lanes[other : other + width] = s.to_bytes(width, "little")
        strobes |= (1 << width) - 1 << other
        more |= {"kind": 2 if address & width else 1}
    return Burst.of(
        address, 1, bytes(lanes), [strobes], size=size + (atop == COMPARE), atop=atop, **more
    )


def returned(burst, size):
    return int.from_bytes(burst.lanes[burst.address % 16 :][: 1 << size], "little")


def test_every_atomic_agrees_with_the_model_under_replay(pair, rng):
    def value(bits):
        return (
            rng.choice((0, 1, 2**31, 2**32 - 1, 2 ** (bits - 1), -1, rng.getrandbits(bits)))
            % 2**bits
        )

    base, manager, checks = pair.page(), pair.a.managers[0], []
    image = bytearray(rng.randbytes(64))
    pair.b.memory.write(base, bytes(image))
    pair.shake(ber=3e-5)
    pair.b.targets[0].latency = 3
    for _ in range(3000):
        size, code = rng.choice((2, 3)), rng.randrange(10)
        at, bits = rng.randrange(0, 64, 1 << size), 8 << size
        old = int.from_bytes(image[at : at + (1 << size)], "little")
        v, s = rng.choice((old, old ^ 1 << rng.randrange(bits), value(bits))), value(bits)
        atop = {8: SWAP, 9: COMPARE}.get(code) or rng.choice((STORE, LOAD)) | code
        burst = manager.submit(atomic(base + at, size, atop, v, s, id=rng.randrange(16)))
        new = atomic_result(Operation(code), size, old, v, s)
        image[at : at + (1 << size)] = new.to_bytes(1 << size, "little")
        if atop >= LOAD:
            checks.append((burst, size, old))
    pair.finish()
    assert [returned(burst, size) for burst, size, _ in checks] == [old for *_, old in checks]
    assert pair.b.memory.read(base, 64) == image and all(pair.counts("replays"))
    assert {burst.job.status for burst in manager.bursts} == {0}


@pytest.mark.parametrize(
    ("address", "beats", "size", "atop"),
    [
        (0, 1, 1, LOAD),
        (4, 1, 3, LOAD),
        (0, 1, 2, LOAD | 0b1000),
        (0, 1, 4, SWAP),
        (0, 2, 4, COMPARE),
        (0, 1, 2, COMPARE),
        (0, 1, 2, 0b110010),
        (0, 1, 0, STORE),
        (0, 1, 2, 0b000001),
    ],
)
def test_an_atomic_that_is_not_offered_fails_and_touches_nothing(pair, address, beats, size, atop):
    burst = Burst.of(address, beats, b"\xff" * 16 * beats, size=size, atop=atop)
    pair.a.managers[0].submit(burst)
    pair.finish(5000)
    target = pair.b.targets[0]
    assert (burst.job.status, target.bytes_read, target.bytes_written) == (SLVERR, 0, 0)


def test_an_atomic_whose_read_fails_writes_nothing(pair):
    pair.b.memory.fault, pair.b.memory.faulty_to = 3, 16
    bursts = [pair.a.managers[0].submit(atomic(address, 2, LOAD, 5)) for address in (0, 16)]
    pair.finish(5000)
    assert [burst.job.status for burst in bursts] == [3, 0] and pair.b.targets[0].bytes_written == 4


def test_atomics_from_every_link_are_linearizable_among_other_traffic(gang):
    gang.shake(ber=1e-5)
    for target in gang.b.targets:
        target.latency = 7
    adds = [m.submit(atomic(8, 3, LOAD, 1, id=15)) for m in gang.a.managers for _ in range(200)]
    gang.random_traffic(30, other_bytes_read={gang.b: 600 * 8})
    assert sorted(returned(burst, 3) for burst in adds) == list(range(600))
    for first in range(0, 600, 200):
        own = [returned(burst, 3) for burst in adds[first : first + 200]]
        assert own == sorted(own)


def test_an_atomic_loses_no_local_write(pair, rng):
    """The far end counts in the low half of a word, and the memory's own side in the high half."""
    memory, pair.b.targets[0].latency = pair.b.memory, 20
    adds = [pair.a.managers[0].submit(atomic(0, 3, LOAD, 1)) for _ in range(200)]
    local = 0
    while pair.unfinished:
        pair.run(rng.randrange(1, 150))
        local += 1
        memory.write(4, (int.from_bytes(memory.read(4, 4), "little") + 1).to_bytes(4, "little"))
    assert int.from_bytes(memory.read(0, 8), "little") == local << 32 | 200
    assert [(add.job.status, returned(add, 2)) for add in adds] == [(0, n) for n in range(200)]
    assert pair.b.targets[0].bytes_read > 8 * 250


def test_a_memory_with_no_exclusives_refuses_atomics(pair):
    pair.b.memory.no_exclusives = True
    pair.b.memory.write(0, b"private!")
    add = pair.a.managers[0].submit(atomic(0, 3, LOAD, 1))
    pair.finish(5000)
    assert (add.job.status, returned(add, 3), pair.b.targets[0].bytes_written) == (SLVERR, 0, 0)


def test_an_atomic_that_never_wins_fails_alone_after_the_time_out(gang):
    for target in gang.b.targets:
        target.latency = 20
    add = gang.a.managers[0].submit(atomic(0, 3, LOAD, 1))
    gang.run(100)
    others = [manager.write(4096, bytes(256))[0] for manager in gang.a.managers]
    elapsed = gang.run_until(lambda: gang.b.memory.write(8, b"x") or add.job.done, 5000, step=8)
    gang.finish(1000)
    assert elapsed > 4000 and (add.job.status, gang.b.memory.read(0, 8)) == (SLVERR, bytes(8))
    assert not any(burst.job.status for burst in others) and not any(gang.counts("timeouts"))


def test_a_plain_write_on_another_link_never_falls_inside_an_atomic(gang):
    """An OR with 0 writes back what it read, which would undo any write in between."""
    for target in gang.b.targets:
        target.latency = 9
    for manager in gang.a.managers[1:]:
        for _ in range(600):
            manager.submit(atomic(0, 3, STORE | Operation.OR, 0))
    writer, reads = gang.a.managers[0], []
    for count in range(1, 40):
        after = reads[-1].job if reads else None
        write = writer.submit(Burst.of(0, 1, count.to_bytes(16, "little"), after=after))
        reads.append(writer.submit(Burst.of(0, 1, after=write.job)))
    gang.run_until(lambda: reads[-1].job.done, 100_000)
    assert [returned(read, 3) for read in reads] == list(range(1, 40))
    assert all(manager.unfinished for manager in gang.a.managers[1:])
