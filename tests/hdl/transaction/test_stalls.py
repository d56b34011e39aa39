"""Far memories that hang or crawl, on the gang whose time-out is short (X10, X11)."""

import pytest

from nvbrick_tools.batch import Burst

SLVERR = 2
TIMEOUT, GUARD = 4096, 2560
KINDS = ["read", "write", "atomic"]


def start(manager, kind, size=256):
    if kind == "atomic":
        return [manager.submit(Burst.of(0, 1, bytes(16), [0xFF], size=3, atop=0b100000, id=15))]
    return manager.read(0, size) if kind == "read" else manager.write(0, bytes(size))


def statuses(bursts):
    assert all(burst.job.done for burst in bursts)
    return {burst.job.status for burst in bursts}


def set_all(gang, **habits):
    for target in gang.b.targets:
        for name, value in habits.items():
            setattr(target, name, value)


def assert_recovers(gang):
    set_all(gang, stall=0, hung_reads=False, hung_writes=False)
    gang.train()
    gang.forget_bursts()
    gang.random_traffic(20)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("size", [16, 64 << 10])
def test_a_memory_that_never_answers_times_out(gang, kind, size):
    set_all(gang, stall=1)
    loads = [start(manager, kind, size) for manager in gang.a.managers]
    elapsed = gang.run_until(lambda: loads[0][0].job.done, 10_000)
    assert TIMEOUT + GUARD < elapsed < TIMEOUT + GUARD + 1000
    gang.finish(30_000)
    assert all(statuses(load) == {SLVERR} for load in loads)
    assert gang.counts("timeouts") == [1, 1, 1, 0, 0, 0]

    # The far end's own requests need nothing of its memory.
    gang.run(3000)
    back = start(gang.b.managers[0], kind)
    gang.finish(1000)
    assert statuses(back) == {0}
    assert_recovers(gang)


@pytest.mark.parametrize("port", ["rst", "link0_abandon"])
def test_a_far_end_that_never_becomes_ready_times_out(gang, port):
    set_all(gang, hung_writes=True)
    for manager in gang.a.managers:
        start(manager, "write")
    gang.run(300)
    gang.pulse(port, gang.a.chip)
    gang.run(20_000)
    later = start(gang.a.managers[0], "read")
    gang.finish(TIMEOUT + GUARD + 500)
    assert statuses(later) == {SLVERR}
    assert_recovers(gang)


@pytest.mark.parametrize(("hung", "flowing"), [("read", "write"), ("write", "read")])
def test_other_traffic_hides_no_hung_request(gang, hung, flowing):
    set_all(gang, **{f"hung_{hung}s": True})
    manager = gang.a.managers[0]
    (stuck,) = start(manager, hung)
    # Other traffic flows both ways, on a page that the hung request does not hold up.
    for _ in range(100):
        manager.read(4096, 4096) if flowing == "read" else manager.write(4096, bytes(4096))
        gang.b.managers[0].read(0, 4096)
    assert gang.run_until(lambda: stuck.job.done, 10_000) > TIMEOUT + GUARD + 1024
    assert stuck.job.status == SLVERR
    gang.finish()
    assert_recovers(gang)


@pytest.mark.parametrize("kind", KINDS)
def test_a_slow_memory_that_keeps_answering_is_no_failure(gang, kind):
    """A burst takes many time-outs, in which it earns neither a response nor a credit."""
    set_all(gang, latency=3400, serial=True)
    size = 512 if kind == "read" else 4096
    loads = [start(manager, kind, size) for manager in gang.a.managers]
    # The far end's own writes leave no gap on the wire, and its `busy` must still get through.
    gang.b.managers[0].write(0, bytes(1 << 20))
    gang.finish()
    assert all(statuses(load) == {0} for load in loads) and not any(gang.counts("timeouts"))


def test_a_slow_memory_may_finish_the_last_epoch_in_its_own_time(gang):
    set_all(gang, latency=3000, serial=True)
    (old,) = start(gang.a.managers[0], "write", 4096)
    gang.run(500)
    gang.pulse("link0_abandon", gang.a.chip)
    gang.finish()
    assert old.job.status == SLVERR and not any(gang.counts("timeouts"))
    assert gang.b.targets[0].bytes_written == 4096


@pytest.mark.parametrize("ways", [[0], [1], [0, 1]])
def test_an_outage_is_no_stall(gang, rng, ways):
    loads = [manager.write(0, rng.randbytes(64 << 10)) for manager in gang.a.managers]
    gang.run(500)
    for cables in gang.cables:
        for way in ways:
            cables[way].cut()
    gang.run(2500)
    for link in range(3):
        gang.restore(link)
    gang.finish()
    assert all(statuses(load) == {0} for load in loads) and not any(gang.counts("timeouts"))
