"""Partner against partner: packets must arrive, and the monitor must find nothing."""

import re
from dataclasses import replace
from itertools import islice
from pathlib import Path
from random import Random

import pytest

from nvbrick_model import Channel, Header, Message, Monitor, Packet, Partner, Wiring
from nvbrick_model.deframer import Deframer
from nvbrick_model.flit import MARK
from nvbrick_model.lanes import unstripe
from nvbrick_model.scrambler import keystream
from nvbrick_model.training import frame_words


def crooked(lanes, delay=5):
    skew = (75, 11, 40, 12, 59, 27, 70, 33)[:lanes]
    return Wiring(lanes, delay, skew, reverse=True, invert=0b10010101 % (1 << lanes))


def trade(link, count=60, during=lambda: None, limit=20_000):
    link.a.received.clear()
    link.b.received.clear()
    from_a, from_b = link.send(link.a, count), link.send(link.b, count)
    during()
    link.drain(limit)
    assert list(link.b.received) == from_a
    assert list(link.a.received) == from_b
    link.monitor.check()
    return from_a


@pytest.mark.parametrize(("delay", "pipeline"), [(0, 0), (256, 15)])
def test_crooked_cable(make_link, lanes, delay, pipeline):
    seen = {"a": [], "b": []}
    wiring = crooked(lanes, delay)
    link = make_link(lanes, wiring, pipeline, on_packet=lambda end, p: seen[end].append(p))
    sent = trade(link, 150)
    assert seen["a"] == sent
    assert (link.a.lane_reversed, link.a.lane_polarity) == (lanes > 1, wiring.invert)
    statistics = link.monitor.a
    assert statistics.packet_flits == sum(packet.flits for packet in sent)
    assert statistics.payload_flits == statistics.packet_flits - 150
    assert (statistics.runs, statistics.marks, statistics.restarts) == (2, 44, 0)  # two runs, by I4
    assert statistics.replayed_packets == statistics.framing_losses == link.a.crc_errors == 0
    assert not statistics.hits


def test_loopback(lanes):
    end, channel, monitor = Partner(lanes), Channel(crooked(lanes), 1e-4, 1), Monitor(lanes)
    sent = [Packet.random(Random(flits), flits) for flits in range(1, 19)] * 5
    for packet in sent:
        end.send(packet)
    rx = 0
    for _ in range(20_000):
        if not end.pending:
            break
        tx = end.step(rx)
        rx = channel.step(tx)
        monitor.step(tx, rx, tx, rx)
    monitor.check()
    assert list(end.received) == sent


@pytest.mark.parametrize(("ber", "count"), [(1e-4, 200), (1e-3, 12)])
def test_bit_errors(make_link, lanes, ber, count):
    link = make_link(lanes, crooked(lanes), pipeline=5)
    link.ab.ber = link.ba.ber = ber
    trade(link, count, limit=100_000)
    statistics = link.monitor.b
    assert link.a.replays and link.monitor.a.replayed_packets
    assert set(statistics.hits) >= {"payload", "replay"}
    assert abs(statistics.framing_losses - link.b.crc_errors) <= statistics.doubtful_losses + 1
    assert link.monitor.a.packets == count


def test_hits_say_where_damage_landed(make_link):
    link = make_link(1).train()
    link.send(link.a, 1, flits=3)
    link.ab.flip(1 << 102)
    link.run(1)
    link.ab.flip(1 << 102)
    link.drain()
    assert link.monitor.b.hits == {"header": 1, "ack": 1, "payload": 1}
    assert link.monitor.b.framing_losses == link.b.crc_errors == link.a.replays == 1
    assert not link.monitor.a.hits
    link.ba.flip(1)
    link.run_until(lambda: link.monitor.b.runs == 3)
    link.ba.flip(1)
    link.run(1)
    assert link.monitor.a.hits == {"idle": 1, "mark": 1}


@pytest.mark.parametrize(("fill", "mask"), [("zeros", None), ("ones", 1), ("noise", None)])
def test_outage_loses_nothing(make_link, lanes, fill, mask):
    link = make_link(lanes, crooked(lanes)).train()

    def outage():
        link.run(100)
        link.ab.cut(fill, mask)
        link.run(4400)  # T11 twice: "b" gives up, and only then "a"
        assert not link.a.link_up and not link.b.link_up
        link.ab.rewire(Wiring(lanes, delay=9))
        link.ab.restore()

    trade(link, during=outage)
    assert (link.b.recoveries, link.b.peer_resets, link.b.lane_polarity) == (1, 0, 0)
    assert link.monitor.b.restarts == 1


def test_cut_as_training_ends_is_no_peer_reset(make_link):
    for cycle in range(1070, 1230, 19):
        link = make_link(8, crooked(8))
        link.run(cycle)
        link.ab.cut()
        link.run(300)
        link.ab.restore()
        trade(link, 5)
        assert link.a.peer_resets == link.b.peer_resets == 0


def test_retraining_inside_a_packet_loses_nothing(make_link, lanes):
    link = make_link(lanes, pipeline=5).train()
    packets = link.send(link.a, 3, flits=18)
    link.run(25)
    link.a.retrain()
    link.drain()
    link.monitor.check()
    assert list(link.b.received) == packets
    assert (link.monitor.a.packets, link.a.recoveries) == (3, 1)


def test_packets_caught_in_the_pipeline_may_count_as_sent(make_link):
    link = make_link().train()
    packets = link.send(link.a, 40, flits=1)
    link.run(10)
    link.a.alter_word = lambda word: 0
    link.run(25)
    link.a.retrain()
    del link.a.alter_word
    link.drain()
    link.monitor.check()
    assert list(link.b.received) == packets
    assert link.monitor.a.packets == 40


@pytest.mark.parametrize("action", [Partner.reset, Partner.abandon])
def test_new_epoch(make_link, lanes, action):
    link = make_link(lanes, crooked(lanes, 32)).train()
    sent = link.send(link.b, 100)
    link.run(200)
    action(link.a)
    before = len(link.a.received)
    link.drain()
    assert (link.a.peer_resets, link.b.peer_resets) == (0, 1)
    received = list(link.a.received)
    after = len(received) - before
    assert 0 < before < len(received) < len(sent) <= len(received) + link.b.dropped
    assert received == sent[:before] + sent[-after:]
    trade(link)


def test_stall_is_no_error_and_fills_exactly_the_window(make_link):
    link = make_link(b=Partner(window=64)).train()
    link.b.stalled = True
    sent = link.send(link.a, 30, flits=4)
    link.run(3000)
    assert (link.monitor.a.packets, link.a.pending, len(link.b.received)) == (16, 30, 0)
    link.b.stalled = False
    link.drain()
    link.monitor.check()
    assert list(link.b.received) == sent
    assert link.a.replays == link.a.recoveries == 0


def test_stalled_packets_delay_the_next_epoch(make_link):
    link = make_link().train()
    firsts = []
    link.b.deliver = lambda packet, first_of_epoch: firsts.append(first_of_epoch)
    link.b.stalled = True
    link.send(link.a, 2)
    link.run(100)
    link.a.reset()
    link.send(link.a, 2)
    link.run(1)
    link.train().run(300)
    assert link.monitor.a.packets == 2
    link.b.stalled = False
    link.drain()
    link.monitor.check()
    assert firsts == [True, False, True, False]


@pytest.mark.parametrize("skip", [False, True])
def test_skip_costs_idles_only_when_asked_for(make_link, skip):
    link = make_link(b=Partner(skip=skip)).train()
    link.send(link.a, 300, flits=18)
    idles = link.monitor.a.idles
    link.run(5000)
    link.monitor.check()
    assert link.monitor.a.idles - idles == 2 * skip


def test_payload_of_marks_cannot_frame_a_lost_receiver(make_link):
    link = make_link().train()
    link.ab.ber = 2e-4
    sent = [Packet(MARK, (Header(MARK).seal(),) * (i % 18)) for i in range(100)]
    for packet in sent:
        link.a.send(packet)
    link.drain()
    link.monitor.check()
    assert link.b.crc_errors
    assert list(link.b.received) == sent


@pytest.mark.parametrize("disguise", ["silence", "frame", "start"])
def test_payload_that_looks_like_training_on_the_wire(make_link, lanes, disguise):
    words = {
        "silence": [0] * 17,
        "frame": (frame_words(Message(lanes=lanes), lanes) * 5)[:17],
    }
    scrambled = [unstripe(word, lanes) for word in words.get(disguise, [])]
    scrambled = scrambled or list(islice(keystream(), 17))
    link = make_link(lanes)
    on_wire = []
    link.a.alter_word = lambda word: on_wire.append(unstripe(word, lanes)) or word
    link.train()
    keys = islice(keystream(), len(on_wire) - on_wire.index(next(keystream())) + 1, None)
    packet = Packet(0, tuple(flit ^ key for flit, key in zip(scrambled, keys, strict=False)))
    link.a.send(packet)
    link.run(18)
    assert on_wire[-17:] == scrambled
    link.drain()
    link.monitor.check()
    assert (list(link.b.received), link.monitor.a.restarts) == ([packet], 0)


@pytest.mark.parametrize(("skew", "comes_up"), [(224, True), (225, False)])
def test_skew_tolerance(make_link, skew, comes_up):
    link = make_link(2, Wiring(2, skew=(500, 500 + skew)))
    link.run(1500)
    link.monitor.check()
    assert link.a.link_up == comes_up


def test_another_version_is_reported_and_not_heard(make_link):
    link = make_link()
    link.a.alter_message = lambda message: replace(message, version=2)
    link.run(1500)
    assert link.b.mismatch.version == 2
    assert not link.b.link_up


def test_stale_acks_are_ignored(make_link):
    link = make_link().train()
    trade(link, 10)
    link.b.alter_header = lambda header: replace(header, ack=link.rng.choice([header.ack, 3]))
    sent = link.send(link.a, 50)
    link.drain()
    assert list(link.b.received)[10:] == sent
    assert {(found.end, found.rule) for found in link.monitor.violations} == {("b", "R3")}


def test_overrun_restarts_the_receiver(make_link):
    link = make_link(b=Partner(window=32))
    link.b.alter_message = lambda message: replace(message, window=24)
    link.b.stalled = True
    sent = link.send(link.a, 3, flits=18)
    link.run_until(lambda: link.b.recoveries, limit=1500)
    link.b.stalled = False
    link.drain()
    assert list(link.b.received) == sent


class WaryDeframer(Deframer):
    """The other extreme of F9: counts marks only while lost, and checks from the second flit."""

    marks_while_lost = 0

    def step(self, flit):
        was_framed, has_counted = self.framed, self.marks_while_lost >= 22
        codeword = super().step(flit)
        if was_framed:
            self.framed &= not codeword or codeword.good
            self.marks_while_lost = 0
            return codeword
        self.framed = has_counted and bool(self._residues)
        self.marks_while_lost = self.marks_while_lost + 1 if self.likeness >= 9 else 0
        return None


@pytest.mark.parametrize(("deframer", "silence"), [(Deframer, 64), (WaryDeframer, 0)])
def test_random_faults_give_no_violation(make_link, monkeypatch, lanes, deframer, silence):
    monkeypatch.setattr("nvbrick_model.partner.end.Deframer", deframer)
    monkeypatch.setattr("nvbrick_model.partner.trainer.SILENT_CYCLES", silence)
    rng = Random(silence + lanes)
    link = make_link(lanes, crooked(lanes, rng.choice([0, 32, 256])), rng.choice([0, 5, 20]))
    link.watch_each_end()
    for _ in range(20):
        end, channel = rng.choice([link.a, link.b]), rng.choice([link.ab, link.ba])
        link.send(end, 10)
        channel.ber = rng.choice([0, 1e-4, 1e-3])
        link.run(rng.randrange(1500))
        channel.cut(rng.choice(["zeros", "ones", "noise"]), rng.getrandbits(lanes))
        link.run(rng.choice([0, 3, 50]))
        channel.restore()
        if rng.random() < 0.3:
            rng.choice([end.reset, end.abandon, end.retrain])()
    link.ab.ber = link.ba.ber = 0
    link.drain()
    link.run(5000)
    trade(link, 10)
    assert [monitor.violations for monitor in link.end_monitors] == [[], []]


def test_the_example_in_the_docs(capsys):
    page = (Path(__file__).parents[2] / "docs/reference/model.md").read_text()
    code, output = re.search(r"```python\n(.*?)```.*?`(.*?)`", page, re.DOTALL).groups()
    exec(code, {})
    assert capsys.readouterr().out.strip() == output
