"""Endpoints and a switch on SerDes with words and clocks of their own."""

from dataclasses import replace

import pytest
from tests.support.designs import ECP5, ENDPOINT, SWITCH, TIMEOUT

from nvbrick_model import Wiring
from nvbrick_tools.batch import EndpointPair, Machine, Recovery
from nvbrick_tools.batch.endpoints import Side
from nvbrick_tools.batch.rates import share_of_raw_rate

GEARED = replace(ENDPOINT, link=ECP5, timeout=TIMEOUT)
WIRING = Wiring(ECP5.lanes, delay=32, reverse=True)
SLVERR = 2


@pytest.fixture
def pair(library, seed):
    pair = EndpointPair(library(GEARED), seed, wiring=WIRING)
    pair.train()
    return pair


def test_writes_both_ways_fill_the_wire(pair):
    assert f"{share_of_raw_rate(pair, 'write', both_ways=True):.0%}" == "93%"


@pytest.mark.parametrize("clock", ["tx_clock", "recovery"])
def test_a_short_stop_of_a_serdes_clock_fails_nothing(pair, rng, clock):
    data = rng.randbytes(32 << 10)
    writes = pair.a.managers[0].write(0, data)
    pair.run(500)
    setattr(cable := rng.choice(pair.cables[0]), clock, Recovery.STOPS)
    pair.run(rng.choice([2, 1000]))
    setattr(cable, clock, Recovery.RUNS)
    pair.finish()
    assert not any(write.job.status for write in writes)
    assert pair.b.memory.read(0, len(data)) == data


def test_requests_time_out_while_both_clocks_stand(pair, rng):
    out, back = pair.cables[0]
    out.tx_clock = back.recovery = Recovery.STOPS
    (lost,) = pair.a.managers[0].write(0, bytes([1] * 16))
    pair.run(TIMEOUT + 1000)
    assert (pair.a.chip["timeouts"], pair.a.chip["link_up"], lost.job.done) == (1, 0, 0)
    pair.finish(300_000)
    assert lost.job.status == SLVERR

    out.tx_clock = back.recovery = Recovery.RUNS
    pair.train()
    (write,) = pair.a.managers[0].write(16, data := rng.randbytes(16))
    pair.finish()
    assert (write.job.status, pair.b.memory.read(0, 32)) == (0, bytes(16) + data)


@pytest.mark.long
def test_a_switch_on_a_fast_clock_serves_endpoints_on_slower_ones(library, seed, rng):
    machine = Machine(seed)
    hub = machine.add_chip(library(replace(SWITCH, ports=2, link=ECP5)), clk_ratio=2.7)
    sides = [Side(machine, library(GEARED), 1) for _ in range(2)]
    for port, side in enumerate(sides):
        for cable in machine.join(side.chip, "", hub, f"link{port}_", WIRING):
            cable.ber = 1e-5
    machine.pulse("rst", *machine.chips)
    data = rng.randbytes(64 << 10)
    for port, side in enumerate(sides):
        side.managers[0].write((1 - port) << 41, data)
    machine.finish()
    assert [side.memory.read(n << 41, len(data)) for n, side in enumerate(sides)] == [data] * 2
