"""The peer's failures, readiness, time-outs and `busy` (X8 to X11)."""

import pytest

from nvbrick_model.transaction import Kind, Operation, Request, Status

QUARANTINE = 2560


def end_epoch(link):
    """The far end restarts at once, so that the link is back before the quarantine ends."""
    link.a.abandon()
    link.b.retrain()


def cycles_until(link, condition):
    began = link.cycle
    link.run_until(condition)
    return link.cycle - began


def test_failure_is_told_only_after_the_time_out_and_the_quarantine(pair):
    link = pair(timeout=1500).train()
    link.b.requests_stalled = True
    ticket = link.a.write(0, b"x")
    link.run_until(lambda: link.b.log)
    link.ab.cut()
    link.ba.cut()
    link.run_until(lambda: not link.a.link_up and not link.b.link_up)
    link.b.requests_stalled = False
    link.run(1500 + 2560 - 10)
    assert not ticket.done
    link.run(20)
    assert (ticket.status, ticket.failed) == (Status.SLVERR, True)
    assert link.b.memory.read(0, 1) == b"\0"


def test_a_time_out_shorter_than_training_still_lets_the_link_come_up(pair):
    link = pair(delay=100, timeout=500)
    ticket = link.a.flush()
    link.run_until(lambda: ticket.done, 4000)
    assert ticket.status == Status.OKAY


def test_failure_and_new_requests_wait_until_an_old_partner_would_be_down(pair):
    link = pair().train()
    link.b.requests_stalled = True
    old = link.a.flush()
    link.run(30)
    end_epoch(link)
    new = link.a.flush()
    link.run(QUARANTINE - 10)
    assert link.a.credits.request and not old.done and len(link.b.log) == 1
    link.b.requests_stalled = False
    link.run(50)
    assert (old.failed, new.status) == (True, Status.OKAY)


def test_failure_is_not_told_until_the_far_end_is_ready(pair):
    link = pair().train()
    link.b.memory_hung = True
    write, add = link.a.write(0, b"begun"), link.a.atomic(16, Operation.ADD, 1)
    link.run(30)
    link.b.requests_stalled = True
    late = link.a.write(32, b"late")
    link.run(30)
    end_epoch(link)
    link.b.requests_stalled = False
    link.run(QUARANTINE + 100)
    assert link.a.credits == (0, 256) and not write.done
    # An end that is not ready can still ask.
    read = link.b.read(0, 1)
    link.run_until(lambda: read.done, 1000)
    link.b.memory_hung = False
    link.run_until(lambda: write.done, 50)
    assert write.failed and add.failed and late.failed
    assert link.b.memory.read(0, 48) == b"begun".ljust(48, b"\0")


def test_an_atomic_does_not_write_while_its_link_is_down(pair):
    link = pair().train()
    link.b.memory_hung = True
    add = link.a.atomic(0, Operation.ADD, 1)
    link.run(30)
    link.b.retrain()
    link.b.memory_hung = False
    link.run(100)
    assert link.b.memory.read(0, 1) == b"\0"
    link.settle()
    assert (add.data, link.b.memory.read(0, 1)) == (0, b"\1")


def test_a_reset_of_the_completer_ends_its_hung_accesses(pair):
    link = pair().train()
    link.b.memory_hung = True
    link.a.write(0, b"x")
    link.run(30)
    link.b.reset()
    link.a.retrain()
    link.train()
    assert link.a.credits == (256, 256)


def test_a_hung_memory_times_out_once_and_all_recovers_with_it(pair):
    link = pair(timeout=600).train()
    link.b.memory_hung = True
    stuck = link.a.read(0, 1)
    assert 600 < cycles_until(link, lambda: link.a.timeouts) < 650
    assert cycles_until(link, lambda: stuck.done) == QUARANTINE
    later = link.a.write(0, b"x")
    link.run(1500)
    assert stuck.failed and not later.done
    assert (link.a.timeouts, link.watch.b.busy, link.a.link_up) == (1, 0, True)
    link.b.memory_hung = False
    link.settle()
    assert later.status == Status.OKAY
    link.b.memory_hung = True
    link.a.flush()
    link.run_until(lambda: link.a.timeouts == 2, 650)


def test_after_a_time_out_only_an_outage_of_a_running_epoch_counts(pair):
    link = pair(timeout=300).train()
    link.b.timeout, link.b.memory_hung = None, True
    link.a.flush()
    link.run_until(lambda: link.a.timeouts)
    link.b.retrain()
    link.train().run(400)
    assert link.a.timeouts == 1
    link.a.retrain()
    assert cycles_until(link, lambda: link.a.timeouts == 2) == 300


def test_a_far_end_that_never_becomes_ready_times_out(pair):
    link = pair(timeout=4000).train()
    link.b.memory_hung = True
    stuck = link.a.flush()
    link.run(30)
    end_epoch(link)
    assert cycles_until(link, lambda: stuck.done) == 4000 + QUARANTINE


def test_a_request_that_waits_for_credits_times_out(pair):
    link = pair(timeout=600, request_buffer=64).train()
    link.b.requests_stalled = True
    link.a.write(0, bytes(4096))
    link.run(500)
    assert not link.a.outstanding
    link.run_until(lambda: link.a.timeouts, 200)


def test_neither_idleness_nor_a_stalled_reader_is_a_stall(pair):
    link = pair(timeout=600).train()
    link.run(700)
    link.a.stalled = True
    ticket = link.a.flush()
    link.run(700)
    link.a.stalled = False
    link.settle()
    assert (ticket.status, link.a.timeouts) == (Status.OKAY, 0)


@pytest.mark.parametrize("identify", [True, False])
def test_busy_keeps_a_slow_memory_from_passing_for_a_hung_one(pair, identify):
    link = pair(timeout=1500, access_cycles=150, identify=identify).train()
    ticket = link.a.write(0, bytes(4096))
    link.run_until(lambda: ticket.done or link.a.timeouts)
    assert (ticket.status == Status.OKAY) == (link.watch.b.busy > 0) == identify


def test_busy_speaks_for_an_earlier_epoch_too(pair):
    link = pair(timeout=3500, access_cycles=350).train()
    link.b.timeout = None
    for _ in range(15):
        link.a.submit(Request(Kind.POSTED, data=(1,)))
    ticket = link.a.write(0, b"last")
    link.run(100)
    end_epoch(link)
    assert cycles_until(link, lambda: ticket.done) > 5000
    assert (link.a.timeouts, link.b.memory.read(0, 4)) == (0, b"last")


def test_responses_and_credits_show_progress_without_busy(pair):
    link = pair(timeout=600, access_cycles=100).train()
    ticket = link.a.read(0, 4096)
    link.settle()
    assert (ticket.status, link.watch.b.busy) == (Status.OKAY, 0)
    link.b.access_cycles, link.b.requests_stalled = 0, True
    for number in range(5):
        link.a.submit(Request(Kind.POSTED, data=(1,), chained=number > 0))
    flush = link.a.flush(chained=True)
    while not flush.done:
        link.run(400)
        link.b.requests_stalled = False
        link.run(1)
        link.b.requests_stalled = True
    assert (flush.status, link.a.timeouts) == (Status.OKAY, 0)
