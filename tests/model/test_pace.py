"""Pace (L8): the lag that it gives an end, the idles that it asks for (F6), and T12's limit."""

from dataclasses import asdict, replace

import pytest

from nvbrick_model import Deadlines, EndMonitor, Message, Partner, Wiring
from nvbrick_model.partner import end, sender

LAGS = [(1, 0), (2, 64), (4, 192)]


def broken_rules(link):
    """By end "a". The monitor of that end alone must find the same."""
    found = [violation for violation in link.monitor.violations if violation.end == "a"]
    assert found == link.end_monitors[0].violations
    return [violation.rule for violation in found]


def test_pace_is_bits_29_and_28():
    message = Message(window=0, lanes=0, version=0, pace=0b10, reserved=0b01)
    assert message.pack() == 0b01_10 << 28
    assert Message.unpack(message.pack()) == message


@pytest.mark.parametrize(("pace", "field"), [(1, 0), (2, 1), (4, 2)])
def test_a_partner_announces_its_pace(make_link, pace, field):
    link = make_link(a=Partner(pace=pace))
    link.run(40)
    assert link.monitor.a.message.pace == field


@pytest.mark.parametrize("make", [lambda: Partner(pace=3), lambda: Deadlines().at_pace(0)])
def test_there_is_no_other_pace(make):
    with pytest.raises(ValueError, match="pace must be 1, 2 or 4"):
        make()


@pytest.mark.parametrize(
    ("bits", "pace", "slack", "lag"),
    [
        (256, 1, 8, 0),
        (256, 2, 0, 64),
        (257, 2, 8, 64),
        (160, 4, 0, 192),
        (512, 4, 0, 192),
        (1024, 4, 32, 192),
    ],
)
def test_slack_and_lag(bits, pace, slack, lag):
    expected = {name: cycles + slack + lag for name, cycles in asdict(Deadlines()).items()}
    expected |= {"cable": 272, "deaf": 1000, "fresh": 320 + slack, "slack": slack}
    assert asdict(Deadlines().with_slack(bits).at_pace(pace)) == expected


def test_the_latency_of_a_bench_is_no_slack():
    assert Deadlines().extended(10).at_pace(4).nak == 64 + 10 + 192


def test_a_wide_port_has_slack_only_beyond_the_pace_that_it_announces():
    monitor, partner = EndMonitor(1, lane_bits=512), Partner(1, pace=2)
    for _ in range(4):
        monitor.sends(sum(partner.sends() << 128 * flit for flit in range(4)))
    assert monitor.reports[0].deadlines.nak == 64 + 16 + 64


def nak_after(link, cycles):
    """Damages a header, and makes "a" show that exactly so much later."""
    link.run(100)
    due = link.cycle + cycles
    link.a.alter_header = lambda header: replace(header, nak=int(link.cycle >= due))
    link.ba.flip(1)
    link.run(cycles + 10)


@pytest.mark.parametrize(("pace", "lag"), LAGS)
@pytest.mark.parametrize(("late", "expected"), [(0, []), (1, ["R7"])])
def test_each_end_has_the_lag_of_its_own_pace(make_link, pace, lag, late, expected):
    link = make_link(a=Partner(pace=pace), b=Partner(pace=4)).watch_each_end().train()
    link.b._sender.request_run = lambda: None
    link.a._retry_when_due = lambda: None
    nak_after(link, 64 + lag + late)
    assert broken_rules(link) == expected


def test_a_reset_may_change_the_pace_and_takes_the_lag_away(make_link):
    link = make_link(a=Partner(pace=4)).watch_each_end().train()
    link.a.alter_message = lambda message: replace(message, pace=0)
    link.a.reset()
    link.b.reset()
    link.train()
    assert broken_rules(link) == []
    nak_after(link, 65)
    assert broken_rules(link) == ["R7"]


@pytest.mark.parametrize(("fresh", "expected"), [(319, set()), (320, {"R9"})])
def test_lag_does_not_add_to_r9(make_link, monkeypatch, fresh, expected):
    monkeypatch.setattr(end, "FRESH_CYCLES", fresh)
    link = make_link(a=Partner(pace=4), b=Partner(window=4080)).watch_each_end().train()
    link.a._retry_when_due = lambda: None
    link.ba.cut()
    link.run(300)
    link.send(link.a, 40, flits=1)
    link.run(50)
    assert set(broken_rules(link)) == expected


@pytest.mark.parametrize(("pace", "pipeline"), [(2, 40), (4, 90)])
def test_ends_as_slow_as_their_lag_break_no_rule(make_link, monkeypatch, pace, pipeline):
    monkeypatch.setattr(end, "FRESH_CYCLES", 320 - 2 * pipeline)
    ends = {name: Partner(pace=pace) for name in "ab"}
    link = make_link(pipeline=pipeline, **ends).watch_each_end().train()
    link.run(8 * pipeline)
    sent = link.send(link.a, 60)
    link.run(100)
    link.ab.flip(1)
    link.drain()
    assert (list(link.b.received), link.b.crc_errors) == (sent, 1)
    assert broken_rules(link) == link.monitor.violations == []


def saturate(make_link, field, flits):
    """End "a" sends a stream to an end with this `pace` field, for longer than F6 lets it."""
    link = make_link(1, b=Partner(1, window=4080, skip=True)).watch_each_end()
    link.b.alter_message = lambda message: replace(message, pace=field)
    link.train()
    cycles = 2100 * min(1 << field, 4) + 100
    link.send(link.a, cycles // flits + 1, flits)
    return link, cycles


@pytest.mark.parametrize(("field", "spare"), [(1, 3), (2, 7), (3, 7)])
@pytest.mark.parametrize("flits", [1, 18])
def test_a_partner_gives_just_the_idles_that_the_far_pace_needs(make_link, field, spare, flits):
    link, cycles = saturate(make_link, field, flits)
    idles = link.monitor.a.idles
    link.run(cycles)
    assert (link.monitor.a.idles - idles, broken_rules(link)) == (spare, [])


@pytest.mark.parametrize(("field", "pace"), [(1, 2), (2, 4), (3, 4)])
@pytest.mark.parametrize("fault", ["one flit late", "one idle short", "as for a pace of 1"])
def test_too_few_idles_for_the_far_pace_are_caught(make_link, monkeypatch, field, pace, fault):
    link, cycles = saturate(make_link, field, 1)
    if fault == "one flit late":
        monkeypatch.setattr(sender, "SKIP_INTERVAL", 2100 + 1 / pace)
    elif fault == "one idle short":
        monkeypatch.setattr(sender, "spare_flits", lambda pace: 2 * pace - 2)
    else:
        monkeypatch.setattr(sender, "pace_of", lambda _: 1)
    link.run(cycles)
    assert set(broken_rules(link)) == {"F6"}
    expected = f"{2 * pace - 1} idles or marks in a row in every {2100 * pace} flits"
    assert f"{expected}, saw none in {2100 * pace}" in link.end_monitors[0].violations[0].message


def test_an_ends_own_lag_does_not_add_to_f6(make_link, monkeypatch):
    monkeypatch.setattr(sender, "SKIP_INTERVAL", 2101)
    link = make_link(1, a=Partner(1, pace=4), b=Partner(1, skip=True)).watch_each_end().train()
    link.send(link.a, 2200, flits=1)
    link.run(2200)
    assert broken_rules(link) == ["F6"]


@pytest.mark.parametrize(("a", "b", "lags"), [(2, 1, 64), (1, 4, 192), (4, 2, 256)])
@pytest.mark.parametrize(("max_cable", "too_long"), [(100, False), (99, True)])
def test_the_longest_round_trip_has_both_lags(make_link, a, b, lags, max_cable, too_long):
    ends = {"a": Partner(1, max_cable=max_cable, pace=a), "b": Partner(1, pace=b)}
    link = make_link(1, Wiring(1, 222 + lags // 2), **ends)
    link.ba.rewire(Wiring(1, 223 + lags // 2))
    link.run_until(lambda: link.a.round_trip)
    assert (link.a.round_trip, link.a.cable_too_long) == (456 + lags, too_long)


@pytest.mark.parametrize(("pace", "lag"), LAGS)
@pytest.mark.parametrize(("delay", "expected"), [(91, []), (92, ["T8"])])
def test_a_start_may_be_late_by_the_lag(make_link, pace, lag, delay, expected):
    link = make_link(1, a=Partner(1, pace=pace)).watch_each_end()
    link.a.start_delay = delay + lag
    link.train()
    assert broken_rules(link) == expected
    assert link.b.round_trip > delay + lag
