import pytest

from nvbrick_tools.batch import Burst, BurstKind

SLVERR, DECERR = 2, 3


@pytest.mark.parametrize("ber", [0, 3e-5])
def test_any_bursts_both_ways_with_stalls(pair, ber):
    for _ in range(5):
        pair.shake(ber)
        pair.random_traffic(120)
    assert all(pair.counts("replays")) == bool(ber)


def test_an_outage_under_load_loses_no_burst(pair, rng):
    def outage():
        pair.run(rng.randrange(2000))
        pair.cut()
        pair.run(6000)
        pair.restore()

    for _ in range(3):
        pair.shake()
        pair.random_traffic(100, outage)
    assert pair.counts("recoveries") == [3, 3] and pair.counts("timeouts") == [0, 0]


def test_requests_made_before_link_up_wait(rig):
    rig().random_traffic(30)


@pytest.mark.parametrize("fault", [SLVERR, DECERR])
def test_an_error_on_any_packet_of_a_burst_is_its_status(pair, rng, fault):
    manager, memory = pair.a.managers[0], pair.b.memory
    for block in range(16):
        memory.fault, memory.faulty_from, memory.faulty_to = (
            fault,
            256 * block + 32,
            256 * block + 48,
        )
        data = rng.randbytes(8192)
        writes = manager.write(0, data)
        pair.finish()
        reads = manager.read(0, 8192)
        pair.finish()
        assert [burst.job.status for burst in writes + reads] == [fault, 0, fault, 0]
        assert (
            reads[0].lanes + reads[1].lanes
            == data[: 256 * block] + bytes(256) + data[256 * block + 256 :]
        )


@pytest.mark.parametrize(
    "shape",
    [
        {"address": 0x1000, "beats": 3, "kind": BurstKind.WRAP},
        {"address": 0x1000, "beats": 200, "kind": BurstKind.WRAP},
        {"address": 0x1004, "beats": 4, "kind": BurstKind.WRAP},
        {"address": 0x1000, "beats": 17, "kind": BurstKind.FIXED},
        {"address": 0x1000, "beats": 20, "kind": 3},
        {"address": 0x1000, "beats": 20, "size": 5},
    ],
)
def test_an_illegal_burst_fails_and_touches_nothing(pair, shape):
    manager, target = pair.a.managers[0], pair.b.targets[0]
    bursts = Burst.of(**shape), Burst.of(data=b"\xff" * 16 * shape["beats"], **shape)
    for burst in bursts:
        manager.submit(burst)
    pair.finish(10_000)
    assert [burst.job.status for burst in bursts] == [SLVERR, SLVERR]
    assert (target.bytes_read, target.bytes_written, pair.counts("malformed_packets")) == (
        0,
        0,
        [0, 0],
    )


def test_a_burst_that_leaves_its_page_does_not_wrap_into_it(pair):
    burst = pair.a.managers[0].submit(Burst.of(0x1FE0, 4, b"\xff" * 64))
    pair.finish(10_000)
    assert burst.job.status == SLVERR
    assert pair.b.memory.read(0x1000, 8192) == bytes(0xFE0) + b"\xff" * 32 + bytes(4096)


def test_a_read_accepted_after_a_write_sees_it(pair, rng):
    manager = pair.a.managers[0]
    for _ in range(40):
        pair.shake()
        # With a backlog, the write's last packet is still waiting when the read comes.
        manager.write(0x10000, bytes(rng.choice((16, 32 << 10))))
        data = rng.randbytes(16 * rng.choice((1, 16, 256)))
        (write,) = manager.write(0x5000, data)
        pair.run_until(lambda write=write: write.written, 100_000, step=1)
        (read,) = manager.read(0x5000 + len(data) - 16, 16)
        pair.finish()
        assert read.lanes == data[-16:]


def test_a_write_accepted_after_a_read_does_not_change_it(pair, rng):
    manager = pair.a.managers[0]
    for _ in range(40):
        pair.shake()
        manager.stall_r = 0
        pair.b.memory.write(0x5000, old := rng.randbytes(4096))
        size = rng.choice((2, 4))
        read = manager.submit(Burst.of(0x5000, 256, size=size))
        pair.run_until(lambda read=read: read.accepted_at, 20_000, step=1)
        last_line = (256 << size) - 16
        manager.write(0x5000 + last_line, rng.randbytes(16))
        pair.finish()
        assert read.lanes[-4:] == old[last_line + 12 : last_line + 16]


@pytest.mark.parametrize("held", ["stall_r", "stall_b"])
def test_a_manager_that_holds_one_ready_low_stops_nothing_else(pair, rng, held):
    reads, writes = [], []
    for manager in pair.managers:
        setattr(manager, held, 1)
        reads += manager.read(0, 64 << 10)
        writes += manager.write(0, rng.randbytes(64 << 10), 1024)
    moving, stuck = (writes, reads) if held == "stall_r" else (reads, writes)
    pair.run_until(lambda: all(burst.job.done for burst in moving), 30_000)
    assert not any(burst.job.done for burst in stuck)
    for manager in pair.managers:
        setattr(manager, held, 0)
    pair.finish(30_000)


def test_responses_flow_while_request_credits_are_used_up_both_ways(pair, rng):
    for side in pair.sides:
        side.targets[0].latency = 5000
    reads = [manager.read(15 << 12, 4096)[0] for manager in pair.managers]
    pair.run(200)
    for side in pair.sides:
        side.targets[0].latency = 20_000
        side.managers[0].write(0, rng.randbytes(32 << 10))
    pair.run(4000)
    taken = [manager.beats_written for manager in pair.managers]
    pair.run_until(lambda: all(read.job.done for read in reads), 2000)
    assert taken == [manager.beats_written for manager in pair.managers] and max(taken) < 1024
    for side in pair.sides:
        side.targets[0].latency = 1
    pair.finish(40_000)
