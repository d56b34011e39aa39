"""Long cables: reach (L5), the timers that it scales, and the cable that is too long (T12)."""

from dataclasses import replace

import pytest

from nvbrick_model import Channel, Message, Partner, Wiring
from nvbrick_model.partner import end
from nvbrick_model.transaction import Peer, TransactionMonitor


@pytest.fixture
def cabled(make_link):
    def make(delay, a, b, lanes=8, skew=(), **options):
        ends = {"a": Partner(lanes, max_cable=a), "b": Partner(lanes, max_cable=b)}
        return make_link(lanes, Wiring(lanes, delay, skew), **ends, **options)

    return make


def violations(link):
    return [found for each in (link.monitor, *link.end_monitors) for found in each.violations]


def trade(link, count, during=lambda: None):
    from_a, from_b = link.send(link.a, count), link.send(link.b, count)
    during()
    link.drain(60_000)
    assert (list(link.b.received), list(link.a.received)) == (from_a, from_b)
    assert violations(link) == []


def test_reach_is_bits_27_and_26():
    message = Message(1, 8, 0, 0, 0, 24, 0, 1, 0b10, reach=2, pace=1)
    assert message.pack() >> 24 == 0b1001_10_1_0
    assert Message.unpack(message.pack()) == message


@pytest.mark.parametrize(
    ("max_cable", "field"), [(1, 0), (256, 0), (257, 1), (513, 2), (1024, 2), (2048, 3)]
)
def test_an_end_announces_the_least_reach_that_covers_its_cable(cabled, max_cable, field):
    link = cabled(0, max_cable, 256)
    link.run(40)
    assert link.monitor.a.message.reach == field


@pytest.mark.parametrize(("a", "b", "k"), [(256, 1024, 1), (1024, 512, 2)])
def test_ends_of_different_reach_go_by_the_smaller(cabled, a, b, k):
    link = cabled(256 * k, a, b, lanes=2).watch_each_end()
    trade(link, 10)
    link.ab.cut()
    link.ba.cut()
    link.run(2000 * k)
    assert link.a.link_up and link.b.link_up
    link.run(200 * k)
    assert not link.a.link_up and not link.b.link_up
    assert violations(link) == []


@pytest.mark.parametrize("delay", [750, 1024])
def test_a_long_cable_carries_packets_through_errors_and_an_outage(cabled, seed, delay):
    link = cabled(delay, 1024, 1024)
    link.ab, link.ba = (Channel(link.ab.wiring, seed=seed + index) for index in range(2))

    def trouble():
        link.run_until(lambda: link.a.received and link.b.received)
        link.ab.burst(0, 20)
        link.ba.burst(3, 20)
        link.run(3 * delay)
        assert link.a.crc_errors and link.b.crc_errors and link.a.pending and link.b.pending
        assert link.monitor.a.hits and link.monitor.b.hits
        link.ab.cut("noise")
        link.ba.cut()
        link.run_until(lambda: not link.a.link_up and not link.b.link_up)
        link.ab.restore()
        link.ba.restore()

    trade(link, 130, trouble)
    assert (link.a.recoveries, link.a.peer_resets, link.a.cable_too_long) == (1, 0, False)
    assert 2 * delay < link.a.round_trip < 2 * delay + 224


@pytest.mark.parametrize(("delay", "a", "b"), [(750, 256, 256), (400, 512, 256), (200, 32, 32)])
def test_too_long_a_cable_is_refused_until_it_is_short(cabled, rng, delay, a, b):
    link = cabled(delay, a, b).watch_each_end()
    link.run(rng.randrange(64))
    link.b.reset()

    def too_long():
        assert (link.a.cable_too_long, link.a.round_trip) == (False, 0)
        link.run_until(lambda: link.a.cable_too_long and link.b.cable_too_long, 6000)
        link.run(delay + 100)
        assert min(link.a.round_trip, link.b.round_trip) > 2 * delay
        assert link.a.cable_too_long and link.b.cable_too_long
        assert link.monitor.a.marks == link.monitor.b.marks == 0
        assert not link.a.received and not link.b.received
        link.ab.rewire(Wiring(delay=20))
        link.ba.rewire(Wiring(delay=20))

    trade(link, 5, too_long)
    assert not link.a.cable_too_long and not link.b.cable_too_long


def test_the_limit_is_twice_the_cable_and_256(cabled):
    verdicts = {}
    for max_cable in (256, 100, 99):  # with 1 lane a frame is short, so the trip is steady
        link = cabled(222, max_cable, 256, lanes=1)
        link.ba.rewire(Wiring(1, 223))
        link.run_until(lambda link=link: link.a.round_trip)
        verdicts[max_cable] = link.a.round_trip, link.a.cable_too_long
    assert verdicts == {256: (456, False), 100: (456, False), 99: (456, True)}


@pytest.mark.parametrize("cable", [1, 300])
def test_the_longest_lawful_cable_is_never_refused(cabled, rng, lanes, cable):
    width = 128 // lanes
    skew = (*[16 * width - 224] * (lanes - 1), 16 * width)  # L5: the slowest lane has 16 more
    link = cabled(cable, cable, cable, lanes, skew)
    link.run(rng.randrange(64))
    link.b.reset()
    link.run_until(lambda: link.a.round_trip and link.b.round_trip)
    assert max(link.a.round_trip, link.b.round_trip) < 2 * cable + 224
    assert not link.a.cable_too_long and not link.b.cable_too_long


def test_an_end_that_comes_up_over_too_long_a_cable_breaks_no_rule(cabled, monkeypatch):
    monkeypatch.setattr("nvbrick_model.reach.ROUND_TRIP_MARGIN", 1000)
    trade(cabled(200, 32, 32).watch_each_end(), 5)


@pytest.mark.parametrize(("rule", "timeout", "retry"), [("T11", 4200, 1000), ("R8", 2100, 2000)])
def test_long_timers_against_a_short_reach_are_caught(cabled, monkeypatch, rule, timeout, retry):
    link = cabled(5, 512, 256).watch_each_end().train()
    monkeypatch.setattr(end, "TIMEOUT", timeout)
    monkeypatch.setattr(end, "MAX_RETRY", retry)
    monkeypatch.setattr(end, "RETRY_MARGIN", retry)
    link.ba.cut()
    link.run(2300)
    for monitor in (link.monitor, link.end_monitors[0]):
        assert {found.rule for found in monitor.violations if found.end == "a"} == {rule}


@pytest.mark.parametrize(("rule", "timeout", "retry"), [("T11", 2300, 1000), ("R8", 2100, 1050)])
def test_a_longer_reach_still_has_deadlines(cabled, monkeypatch, rule, timeout, retry):
    link = cabled(5, 512, 512, lanes=1).train()
    monkeypatch.setattr(end, "TIMEOUT", timeout)
    monkeypatch.setattr(end, "MAX_RETRY", retry)
    monkeypatch.setattr(end, "RETRY_MARGIN", 2 * retry)
    link.ba.cut()
    link.run(2000)
    assert violations(link) == []
    link.run(2500)
    assert {found.rule for found in violations(link) if found.end == "a"} == {rule}


def test_a_reset_may_shorten_the_reach_between_two_frames(cabled):
    link = cabled(0, 256, 256).watch_each_end()
    link.a.alter_message = lambda message: replace(message, reach=3 * (link.cycle < 10))
    link.train()
    assert violations(link) == []


def test_a_peers_guard_time_goes_by_its_own_reach(make_link):
    link = make_link(1, a=Peer(1, max_cable=512), b=Peer(1))
    TransactionMonitor(link.monitor)
    link.train().b.requests_stalled = True
    ticket = link.a.read(0, 16)
    link.run(100)
    link.a.abandon()
    link.b.retrain()
    link.run(2 * 2560 - 10)
    assert link.a.link_up and not ticket.done
    link.run(20)
    assert ticket.failed
    assert violations(link) == []
