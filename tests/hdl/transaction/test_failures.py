import pytest

from nvbrick_tools.batch import Burst

SLVERR = 2
GUARD = 2560


def mixed_load(pair, manager, far):
    """Writes and reads that need a new AE flit every second time."""
    rng, writes, reads = pair.rng, [], []
    for _ in range(8):
        page = pair.page()
        for address in (page, page + 4096):
            writes += manager.write(address, rng.randbytes(16 * rng.choice((1, 40, 256))))
            far.memory.write(address + 8192, rng.randbytes(4096))
            reads += manager.read(address + 8192, 16 * rng.choice((1, 40, 256)))
    return writes, reads


def check_outcomes(far, writes, reads):
    """OKAY means all of it. A failed write is a prefix, and no byte is anywhere else."""
    landed = 0
    for burst in writes:
        found = far.memory.read(burst.address, 16 * burst.beats)
        whole = [found[at : at + 16] for at in range(0, len(found), 16) if any(found[at : at + 16])]
        assert found == burst.lanes[: 16 * len(whole)].ljust(len(found), b"\0")
        assert burst.job.status == SLVERR or (burst.job.status, found) == (0, burst.lanes)
        landed += 16 * len(whole)
    for burst in reads:
        if burst.job.status != SLVERR:
            assert burst.lanes == far.memory.read(burst.address, 16 * burst.beats)
    return landed


@pytest.mark.parametrize("event", ["far_reset", "far_abandon", "own_abandon"])
def test_the_end_of_an_epoch_at_any_moment(pair, rng, event):
    failures = 0
    for _ in range(25):
        pair.shake()
        written = pair.b.targets[0].bytes_written
        writes, reads = mixed_load(pair, pair.a.managers[0], pair.b)
        back = mixed_load(pair, pair.b.managers[0], pair.a) if event != "far_reset" else ([], [])
        pair.run(rng.randrange(1500))
        side = pair.a if event == "own_abandon" else pair.b
        pair.pulse("rst" if event == "far_reset" else "abandon", side.chip)
        pair.finish(100_000)
        pair.run(3000)
        assert check_outcomes(pair.b, writes, reads) == pair.b.targets[0].bytes_written - written
        check_outcomes(pair.a, *back)
        failures += any(burst.job.status for burst in writes + reads)
    assert failures > 15
    pair.forget_bursts()
    pair.random_traffic(50)


def test_a_late_response_matches_no_tag_of_the_next_life(pair, rng):
    pair.b.memory.write(0, data := rng.randbytes(8192))
    pair.b.targets[0].latency = 6000
    pair.a.managers[0].read(0, 4096)
    pair.run(500)
    pair.pulse("rst", pair.a.chip)
    pair.b.targets[0].latency = 1
    (read,) = pair.a.managers[0].read(4096, 4096)
    pair.finish(20_000)
    assert (read.job.status, read.lanes) == (0, data[4096:])
    assert pair.counts("malformed_packets") == [0, 0]


def test_the_default_time_out_is_a_million_cycles(pair, rng):
    manager = pair.a.managers[0]
    pair.cut()
    bursts = manager.write(0, rng.randbytes(256 << 10)) + manager.read(0, 256 << 10)
    pair.run(1_000_000)
    assert not any(burst.job.done for burst in bursts)
    pair.finish(GUARD + 2200 + 40_000)
    assert {burst.job.status for burst in bursts} == {SLVERR}
    pair.restore()
    pair.train()
    assert pair.b.targets[0].bytes_written == 0 and pair.counts("timeouts") == [1, 1]
    pair.forget_bursts()
    pair.random_traffic(50)


def test_writes_that_had_arrived_do_not_land_after_their_failure(gang, rng):
    """Only the burst that the stalled memory was offered goes on, as AXI demands."""
    gang.b.targets[0].stall = 1
    bursts = gang.a.managers[0].write(0, rng.randbytes(1024), 16)
    gang.run(1000)
    for link in range(3):
        gang.cut(link)
    gang.finish(12_000)
    assert {burst.job.status for burst in bursts} == {SLVERR}
    gang.b.targets[0].stall = 0
    for link in range(3):
        gang.restore(link)
    gang.train()
    assert gang.b.memory.read(0, 1024) == bursts[0].lanes.ljust(1024, b"\0")


def test_an_abandon_is_not_told_while_the_far_end_could_still_write(pair, rng):
    pair.b.targets[0].stall = 0.98
    bursts = pair.a.managers[0].write(0, rng.randbytes(4096), 16)
    pair.run(300)
    pair.pulse("abandon", pair.a.chip)
    pair.run_until(lambda: any(burst.job.status for burst in bursts), 10_000, step=1)
    pair.cut()
    written = pair.b.targets[0].bytes_written
    pair.run(20_000)
    assert pair.b.targets[0].bytes_written - written <= 3 * 16


def test_a_request_before_the_first_link_up_gets_a_whole_time_out(untrained_gang):
    gang = untrained_gang
    for link in range(3):
        gang.cut(link)
    gang.run(20_000)
    burst = gang.a.managers[1].submit(Burst.of(0, 1))
    assert gang.run_until(lambda: burst.job.done, 10_000) >= 4096 + GUARD
    assert burst.job.status == SLVERR and gang.a.each("timeouts") == [0, 1, 0]


def test_a_link_that_keeps_coming_up_and_carries_nothing_times_out(gang, rng):
    for both in gang.cables:
        both[0].ber = 4e-3
    bursts = gang.a.managers[0].write(0, rng.randbytes(4096))
    gang.finish(400_000)
    assert bursts[0].job.status == SLVERR


def test_a_port_moves_when_its_link_dies_under_load_and_comes_back(gang, rng):
    for link in (0, 1, 2, rng.randrange(3)):
        gang.shake()
        before = sum(target.bytes_written for target in gang.b.targets)
        loads = [mixed_load(gang, manager, gang.b) for manager in gang.a.managers]
        gang.run(rng.randrange(100, 1000))
        gang.cut(link)
        gang.finish(100_000)
        for port, (writes, reads) in enumerate(loads):
            assert any(burst.job.status for burst in writes + reads) == (port == link)
        gang.forget_bursts()
        gang.run(3000)
        landed = sum(check_outcomes(gang.b, *load) for load in loads)
        assert landed == sum(target.bytes_written for target in gang.b.targets) - before

        idle = gang.b.targets[link].bytes_written
        gang.random_traffic(20)
        assert gang.b.targets[link].bytes_written == idle
        gang.random_traffic(60, lambda link=link: gang.restore(link))
        gang.train()
        idle = gang.b.targets[link].bytes_written
        gang.a.managers[link].write(0, bytes(4096))
        gang.finish()
        assert gang.b.targets[link].bytes_written == idle + 4096


def test_an_atomic_on_a_dying_link_happens_at_most_once(gang, rng):
    one = (1).to_bytes(16, "little")
    adds = [
        manager.submit(Burst.of(0, 1, one, [0xFF], size=3, atop=0b100000))
        for manager in gang.a.managers
        for _ in range(150)
    ]
    gang.run(rng.randrange(500, 3000))
    gang.cables[1][1].cut()
    gang.finish(100_000)
    total = gang.b.memory.read(0, 8)
    gang.restore(1)
    gang.train()
    good = [burst.lanes[:8] for burst in adds if not burst.job.status]
    assert len(set(good)) == len(good) < int.from_bytes(total, "little") <= len(adds)
    assert gang.b.memory.read(0, 8) == total


def test_a_stranded_write_does_not_overwrite_its_retry(gang):
    gang.b.targets[0].latency = 11_000
    manager = gang.a.managers[0]
    (old,) = manager.write(0, b"a" * 16)
    gang.run(300)
    gang.cut(0)
    gang.finish(15_000)
    (new,) = manager.write(0, b"b" * 16)
    assert not any(gang.b.memory.read(0, 16))
    gang.run(25_000)
    assert (old.job.status, new.job.done, new.job.status) == (SLVERR, 1, 0)
    assert gang.b.memory.read(0, 16) == b"b" * 16


@pytest.mark.parametrize("outage", ["abandon", "cut"])
def test_an_atomic_begins_no_write_after_its_failure(gang, outage):
    target = gang.b.targets[0]
    target.hung_reads = True
    add = gang.a.managers[0].submit(Burst.of(0, 1, bytes([1] * 16), [0xFF], size=3, atop=0b100000))
    gang.run(300)
    gang.cut(0) if outage == "cut" else gang.pulse("link0_abandon", gang.a.chip)
    gang.finish(20_000)
    target.hung_reads = False
    gang.run(3000)
    gang.restore(0)
    gang.train()
    assert (add.job.status, target.bursts_offered, target.bytes_read) == (SLVERR, 1, 8)


def test_an_atomic_that_an_outage_interrupts_is_finished_after_it(pair):
    pair.b.targets[0].latency = 3000
    add = pair.a.managers[0].submit(Burst.of(0, 1, bytes([1] * 16), [0xFF], size=3, atop=0b100000))
    pair.run(300)
    pair.cut()
    pair.run(10_000)
    assert pair.b.targets[0].bursts_offered == 1
    pair.restore()
    pair.finish(10_000)
    assert (add.job.status, pair.b.memory.read(0, 8)) == (0, bytes([1] * 8))


@pytest.mark.parametrize("down", [[0], [2], [0, 1], [1, 2]])
def test_a_gang_starts_with_links_down(untrained_gang, down):
    for link in down:
        untrained_gang.cut(link)
    untrained_gang.shake()
    untrained_gang.random_traffic(40)


def test_a_flag_after_a_response_never_overtakes_data_that_is_being_replayed(gang, rng):
    gang.cables[0][0].ber = 1e-4
    for count in range(1, 20):
        data = rng.randbytes(4096)
        (write,) = gang.a.managers[0].write(0, data)
        flag = count.to_bytes(16, "little")
        gang.a.managers[1].submit(Burst.of(4096, 1, flag, after=write.job))
        gang.run_until(lambda flag=flag: gang.b.memory.read(4096, 16) == flag, 50_000, step=4)
        assert gang.b.memory.read(0, 4096) == data
    assert gang.a.each("replays")[0] > 19
