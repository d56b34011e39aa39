"""Endpoints on the ports of a switch."""

from itertools import permutations

import pytest
from tests.support.designs import ENDPOINT, SWITCH

from nvbrick_model import Monitor, Wiring
from nvbrick_model.transaction import SwitchMonitor, TransactionMonitor
from nvbrick_tools.batch import Burst, EndpointPair, Machine
from nvbrick_tools.batch.endpoints import Side
from nvbrick_tools.batch.rates import share_of_raw_rate

SLVERR, DECERR = 2, 3
LOAD = 512 << 10
ONE_SWITCH = [(0, port) for port in range(4)]


def at(node, offset=0):
    return node << 41 | offset


class Network(Machine):
    """`seats` gives each endpoint's switch and port. Port 3 joins two switches.

    If some cycles are `recorded`, `traces` has the switch's and the endpoint's for each seat.
    """

    def __init__(self, library, rng, seats, recorded=0):
        super().__init__(rng.getrandbits(31))
        count = 1 + max(switch for switch, _ in seats)
        self.switches = [self.add_chip(library(SWITCH)) for _ in range(count)]
        self.sides = [Side(self, library(ENDPOINT), 1) for _ in seats]
        self.cables = [
            self.join(side.chip, "", self.switches[switch], f"link{port}_", Wiring(delay=32))
            for side, (switch, port) in zip(self.sides, seats, strict=True)
        ]
        self.pulse("rst", *self.chips)
        self.traces = [
            (
                self.record(self.switches[switch], recorded, f"link{port}_"),
                self.record(side.chip, recorded),
            )
            for side, (switch, port) in zip(self.sides, seats, strict=True)
            if recorded
        ]
        if count == 2:
            self.join(self.switches[0], "link3_", self.switches[1], "link3_", Wiring(delay=32))
            for here, chip in enumerate(self.switches):
                for node, (switch, port) in enumerate(seats):
                    way = port if switch == here else 3
                    self.set_route(chip, destination=node, ingress=15, mapped=1, port=way)
        self.run(3000)

    def start(self, kind, source, destination, size=LOAD):
        manager, address = self.managers[source], at(destination, source << 24)
        return (
            manager.write(address, bytes(size)) if kind == "write" else manager.read(address, size)
        )


@pytest.fixture
def network(library, rng):
    return lambda seats=ONE_SWITCH: Network(library, rng, seats)


def end_of(bursts):
    assert all(burst.job.done and not burst.job.status for burst in bursts)
    return max(burst.job.done_at for burst in bursts)


@pytest.mark.parametrize("kind", ["write", "read"])
def test_every_permutation_is_nearly_as_fast_as_a_direct_link(network, library, seed, kind):
    size = 256 << 10
    pair = EndpointPair(library(ENDPOINT), seed, wiring=Wiring(delay=32))
    pair.train()
    direct = share_of_raw_rate(pair, kind, both_ways=True, load_bytes=size)
    star = network()
    for order in permutations(range(4)):
        began = star.cycle
        bursts = [b for flow in enumerate(order) for b in star.start(kind, *flow, size)]
        star.finish()
        assert size / 16 / (end_of(bursts) - began) >= 0.97 * direct, order


@pytest.mark.parametrize("kind", ["write", "read"])
def test_incast_is_shared_evenly_and_fills_the_link(network, kind):
    star = network()
    began, flows = star.cycle, [star.start(kind, source, 0) for source in (1, 2, 3)]
    star.run(50_000)
    progress = [sum(burst.job.done for burst in flow) for flow in flows]
    assert min(progress) > 50 and max(progress) - min(progress) <= 3
    star.finish()
    assert 3 * LOAD / 16 / (max(map(end_of, flows)) - began) > 0.93


@pytest.mark.parametrize("seats", [ONE_SWITCH, [(n // 3, n % 3) for n in range(5)]])
def test_each_source_gets_its_own_data_and_its_own_errors(network, rng, seats):
    machine, expected = network(seats), []
    for cable in (cable for both in machine.cables for cable in both):
        cable.ber = 1e-5
    for node, side in enumerate(machine.sides):
        side.targets[0].stall, side.targets[0].latency = rng.choice((0, 0.3)), rng.choice((1, 90))
        side.memory.faulty_from, side.memory.faulty_to, side.memory.fault = (
            at(node, 512),
            at(node, 528),
            2,
        )
    for source, manager in enumerate(machine.managers):
        for number in range(60):
            node, data = rng.randrange(len(seats) + 1), rng.randbytes(16 * rng.choice((1, 40, 256)))
            offset = rng.choice((0, rng.getrandbits(4) << 36 | source << 24 | number + 1 << 12))
            node = node if node < len(seats) else 100
            status = DECERR if node == 100 else SLVERR if offset == 0 and len(data) > 512 else 0
            (write,) = manager.write(at(node, offset), data)
            read = manager.submit(Burst.of(write.address, write.beats, after=write.job))
            expected.append((write, read, status, data if offset and not status else None))
    machine.finish()
    for write, read, status, data in expected:
        assert (write.job.status, read.job.status) == (status, status)
        assert data in (None, read.lanes)


@pytest.mark.parametrize("victim_reads", [False, True])
def test_a_reset_of_one_port_holds_up_no_other(network, rng, victim_reads):
    """Endpoint 3 uses the memory of 0, which 1 reads too, while 2 writes to 1."""
    ends = []
    for reset in (False, True):
        star = network()
        began = star.cycle
        flows = [star.start("read", 1, 0), star.start("write", 2, 1, LOAD // 2)]
        if reset:
            star.start("read" if victim_reads else "write", 3, 0)
            star.run(rng.randrange(200, 600))
            star.pulse("rst", star.sides[3].chip, cycles=20_000)
            after = star.start("read", 3, 0, 4096)
        star.finish()
        ends.append(max(map(end_of, flows)) - began)
    assert end_of(after) and star.switches[0]["link3_peer_resets"] == 1
    # The reset may cost the others no more than the flits that endpoint 3 had on their link.
    assert ends[1] - ends[0] <= 1200


def test_a_write_that_a_far_reset_cut_never_gets_okay(network, rng):
    star, failures = network(), 0
    for round in range(12):
        data = [rng.randbytes(32 << 10) for _ in range(2)]
        flows = [star.managers[n].write(at(3, round << 20 | n << 16), data[n]) for n in range(2)]
        back = star.start("write", 3, 2, 32 << 10)
        star.run(rng.randrange(100, 2000))
        star.pulse("abandon", *(star.sides[n].chip for n in ((3,), (3, 0), (3, 2))[round % 3]))
        star.finish(40_000)
        star.run(3000)
        for burst in (*flows[0], *flows[1]):
            found = star.sides[3].memory.read(burst.address, 4096)
            assert burst.job.status == SLVERR or (burst.job.status, found) == (0, burst.lanes)
            assert found == burst.lanes[: len(found.rstrip(b"\0"))].ljust(4096, b"\0")
            failures += bool(burst.job.status)
        assert all(burst.job.done for burst in back)
    assert failures > 12


def written(side):
    return side.targets[0].bytes_written


@pytest.mark.parametrize("seats", [ONE_SWITCH, [(0, 0), (0, 1), (1, 0), (1, 1)]])
@pytest.mark.parametrize("event", ["abandon", "cut_chain", "reroute"])
def test_nothing_lands_after_its_failure(network, rng, seats, event):
    """The target's cable is cut, so the write waits in a switch, past its sender's own link."""
    star = network(seats)
    sender, manager = star.sides[0], star.managers[0]
    for cable in star.cables[3]:
        cable.cut()
    (write,) = manager.write(at(3), rng.randbytes(16 if event == "abandon" else 4096))
    # The manager pauses mid-burst, so only some POSTEDs pass, and no response follows them.
    star.run(100)
    manager.pause = 1
    star.run(500)
    if event == "reroute":
        star.set_route(star.switches[0], destination=3, ingress=15, mapped=0)
    else:
        # The rest of the burst is lost on the way to the switch.
        star.cables[0][0].cut()
        manager.pause = 0
        star.run(500)
        star.pulse("abandon", sender.chip)
        star.cables[0][0].restore()
    manager.pause = 0
    star.run(30_000)
    for cable in star.cables[3]:
        cable.restore()
    star.run_until(lambda: write.job.done, 20_000, step=1)
    landed = written(star.sides[3])
    star.run(10_000)
    assert write.job.status == (DECERR if event == "reroute" else SLVERR)
    assert written(star.sides[3]) == landed > 0


@pytest.mark.parametrize("seats", [ONE_SWITCH, [(0, 0), (0, 1), (1, 0), (1, 1)]])
@pytest.mark.parametrize("event", [None, "rst", "abandon"])
def test_a_hung_memory_holds_up_the_others_for_one_time_out(network, seats, event):
    star = network(seats)
    target = star.sides[3].targets[0]
    target.stall, began = 1, star.cycle
    doomed = star.start("read", 0, 3, 8192) + star.start("write", 0, 3, 64 << 10)
    star.run(2000)
    if event:
        star.pulse(event, star.sides[0].chip)
        star.run(4000)
    later = star.start("read", 0, 2, 4096)
    star.finish(60_000)
    assert event == "rst" or {burst.job.status for burst in doomed} == {SLVERR}
    assert 50_000 < end_of(later) - began < 56_000
    timeouts = [chip[f"link{n}_timeouts"] for chip in star.switches for n in range(4)]
    assert sum(timeouts[-4:]) - (seats[3][0] == 1) <= 1 and star.sides[0].chip["timeouts"] == 0

    # Endpoint 3 can still send requests, and serves them again once its memory answers.
    back = star.start("write", 3, 2, 4096)
    star.finish(10_000)
    target.stall = 0
    star.run(2000)
    again = star.start("write", 0, 3, 4096)
    star.finish(2000)
    assert end_of(back + again)


def test_a_dead_destination_fails_and_wedges_nothing(network):
    star = network()
    for cable in star.cables[3]:
        cable.cut()
    doomed = star.start("write", 0, 3) + star.start("read", 0, 3, 8192)
    later, bystander = star.start("write", 0, 1, 4096), star.start("write", 2, 1)
    began = star.cycle
    star.finish(100_000)
    assert {burst.job.status for burst in doomed} == {SLVERR}
    assert end_of(bystander) - began < 35_200 and end_of(later)
    prompt = star.start("read", 2, 3, 16)
    star.finish(256)
    assert prompt[0].job.status == SLVERR
    for cable in star.cables[3]:
        cable.restore()
    star.run(5000)
    again = star.start("write", 0, 3, 4096)
    star.finish(2000)
    assert end_of(again) and star.sides[3].targets[0].bytes_written == 4096


def test_a_switch_under_load_breaks_no_rule(library, rng):
    """Every cable is replayed through the switch monitor, with errors and one epoch's end."""
    star = Network(library, rng, ONE_SWITCH, recorded=12_000)
    for cable in (cable for both in star.cables for cable in both):
        cable.ber = 1e-5
    for _ in range(2):
        for source, manager in enumerate(star.managers):
            for node in rng.sample([0, 1, 2, 3, 100], 5):
                address = at(node, rng.getrandbits(4) << 36 | source << 24)
                manager.write(address, rng.randbytes(rng.choice((16, 1024, 4096))))
                manager.read(address, rng.choice((16, 1024)))
        star.run(rng.randrange(100, 500))
        star.pulse("abandon", rng.choice(star.sides).chip)
        star.finish()

    monitors = [Monitor() for _ in star.traces]
    links = [TransactionMonitor(monitor, zeros="b") for monitor in monitors]
    routes = {(ingress, port): port for ingress in range(4) for port in range(4)}
    switch = SwitchMonitor(links, routes, sources=128)
    cycles = [zip(hub.cycles(), side.cycles(), strict=True) for hub, side in star.traces]
    for words in zip(*cycles, strict=True):
        for monitor, (hub, side) in zip(monitors, words, strict=True):
            monitor.step(*hub, *side)
    for monitor in monitors:
        monitor.check()
    assert switch.forwarded > 30
