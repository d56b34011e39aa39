"""Each case makes end "a" break one rule, and the monitor must name that rule first."""

from dataclasses import replace

import pytest

from nvbrick_model import Deadlines, Packet, Partner, ProtocolError, Violation
from nvbrick_model.flit import MARK
from nvbrick_model.partner import end, sender, trainer
from nvbrick_model.training import Epoch, Phase

CASES = []
FOREVER = 10**6


def breaks(rule, text):
    def register(case):
        CASES.append(pytest.param(case, rule, text, id=f"{rule}-{case.__name__}"))
        return case

    return register


def rewrite(when=lambda record: True, **fields):
    """A hook that sets fields of the headers or messages that `when` picks."""
    return lambda record: replace(record, **fields) if when(record) else record


def mishear(link, change):
    """Make "a" take each frame for `change(message)`, or miss it if that is None."""
    hear = link.a._trainer._hear
    link.a._trainer._hear = lambda message: (heard := change(message)) and hear(heard)


def untag(link):
    """For a fault that on a tagged link would break an I rule first."""
    link.a = Partner(identify=False)


def reach(link, phase):
    link.run_until(lambda: link.a._trainer._phase_sent == phase)


@breaks("L3", "the start")
def wrong_keystream(link, patch):
    link.a.alter_word = lambda word: word ^ (link.a._trainer._tx_keys is not None)


@breaks("T1", "lanes [2]")
def bad_symbol(link, patch):
    link.a.alter_word = lambda word: word ^ (link.cycle == 50) << 32


@breaks("T1", "begin on all lanes")
def inverted_lane(link, patch):
    link.a.alter_word = lambda word: word and word ^ 0xFFFF


@breaks("T2", "reserved=1")
def reserved_bit(link, patch):
    link.a.alter_message = rewrite(reserved=1)


@breaks("T2", "window=9")
def window_changes(link, patch):
    link.a.alter_message = rewrite(lambda message: message.phase == Phase.READY, window=9)


@breaks("T2", "reach=1")
def reach_changes(link, patch):
    link.a.alter_message = rewrite(lambda message: message.phase == Phase.READY, reach=1)


@breaks("T2", "pace=1")
def pace_changes(link, patch):
    link.a.alter_message = rewrite(lambda message: message.phase == Phase.READY, pace=1)


@breaks("T2", "pace=3")
def unused_pace(link, patch):
    link.a.alter_message = rewrite(pace=3)


@breaks("T4", "no frame heard before")
def listens_early_for_its_reach(link, patch):
    link.a.alter_message = rewrite(reach=1)


@breaks("T4", "no frame heard before")
def listens_early(link, patch):
    patch(trainer, "DEAF_CYCLES", 800)


@breaks("T4", "SEEKING after a restart")
def restarts_locked(link, patch):
    link.a.alter_message = rewrite(phase=Phase.LOCKED)


@breaks("T5", "until a frame is heard")
def locks_with_a_dead_lane(link, patch):
    link.ba.cut(lanes=1)
    link.a.alter_message = rewrite(lambda _: link.cycle > 1100, phase=Phase.LOCKED)


@breaks("T6", "saw READY")
def ready_on_seeking(link, patch):
    link.ab.cut()
    mishear(link, rewrite(phase=Phase.LOCKED))


@breaks("T6", "a READY frame within 96")
def stays_locked(link, patch):
    mishear(link, rewrite(phase=Phase.SEEKING))


@breaks("T7", "LOCKED after SEEKING")
def skips_locked(link, patch):
    link.a.alter_message = rewrite(lambda message: message.phase, phase=Phase.READY)


@breaks("T8", "to arrive first")
def starts_unasked(link, patch):
    link.b.alter_message = rewrite(lambda message: message.phase, phase=Phase.LOCKED)
    link.b._trainer._begin_frame_or_start = never_start(link.b._trainer)
    mishear(link, lambda message: replace(message, phase=2 * bool(message.phase)))


@breaks("T8", "a READY frame before")
def starts_from_locked(link, patch):
    link.a.alter_message = rewrite(lambda message: message.phase, phase=Phase.LOCKED)


@breaks("T8", "between frames")
def starts_inside_a_frame(link, patch):
    link.run_until(lambda: link.a._trainer._may_start)
    link.a._trainer._words.pop()


@breaks("T8", "the start within 96")
def never_starts(link, patch):
    link.a._trainer._begin_frame_or_start = never_start(link.a._trainer)


def never_start(state):
    begin = state._begin_frame_or_start

    def begin_frame():
        state._may_start = False
        begin()

    return begin_frame


@breaks("T9", "32 zero flits")
def too_few_zeros(link, patch):
    link.run_until(lambda: link.a._trainer._zeros_sent == 5)
    link.a._trainer._zeros_sent = 32
    link.a._trainer._rx_keys = iter(range(FOREVER))


@breaks("T9", "until the far end starts")
def up_alone(link, patch):
    link.b._trainer._begin_frame_or_start = never_start(link.b._trainer)
    link.run_until(lambda: link.a._trainer._zeros_sent == 40)
    link.a._trainer._rx_keys = iter(range(FOREVER))


@breaks("T10", "nothing heard")
def waits_for_ever(link, patch):
    patch(trainer, "TIMEOUT", FOREVER)
    link.ab.cut()
    reach(link, Phase.LOCKED)
    link.ba.cut()


@breaks("T10", "a restart within")
def ignores_seeking(link, patch):
    link.b.alter_message = rewrite(lambda message: message.phase, phase=Phase.LOCKED)
    reach(link, Phase.READY)
    mishear(link, rewrite(phase=Phase.LOCKED))
    link.b.alter_message = rewrite(phase=Phase.SEEKING)
    link.b._trainer._begin_frame_or_start = never_start(link.b._trainer)
    link.ab.cut()


@breaks("T11", "no good header")
def stays_up(link, patch):
    patch(end, "TIMEOUT", 2400)
    link.train().ba.cut()


@breaks("F2", "saw 19")
def reserved_length(link, patch):
    link.train().a.alter_header = rewrite(length=19)


@breaks("F3", "0x1")
def dirty_idle(link, patch):
    link.train().a.alter_header = rewrite(transaction=1)


@breaks("F4", "saw 21")
def short_run(link, patch):
    patch(sender, "RUN_MARKS", 21)


@breaks("F4", "an idle after")
def packet_ends_run(link, patch):
    untag(link)
    link.a.alter_header = rewrite(lambda header: header.is_idle, length=1)


@breaks("F5", "a payload flit")
def payload_like_marks(link, patch):
    patch(sender, "SENDER_LIKENESS", 5)
    for _ in range(2):
        link.a.send(Packet(MARK % 2**32, (MARK % 2**32,) * 17))


@breaks("F6", "none in 2100")
def no_skip(link, patch):
    patch(sender, "SKIP_INTERVAL", 2101)
    link.b.alter_message = rewrite(skip=1)
    link.send(link.a, 2200, flits=1)


@breaks("F7", "a run within 64")
def idles_first(link, patch):
    untag(link)
    link.a.alter_header = rewrite(transaction=0)


@breaks("F7", "a run within 64")
def stays_started(link, patch):
    link.run_until(lambda: link.a._trainer._zeros_sent)
    link.a._trainer._zeros_sent = -200


@breaks("C2", "4 payload flits")
def payload_changes_after_the_crc(link, patch):
    link.train().send(link.a, 1, flits=5)
    link.run(2)
    cycle = link.cycle
    link.a.alter_word = lambda word: word ^ (link.cycle == cycle)


@breaks("R1", "in an idle")
def idle_number(link, patch):
    link.train().a.alter_header = rewrite(number=1)


@breaks("R1", "packet 3, saw 4")
def skipped_number(link, patch):
    link.a.alter_header = rewrite(lambda header: header.length and header.number == 3, number=4)
    link.send(link.a, 5)


@breaks("R3", "from 0 to 0, saw 1")
def acks_a_damaged_packet(link, patch):
    link.train().send(link.b, 1, flits=3)
    link.run(1)
    link.ba.flip(1)
    link.run(4)
    link.a.alter_header = rewrite(ack=1)


@breaks("R3", "from 5 to 5, saw 4")
def ack_moves_back(link, patch):
    link.send(link.b, 5)
    link.drain()
    link.a.alter_header = rewrite(ack=4)


@breaks("R3", "in a new epoch")
def opens_with_another_ack(link, patch):
    link.a.alter_header = rewrite(ack=5)


@breaks("R3", "until ack 0")
def sends_before_the_opening(link, patch):
    link.b.alter_header = rewrite(ack=127)
    link.train().a._sender._opened = True
    link.send(link.a, 1)


@breaks("R5", "384 flits unacknowledged, saw 385")
def overruns_the_window(link, patch):
    mishear(link, rewrite(window=25))
    link.b.stalled = True
    link.send(link.a, 80, flits=5)


@breaks("R5", "127 packets")
def too_many_packets(link, patch):
    patch(sender, "MAX_UNACKNOWLEDGED", 128)
    link.b.stalled = True
    link.send(link.a, 128, flits=1)


def leave_unacknowledged(link):
    link.train().b.stalled = True
    link.send(link.a, 3, flits=2)
    link.run(20)


@breaks("R6", "a replay from packet 0")
def replay_skips_a_packet(link, patch):
    leave_unacknowledged(link)
    link.a._sender.acknowledge(1)
    link.ab.flip(1)


@breaks("R6", "packet 3, saw 0")
def goes_back_without_a_run(link, patch):
    leave_unacknowledged(link)
    link.a._sender._next_index = 0


@breaks("R6", "packet 0 unchanged")
def replay_differs(link, patch):
    leave_unacknowledged(link)
    link.a.alter_header = rewrite(lambda header: header.length, transaction=1)
    link.ab.flip(1)


def settle_framing(link):
    """A packet proves to the monitor that "a" is framed."""
    link.send(link.a, 1)
    link.train().run(100)


@breaks("R7", "nak 0 on coming up")
def comes_up_with_nak(link, patch):
    link.a.alter_header = rewrite(nak=1)


@breaks("R7", "a change of nak for a header that is not good")
def never_naks(link, patch):
    link.a.alter_header = rewrite(nak=0)
    settle_framing(link)
    link.ba.flip(1)


@breaks("F9", "to be framed by the run that ended in cycle")
def stays_lost_after_a_run(link, patch):
    settle_framing(link)
    link.a.alter_header = rewrite(nak=1)


@breaks("F8", "to stay framed")
def loses_framing_for_nothing(link, patch):
    settle_framing(link)
    link.send(link.b, 1)
    link.drain()
    link.a.alter_header = rewrite(nak=1)


@breaks("R7", "a mark within 64")
def ignores_nak(link, patch):
    untag(link)
    settle_framing(link)
    link.a.alter_header = rewrite(transaction=0)
    link.ab.flip(1)


@breaks("R8", "a run every 1024")
def never_retries(link, patch):
    untag(link)
    link.train().a.alter_header = rewrite(transaction=0)
    link.ba.cut()


@breaks("R9", "last 320 cycles")
def sends_into_silence(link, patch):
    patch(end, "FRESH_CYCLES", 400)
    link.train().ba.cut()
    link.run(330)
    link.send(link.a, 1)


@breaks("E1", "saw RUNNING")
def born_running(link, patch):
    link.a.alter_message = rewrite(epoch=Epoch.RUNNING)


@breaks("E2", "no later than LOCKED")
def locks_while_new(link, patch):
    link.a.alter_message = rewrite(epoch=Epoch.NEW)


@breaks("E2", "NEW until")
def pairs_with_a_running_end(link, patch):
    link.train().ab.cut()
    link.a.reset()
    link.b.retrain()
    mishear(link, rewrite(epoch=Epoch.NEW))


@breaks("E3", "until a good header")
def runs_too_soon(link, patch):
    link.a.alter_message = rewrite(lambda message: message.phase == 2, epoch=Epoch.RUNNING)


@breaks("E3", "RUNNING after a good header")
def stays_paired(link, patch):
    settle_framing(link)
    link.a.alter_message = rewrite(epoch=Epoch.PAIRED)
    link.a.retrain()


@breaks("E5", "on hearing NEW")
def misses_a_peer_reset(link, patch):
    link.train().b.reset()
    link.a.retrain()
    mishear(link, rewrite(epoch=Epoch.PAIRED))


@breaks("E5", "PAIRED within 96")
def misses_a_peer_reset_while_locked(link, patch):
    link.train().ab.cut()
    link.a.retrain()
    link.b.retrain()
    link.run(1)
    reach(link, Phase.LOCKED)
    mishear(link, rewrite(epoch=Epoch.PAIRED))
    link.b.reset()


@breaks("E5", "RUNNING until NEW")
def invents_a_peer_reset(link, patch):
    link.train().a.retrain()
    link.b.retrain()
    mishear(link, rewrite(epoch=Epoch.NEW))


@breaks("T2", "identify=0")
def identify_changes(link, patch):
    link.a.alter_message = rewrite(lambda message: message.phase == Phase.READY, identify=0)


@breaks("I1", "a tag, as both set identify")
def offers_tags_and_sends_none(link, patch):
    mishear(link, rewrite(identify=0))


@breaks("I1", "no tag unless both")
def sends_tags_unasked(link, patch):
    link.b = Partner(identify=False)
    mishear(link, rewrite(identify=1))


def provoke_a_run(link):
    """Damage what "b" receives, so that its nak asks "a" for a run."""
    link.ab.flip(1)


@breaks("I1", "until the epoch ends")
def draws_again_in_a_retraining(link, patch):
    link.train().a.retrain()
    link.b.retrain()
    link.a._recognition.tag = None


@breaks("I2", "a tag idle after the marks")
def closes_a_run_with_a_plain_idle(link, patch):
    link.train().a.alter_header = rewrite(lambda header: not header.is_mark, transaction=0)
    provoke_a_run(link)


@breaks("I2", "only after marks")
def sends_a_tag_idle_alone(link, patch):
    link.train().a._sender._run_left = 1


@breaks("I2", "bits 82:81")
def dirty_tag_idle(link, patch):
    link.a.alter_tag_idle = rewrite(reserved=2)


@breaks("I3", "saw 0x0000")
def never_salts(link, patch):
    link.a.alter_salt = lambda salt: 0


@breaks("I3", "saw that of C2")
def stops_salting(link, patch):
    link.train().a.alter_salt = lambda salt: 0


@breaks("I3", "the CRC of C2 in a tag idle")
def salts_a_tag_idle(link, patch):
    link.train()
    sender = link.a._sender
    header_flit, salt = sender.header_flit, link.a.tag & 0xFFFF
    sender.header_flit = lambda *given: (sender._run_left == 1) * salt << 103 ^ header_flit(*given)
    provoke_a_run(link)


@breaks("I4", "no echo until a tag arrives")
def echoes_too_soon(link, patch):
    link.b.alter_header = rewrite(transaction=0)
    link.a.alter_tag_idle = rewrite(echoes=1)


@breaks("I4", "saw echo 0x0000")
def wrong_echo(link, patch):
    link.a.alter_tag_idle = rewrite(echo=0)


@breaks("I4", "has known its partner since")
def stops_echoing(link, patch):
    link.train().run(64)
    link.a.alter_tag_idle = rewrite(echoes=0)
    provoke_a_run(link)


@breaks("I4", "an echo within 128")
def never_echoes(link, patch):
    link.a.alter_tag_idle = rewrite(echoes=0)


@breaks("I5", "until its tag is echoed")
def trusts_a_tag_with_no_echo(link, patch):
    link.b.alter_tag_idle = rewrite(echoes=0)
    hear = link.a._hear_tags
    link.a._hear_tags = lambda tag_idle: hear(replace(tag_idle, echoes=1, echo=link.a.tag & 0xFFFF))
    link.send(link.a, 1)


def overlook_a_stranger(link, **fields):
    link.train().a._recognition.is_from_stranger = lambda tag_idle: False
    link.b.alter_tag_idle = rewrite(**fields)
    link.b._sender.request_run()


@breaks("I6", "a restart for a stranger")
def overlooks_another_tag(link, patch):
    overlook_a_stranger(link, tag=0)


@breaks("I6", "a restart for a stranger")
def overlooks_another_echo(link, patch):
    overlook_a_stranger(link, echo=0)


@breaks("I6", "a restart for a stranger")
def overlooks_a_change_of_identify(link, patch):
    link.train().ab.cut()
    link.a.retrain()
    link.b.retrain()
    link.b.alter_message = rewrite(identify=0)
    link.a._trainer._on_stranger = None


@pytest.mark.parametrize(("case", "rule", "text"), CASES)
def test_rule_fires(make_link, monkeypatch, case, rule, text):
    link = make_link().watch_each_end()
    case(link, monkeypatch.setattr)

    def found():
        return [violation for violation in link.monitor.violations if violation.end == "a"]

    link.run_until(found, limit=4000)
    assert found()[0].rule == rule, found()
    assert text in found()[0].message

    # An end's own ports are enough, though a deadline may be longer.
    alone = link.end_monitors[0].violations
    link.run_until(lambda: alone, limit=200)
    assert alone[0].rule == rule, alone


def test_deadlines_are_the_users_to_set(make_link):
    link = make_link(pipeline=10, deadlines=Deadlines(nak=15))
    settle_framing(link)
    link.ba.flip(1)
    link.run(100)
    assert [(found.end, found.rule) for found in link.monitor.violations] == [("a", "R7")]


def test_the_cable_excuses_nothing_and_the_list_is_capped(make_link):
    link = make_link().train()
    link.ab.cut()
    link.a.alter_header = rewrite(number=9)
    cycle = link.cycle
    link.run(100)
    first = Violation("R1", cycle, "a", "expected number 0 in an idle or a mark, saw 9")
    assert (link.monitor.violations[0], len(link.monitor.violations)) == (first, 10)
    with pytest.raises(ProtocolError, match=f"cycle {cycle}: end a breaks R1: expected number 0"):
        link.monitor.check()
