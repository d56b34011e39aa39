from collections import deque
from random import Random

import pytest

from nvbrick_model import Channel, EndMonitor, Monitor, Packet, Partner, Wiring
from nvbrick_model.transaction import Peer, TransactionMonitor


class Link:
    """Two partners, a cable and a monitor. `pipeline` slows each end each way, as hardware is."""

    def __init__(self, lanes=8, wiring=None, pipeline=0, a=None, b=None, **monitor_options):
        self.a = a or Partner(lanes)
        self.b = b or Partner(lanes)
        self.ab = Channel(wiring or Wiring(lanes), seed=1)
        self.ba = Channel(wiring or Wiring(lanes), seed=2)
        self.monitor = Monitor(lanes, **monitor_options)
        self.end_monitors = []
        self.rng = Random(3)
        self.cycle = 0
        self._a_rx = self._b_rx = 0
        self._pipes = [deque([0] * pipeline) for _ in range(4)]

    def watch_each_end(self, **options):
        self.end_monitors = [EndMonitor(self.ab.wiring.lanes, name=end, **options) for end in "ab"]
        return self

    def _delay(self, pipe, word):
        self._pipes[pipe].append(word)
        return self._pipes[pipe].popleft()

    def run(self, cycles):
        for _ in range(cycles):
            a_tx = self._delay(0, self.a.step(self._delay(1, self._a_rx)))
            b_tx = self._delay(2, self.b.step(self._delay(3, self._b_rx)))
            self._a_rx, self._b_rx = self.ba.step(b_tx), self.ab.step(a_tx)
            self.monitor.step(a_tx, self._a_rx, b_tx, self._b_rx)
            ports = (a_tx, self._a_rx), (b_tx, self._b_rx)
            for monitor, (tx, rx) in zip(self.end_monitors, ports, strict=False):
                monitor.sends(tx)
                monitor.receives(rx)
            self.cycle += 1

    def run_until(self, condition, limit=20_000):
        for _ in range(limit):
            if condition():
                return
            self.run(1)
        pytest.fail(f"still waiting after {limit} cycles: {self.monitor.violations[:3]}")

    def train(self):
        self.run_until(lambda: self.a.link_up and self.b.link_up)
        self.run(100 + 2 * self.ab.wiring.delay)
        return self

    def send(self, end, count, flits=None):
        packets = [Packet.random(self.rng, flits or self.rng.randint(1, 18)) for _ in range(count)]
        for packet in packets:
            end.send(packet)
        return packets

    def drain(self, limit=20_000):
        self.run_until(lambda: not self.a.pending and not self.b.pending, limit)


@pytest.fixture
def make_link():
    return Link


@pytest.fixture
def pair(make_link, seed):
    """Two peers with every check on. No end but those in `link.excused` may break a rule."""
    links = []

    def make(delay=5, deadline=None, **options):
        a, b = Peer(seed=seed, **options), Peer(seed=seed + 1, **options)
        link = make_link(a=a, b=b, wiring=Wiring(delay=delay))
        link.ab, link.ba = (Channel(link.ab.wiring, seed=seed + index) for index in range(2))
        link.watch = TransactionMonitor(
            link.monitor,
            memories={"a": a.memory, "b": b.memory},
            credit_deadline=deadline,
            response_deadline=deadline,
            zeros=[] if options.get("noisy") else ["a", "b"],
        )
        link.settle = lambda: link.run_until(lambda: a.idle and b.idle, 40_000)
        link.excused = ""
        links.append(link)
        return link

    yield make
    for link in links:
        assert [found for found in link.monitor.violations if found.end not in link.excused] == []


@pytest.fixture(params=[8, 4, 2, 1])
def lanes(request):
    return request.param
