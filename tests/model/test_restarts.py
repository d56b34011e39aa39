"""Restarts with no zeros (T4): a frame follows a flit in the very next word."""

import pytest

from nvbrick_model import Deadlines, EndMonitor, Message, Packet, Partner
from nvbrick_model.training import Epoch, frame_words

DEAF = 16  # a short one, so that there is time to try every place


@pytest.mark.parametrize(
    ("action", "zeros"), [(Partner.retrain, 0), (Partner.abandon, 0), (Partner.reset, 4)]
)
def test_a_partner_sends_zeros_only_for_a_reset(action, zeros):
    end, word = Partner(), 0
    assert [end.step(0) for _ in range(4)] == [0] * 4
    while not end.link_up:
        word = end.step(word)
    action(end)
    assert [end.step(0) for _ in range(zeros + 1)] == [0] * zeros + frame_words(Message(), 8)[:1]


@pytest.mark.parametrize("abandons", [False, True])
def test_a_restart_may_come_anywhere(monkeypatch, rng, lanes, abandons):
    monkeypatch.setattr("nvbrick_model.partner.trainer.DEAF_CYCLES", DEAF)
    end, life, epochs = Partner(lanes), [0], []
    for flits in (1, 18, 2):
        end.send(Packet.random(rng, flits))
    while end.pending:
        life.append(end.step(life[-1]))
        epochs.append(end._trainer.epoch)
        if not end._trainer._tx_keys:
            start = len(life)
    for cut in range(start - 2, len(life)):
        epoch = Epoch.NEW if abandons else epochs[cut - 2]
        message = Message(lanes=lanes, epoch=epoch, identify=1)
        monitor = EndMonitor(lanes, Deadlines(deaf=DEAF))
        for word in life[:cut] + (frame_words(message, lanes) * 20)[:80]:
            monitor.sends(word)
            monitor.receives(word)
        statistics = monitor.reports[0].statistics
        assert (monitor.violations, statistics.restarts, statistics.message) == ([], 1, message)


@pytest.mark.parametrize(("deaf", "expected"), [(938, []), (920, ["T4"])])
def test_frames_that_pass_for_payload_count_towards_the_deaf_time(
    make_link, monkeypatch, deaf, expected
):
    link = make_link(1).train()
    link.send(link.a, 1, flits=18)
    link.run(1)
    # Its frames may have taken 64 cycles to show, so the least lawful wait for LOCKED is 936.
    monkeypatch.setattr("nvbrick_model.partner.trainer.DEAF_CYCLES", deaf)
    link.a.retrain()
    link.run(100)
    link.b.retrain()
    link.run(900)
    assert [found.rule for found in link.monitor.violations][:1] == expected
