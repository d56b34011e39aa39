"""Cables that are moved: each end must notice, and no monitor may blame it (I1 to I6)."""

from dataclasses import replace

import pytest

from nvbrick_model import Channel, EndMonitor, Monitor, Packet, Partner, Wiring
from nvbrick_model.vectors import known_answers

PAIRS, SWAPPED, PLUGS, RING = (1, 0, 3, 2), (3, 2, 1, 0), (0, 1, 2, 3), (1, 2, 3, 0)
CUT = (None,) * 4


class Panel:
    """Four ends, of which end i hears end `sources[i]`. They begin as two pairs, in step.

    Each pair has a monitor, which is never told of a move, and each end has one too.
    """

    def __init__(self, lanes=8, identify=(True,) * 4, delays=(3,) * 4, **options):
        self.ends = [Partner(lanes, identify=asks, identity=n) for n, asks in enumerate(identify)]
        self.channels = [Channel(Wiring(lanes, delay), seed=n) for n, delay in enumerate(delays)]
        self.sources = PAIRS
        self.pair_monitors = [Monitor(lanes) for _ in range(2)]
        self.end_monitors = [EndMonitor(lanes, name=str(n), **options) for n in range(4)]
        self.sent = 0
        self._rx = [0] * 4

    def run(self, cycles):
        for _ in range(cycles):
            tx = [end.step(word) for end, word in zip(self.ends, self._rx, strict=True)]
            words = [channel.step(word) for channel, word in zip(self.channels, tx, strict=True)]
            rx = self._rx = [0 if source is None else words[source] for source in self.sources]
            for monitor, a in zip(self.pair_monitors, (0, 2), strict=True):
                monitor.step(tx[a], rx[a], tx[a + 1], rx[a + 1])
            for monitor, sent, received in zip(self.end_monitors, tx, rx, strict=True):
                monitor.sends(sent)
                monitor.receives(received)

    def run_until(self, condition, limit=10_000):
        for _ in range(limit // 10):
            if condition():
                return
            self.run(10)
        pytest.fail(f"still waiting after {limit} cycles: {self.violations[:3]}")

    def load(self, count=20):
        """Every end sends packets of one size, so that headers stay in step. Each names its end."""
        for number, end in enumerate(self.ends):
            for serial in range(self.sent, self.sent + count):
                end.send(Packet(number, (serial,) * 3))
        self.sent += count

    def drain(self):
        self.run_until(lambda: not any(end.pending for end in self.ends))

    def busy(self):
        self.load(60)
        self.run_until(lambda: all(len(end.received) > 10 for end in self.ends))
        return self

    @property
    def violations(self):
        monitors = self.pair_monitors + self.end_monitors
        return [violation for monitor in monitors for violation in monitor.violations]


def record_epochs(panel):
    """For each end, a list for each epoch of the ends whose packets it delivered."""
    logs = [[] for _ in panel.ends]
    for end, log in zip(panel.ends, logs, strict=True):

        def deliver(packet, first_of_epoch, end=end, log=log):
            log += [set()] * first_of_epoch
            log[-1].add(packet.transaction)
            end.received.append(packet)

        end.deliver = deliver
    return logs


@pytest.mark.parametrize(
    ("lanes", "gap", "sources"),
    [(8, 2300, SWAPPED), (4, 40, SWAPPED), (1, 0, SWAPPED), (8, 0, PLUGS)],
    ids=["slowly", "quickly", "in_step", "onto_loopback_plugs"],
)
def test_a_moved_cable_is_a_peer_reset(lanes, gap, sources):
    events = []
    panel = Panel(lanes, on_event=events.append)
    epochs = record_epochs(panel)
    panel.busy().sources = CUT
    panel.run(gap)
    assert [end.link_up for end in panel.ends] == [gap < 2000] * 4
    tags, unacknowledged = zip(*((end.tag, end.pending) for end in panel.ends), strict=True)
    panel.sources = sources
    panel.run_until(lambda: all(end.peer_resets for end in panel.ends))
    # No stranger's ack has freed a packet.
    assert tuple(end.pending + end.dropped for end in panel.ends) == unacknowledged
    panel.load()
    panel.drain()
    assert epochs == [[{old}, {new}] for old, new in zip(PAIRS, sources, strict=True)]
    assert [(end.peer_resets, end.strangers) for end in panel.ends] == [(1, 1)] * 4
    assert [end.partner_tag for end in panel.ends] == [panel.ends[n].tag for n in sources]
    assert len({tag & 0xFFFF for tag in (*tags, *(end.tag for end in panel.ends))}) == 8
    assert sorted(event.end for event in events if event.kind == "stranger") == list("0123")
    assert not panel.violations


def test_without_tags_the_same_swap_goes_unnoticed():
    panel = Panel(identify=(False,) * 4)
    epochs = record_epochs(panel)
    panel.busy().sources = SWAPPED
    panel.drain()
    assert epochs == [[{old, new}] for old, new in zip(PAIRS, SWAPPED, strict=True)]
    assert not any(end.peer_resets or end.tagged for end in panel.ends)
    assert not panel.violations


def test_a_ring_carries_nothing_until_it_is_undone():
    panel = Panel()
    panel.sources = RING
    panel.load()
    panel.run_until(lambda: all(end.strangers >= 2 for end in panel.ends))
    assert not any(end.received or end.peer_resets or end.dropped for end in panel.ends)
    assert not any(monitor.a.packets or monitor.b.packets for monitor in panel.pair_monitors)
    panel.sources = PAIRS
    panel.drain()
    assert [len(end.received) for end in panel.ends] == [20] * 4
    assert not panel.violations


def test_one_direction_moved_ends_the_epoch_of_all_four():
    panel = Panel()
    epochs = record_epochs(panel)
    panel.busy().sources = (3, 0, 1, 2)
    panel.run_until(lambda: all(end.peer_resets for end in panel.ends))
    assert epochs == [[{source}] for source in PAIRS]
    assert not panel.violations


def test_a_tagged_pair_swapped_with_an_untagged_one():
    panel = Panel(identify=(True, True, True, False))
    epochs = record_epochs(panel)
    panel.busy()
    assert [end.tagged for end in panel.ends] == [True, True, False, False]
    panel.sources = CUT
    for end in panel.ends:
        end.retrain()
    panel.run(10)
    panel.sources = SWAPPED
    panel.run_until(lambda: all(end.peer_resets for end in panel.ends))
    panel.load()
    panel.drain()
    assert [end.tagged for end in panel.ends] == [False, True, True, False]
    assert epochs == [[{old}, {new}] for old, new in zip(PAIRS, SWAPPED, strict=True)]
    assert [end.peer_resets for end in panel.ends] == [1] * 4
    assert not panel.violations


def test_an_outage_keeps_the_tags_and_loses_nothing(make_link):
    link = make_link(a=Partner(identity=1)).train()
    sent = link.send(link.a, 40)
    link.run(100)
    tags = link.a.tag, link.b.tag
    link.ab.cut("noise")
    link.ba.cut()
    link.run_until(lambda: not link.a.link_up and not link.b.link_up)
    link.ab.restore()
    link.ba.restore()
    link.drain()
    link.monitor.check()
    assert list(link.b.received) == sent
    assert (link.a.tag, link.b.tag) == (link.b.partner_tag, link.a.partner_tag) == tags
    assert link.a.strangers == link.b.strangers == link.b.peer_resets == 0


@pytest.mark.parametrize("field", ["tag", "echo"])
def test_one_wrong_bit_in_a_tag_idle_makes_a_stranger(make_link, field):
    link = make_link().train()
    flipped = {"tag": link.b.tag ^ 1 << 31, "echo": link.a.tag & 0xFFFF ^ 1 << 15}[field]
    link.b.alter_tag_idle = lambda tag_idle: replace(tag_idle, **{field: flipped})
    link.ba.flip(1)
    link.run(100)
    assert (link.a.strangers, link.a.peer_resets, link.a.link_up) == (1, 1, False)
    assert {found.end for found in link.monitor.violations} == {"b"}


@pytest.mark.parametrize("far_identifies", [False, True])
def test_an_end_that_does_not_identify_gets_the_untagged_wire(make_link, far_identifies):
    link = make_link(a=Partner(identify=False), b=Partner(identify=far_identifies))
    words = {"a": [], "b": []}
    link.a.alter_word = lambda word: words["a"].append(word) or word
    link.b.alter_word = lambda word: words["b"].append(word) or word
    link.train()
    link.monitor.check()
    steps = known_answers()["exchange"]["a"]["steps"]
    frame, start = ([int(word, 16) for word in steps[n]["words"]] for n in (1, 4))
    assert words["a"][4:36] == frame
    assert (words["b"][4:36] == frame) != far_identifies
    flits = words["a"].index(start[0])
    assert words["a"][flits:] == words["b"][flits:]
    assert (link.monitor.a.runs, link.b.tagged, link.b.tag) == (1, False, None)


def shake(panel, rng):
    """One fault or move, at a random moment, which is often near the end of training."""
    end, channel = rng.choice(panel.ends), rng.choice(panel.channels)
    panel.load(5)
    channel.ber = rng.choice([0, 0, 1e-4, 1e-3])
    if rng.random() < 0.5:
        for _ in range(1500):
            if end._trainer._phase_sent:
                break
            panel.run(1)
    panel.run(rng.randrange(rng.choice([40, 200, 700])))
    panel.sources = rng.choice([PAIRS, PAIRS, SWAPPED, PLUGS, RING, rng.choices(range(4), k=4)])
    if rng.random() < 0.3:
        action = rng.choice([Partner.reset, Partner.retrain, Partner.retrain])
        for restarted in rng.choice([[end], panel.ends]):
            action(restarted)


def test_random_moves_mix_no_epochs_and_give_no_violation(rng):
    delays = rng.choice([(3,) * 4, rng.choices([0, 7, 32, 256], k=4)])
    panel = Panel(rng.choice([8, 4, 2, 1]), delays=delays)
    epochs = record_epochs(panel)
    for _ in range(15):
        shake(panel, rng)
    for channel in panel.channels:
        channel.ber = 0
    panel.sources = PAIRS
    panel.load(1)
    panel.run_until(lambda: not any(end.pending for end in panel.ends), limit=20_000)
    assert all(len(senders) == 1 for log in epochs for senders in log)
    assert not panel.violations
