"""The edges of the rules for the start (T9, F7), the window (R5), acks (R6) and credits (V3)."""

from dataclasses import replace

import pytest

from nvbrick_model import Deadlines, Partner, Wiring
from nvbrick_model.training import Phase
from nvbrick_model.transaction import Credits, Kind, Peer, Request, TransactionMonitor

SETTLE, REFUND = 64, 256
RUN = 23  # 22 marks and an idle


def broken_rules(link):
    """They must be the same for the monitor of the link, and for that of end "a" alone."""
    assert link.monitor.violations == link.end_monitors[0].violations
    return [(found.end, found.rule) for found in link.monitor.violations]


def run_to(link, cycle):
    """The next word that is sent is then that of `cycle`."""
    assert link.cycle <= cycle
    link.run(cycle - link.cycle)


@pytest.mark.parametrize(("idles", "expected"), [(60, []), (65, [("a", "F7")])])
def test_idles_may_come_between_the_zeros_and_the_first_mark(make_link, idles, expected):
    link, headers = make_link().watch_each_end(), []

    def idle_at_first(header):
        headers.append(header)
        if len(headers) > idles:
            return header
        link.a._sender.request_run()
        return replace(header, transaction=0)

    link.a.alter_header = idle_at_first
    link.train()
    assert broken_rules(link) == expected


def test_a_start_that_a_restart_interrupts_binds_to_nothing(make_link):
    link = make_link(wiring=Wiring(delay=100)).watch_each_end()
    link.run(300)
    link.a.retrain()  # so that "b" starts first
    link.run_until(lambda: link.b._trainer._tx_keys)
    link.run(60)
    # An end may finish its frame and go straight on (T4), so the restart shows only later.
    rest_of_frame = link.a._trainer._words
    link.a.retrain()
    link.a._trainer._words = rest_of_frame
    link.b.retrain()
    link.train()
    assert broken_rules(link) == []


@pytest.mark.parametrize(
    ("cut", "packets", "expected"), [(0, 0, [("a", "F9")]), (40, 0, []), (40, 1, [("a", "F9")])]
)
def test_an_end_that_lacked_a_lane_may_be_lost_until_it_shows_otherwise(
    make_link, cut, packets, expected
):
    link = make_link(wiring=Wiring(delay=100)).watch_each_end()
    link.run_until(lambda: link.a._trainer._phase_sent == Phase.LOCKED)
    link.run(40)
    link.ba.cut(lanes=4)
    link.run(cut)
    link.ba.restore()
    link.train().send(link.a, packets)
    link.run(300)
    link.a._nak_is_due = True
    link.run(10)
    assert broken_rules(link) == expected


@pytest.mark.parametrize(
    ("cut_at", "find_lanes", "wait", "expected"),
    [
        pytest.param(1100, 600, 300, [], id="in_doubt"),
        pytest.param(880, 600, 300, [("a", "F9")], id="found_before_locking"),
        pytest.param(1100, 64, 300, [("a", "F9")], id="found_before_the_start"),
        pytest.param(1100, 600, 1200, [("a", "F9")], id="sends_no_run"),
    ],
)
def test_the_doubt_about_a_lane_has_bounds(make_link, cut_at, find_lanes, wait, expected):
    deadlines = Deadlines(find_lanes=find_lanes)
    link = make_link(wiring=Wiring(delay=100), deadlines=deadlines)
    link.watch_each_end(deadlines=deadlines).run(cut_at)
    link.ba.cut(lanes=4)
    link.run(40)
    link.ba.restore()
    link.train().run(wait)
    link.a._nak_is_due = True
    link.run(10)
    assert broken_rules(link) == expected


@pytest.mark.parametrize("announced", [2, 24])
@pytest.mark.parametrize(("window", "expected"), [(None, []), (65, ["R5"])])
def test_the_far_window_stays_for_the_epoch(make_link, announced, window, expected):
    link = make_link(b=Partner(window=64)).train()
    link.b.alter_message = lambda message: replace(message, window=announced)
    link.a.retrain()
    link.b.retrain()
    link.train().b.stalled = True
    link.a._sender.far_window = window or link.a._sender.far_window
    link.send(link.a, 100, flits=1)
    link.run(200)
    assert link.monitor.a.packets == (window or 64)
    assert [found.rule for found in link.monitor.violations if found.end == "a"] == expected


def overlook_an_acknowledgement(link):
    """Makes "a" send a packet and ignore its `ack`, and gives the cycle in which that arrived."""
    acks = []
    link.watch_each_end().train().a._sender.acknowledge = acks.append
    link.send(link.a, 1, flits=1)
    link.run_until(lambda: 1 in acks)
    # An end takes a word in the cycle after its arrival, and that cycle is now over.
    return link.cycle - 2


def replay_at(link, cycle):
    run_to(link, cycle - RUN)
    link.a._sender.request_run()
    run_to(link, cycle)
    assert link.monitor.a.replayed_packets == 0
    link.run(1)
    assert link.monitor.a.replayed_packets == 1


@pytest.mark.parametrize(("late", "expected"), [(0, []), (1, [("a", "R6")])])
def test_a_settled_packet_is_not_replayed(make_link, late, expected):
    link = make_link()
    replay_at(link, overlook_an_acknowledgement(link) + SETTLE + late)
    assert broken_rules(link) == expected


def test_a_header_that_takes_the_ack_back_starts_the_settling_again(make_link):
    link = make_link()
    arrived = overlook_an_acknowledgement(link)
    link.b.alter_header = lambda header: replace(header, ack=int(link.cycle != arrived + 10))
    replay_at(link, arrived + SETTLE + 5)
    assert [found.end for found in link.monitor.violations] == ["b"]


def test_nothing_settles_at_an_end_that_is_lost(make_link):
    link = make_link()
    arrived = overlook_an_acknowledgement(link)
    link.ba.cut()
    link.a._retry_when_due = lambda: None
    replay_at(link, arrived + 2 * SETTLE)
    assert broken_rules(link) == []


@pytest.fixture
def miser(make_link):
    """A link whose end "a" keeps the next request credit that it should give back."""
    link = make_link(a=Peer(), b=Peer()).watch_each_end()
    for monitor in (link.monitor, link.end_monitors[0]):
        TransactionMonitor(monitor)
    link.train().run(200)
    link.a._owed = Credits(request=-1)
    return link


@pytest.mark.parametrize(("late", "expected"), [(0, []), (1, [("a", "V3")])])
def test_a_credit_comes_back_in_time(miser, late, expected):
    ticket = miser.b.read(0, 16)
    miser.run_until(lambda: ticket.done and not miser.a.pending)
    first_free_cycle = miser.cycle - 2 + SETTLE + 1
    run_to(miser, first_free_cycle + REFUND + late - 1)
    # A peer sends what it owes in the cycle after it learns of it.
    miser.a._owed = Credits(request=1)
    packets = miser.monitor.a.packets
    miser.run(1)
    assert miser.monitor.a.packets == packets
    miser.run(1)
    assert miser.monitor.a.packets == packets + 1
    miser.run(2 * REFUND)
    assert broken_rules(miser) == expected


def test_no_cycle_is_free_while_a_packet_is_unacknowledged(miser):
    miser.b.stalled = True
    miser.b.read(0, 16)
    miser.run(4 * REFUND)
    assert broken_rules(miser) == []
    miser.b.stalled = False
    miser.run(2 * REFUND)
    assert broken_rules(miser) == [("a", "V3")]


def test_a_credit_is_owed_only_once_the_wire_shows_that_its_flit_has_left(miser):
    miser.b.submit(Request(Kind.POSTED, data=(1,)))
    miser.b.read(0, 16)
    miser.run(4 * REFUND)
    assert broken_rules(miser) == []
    miser.b.flush(chained=True)
    miser.run(2 * REFUND)
    assert broken_rules(miser) == [("a", "V3")]


def test_both_bounds_are_the_users_to_set(make_link):
    link = make_link(a=Peer(), b=Peer(), deadlines=Deadlines(settle=10, refund=10))
    TransactionMonitor(link.monitor)
    link.train().a._owed = Credits(request=-1)
    link.b.read(0, 16)
    link.run(SETTLE)
    assert [(found.end, found.rule) for found in link.monitor.violations] == [("a", "V3")]
