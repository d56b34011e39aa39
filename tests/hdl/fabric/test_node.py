"""Nodes, as the machines of `nvbrick system` join them."""

import pytest
from tests.support.machines import machine_name

from nvbrick_tools.batch import Burst
from nvbrick_tools.system.assembly import Assembly
from nvbrick_tools.topology import Routes, load

SLVERR, DECERR = 2, 3


@pytest.fixture
def assemble(tmp_path, seed):
    def assemble(machine, count=None):
        topology = load(machine_name(machine, tmp_path))
        made = Assembly(Routes(topology), topology.nodes[:count], seed)
        return made, *made.nodes.values()

    return assemble


def cables_of(machine, number):
    return [cable for hop, cable in machine.cables.items() if hop.link.number == number]


@pytest.mark.parametrize("topology", ["uneven", "planes"])
def test_clients_and_copies_reach_every_node_together(assemble, rng, topology):
    machine, *nodes = assemble(topology)
    reads, copies, adds = [], [], []
    for cable in machine.cables.values():
        cable.ber = 1e-5
    for rank, node in enumerate(nodes):
        node.memory.write(1 << 30, image := rng.randbytes(64 << 10))
        for bank in node.banks:
            bank.latency, bank.stall = rng.choice((1, 30)), rng.choice((0, 0.3))
        for number in range(25):
            far, place = rng.choice(nodes), rank + 1 << 24 | number << 18
            data = rng.randbytes(16 * rng.choice((1, 33, 256)))
            (write,) = node.client.write(far.base + place, data)
            reads.append(
                (node.client.submit(Burst.of(write.address, write.beats, after=write.job)), data)
            )
            one = Burst.of(
                nodes[0].base, 1, (1).to_bytes(16, "little"), [15], size=2, atop=32, id=1
            )
            adds.append(node.client.submit(one))
            if far is not node:
                start, length = (
                    16 * rng.randrange(2048),
                    16 * rng.choice((0, 1, rng.randrange(2048))),
                )
                target = place + 8192 + 16 * rng.randrange(512)
                job = node.copier.copy((1 << 30) + start, far.base + target, length)
                copies.append((job, far, target, image[start : start + length]))
    machine.finish()
    assert all((read.job.status, read.lanes) == (0, data) for read, data in reads)
    assert sorted(int.from_bytes(add.lanes[:4], "little") for add in adds) == list(range(len(adds)))
    for job, far, target, data in copies:
        assert (job.status, far.memory.read(target - 16, len(data) + 32)) == (
            0,
            bytes(16) + data + bytes(16),
        )


def test_what_cannot_be_done_fails_in_order(assemble):
    machine, near, far = assemble("dgx1", 2)
    near.memory.fault, near.memory.faulty_from, near.memory.faulty_to = DECERR, 0x5100, 0x5110
    far.memory.fault, far.memory.faulty_from, far.memory.faulty_to = SLVERR, 0x9100, 0x9110
    # This sends node 9's addresses to GPU 1, which must refuse them.
    machine.set_route(near.chip, destination=9, links=1)
    cases = [
        ((0, far.base, 8192), 0),
        ((0x4000, far.base, 16384), DECERR),
        ((0, far.base + 0x8000, 16384), SLVERR),
        ((0, 5 << 41, 16), DECERR),
        ((0, 9 << 41, 16), DECERR),
        ((0, near.base, 16), DECERR),
        ((8, far.base, 16), SLVERR),
        ((0, far.base, 24), SLVERR),
        ((0, far.base + (1 << 41) - 16, 32), SLVERR),
        ((0, far.base, 16), 0),
    ]
    jobs = [near.copier.copy(*copy) for copy, _ in cases]
    loads = [near.client.submit(Burst.of(node << 41, 1)) for node in (5, 9, 1, 0)]
    machine.finish(20_000)
    assert [job.status for job in jobs] == [status for _, status in cases]
    assert [load.job.status for load in loads] == [DECERR, DECERR, 0, 0]


def test_a_slow_link_is_given_less_of_a_copy(assemble):
    machine, near, far, _ = assemble("uneven")
    cables_of(machine, 0)[0].ber = 1e-4
    near.copier.copy(0, far.base, 2 << 20)
    machine.finish()
    slow, *fast = (bank.bytes_written for bank in far.banks[:3])
    assert slow + sum(fast) == 2 << 20 and slow < 0.7 * min(fast)


def test_a_link_that_goes_down_between_requests_is_passed_by(assemble, rng):
    machine, near, far, _ = assemble("uneven")
    for cable in cables_of(machine, 0):
        cable.cut()
    machine.run(3000)
    near.memory.write(0, data := rng.randbytes(64 << 10))
    jobs = [near.copier.copy(0, far.base, len(data))]
    jobs += [burst.job for burst in near.client.write(far.base + len(data), data)]
    machine.finish(20_000)
    assert not any(job.status for job in jobs) and far.memory.read(0, 2 * len(data)) == 2 * data


def test_a_clients_writes_keep_their_order_while_its_link_comes_back(assemble):
    machine, near, far, _ = assemble("uneven")
    for cable in cables_of(machine, 0):
        cable.cut()
    machine.run(3000)
    for cable in cables_of(machine, 0):
        cable.restore()
    far.banks[0].latency, far.banks[1].latency = 1, 400
    for count in range(1, 600):
        near.client.write(far.base, count.to_bytes(16, "little"))
    seen = [0]
    while machine.unfinished:
        machine.run(8)
        seen.append(int.from_bytes(far.memory.read(0, 16), "little"))
    assert seen == sorted(seen) and far.banks[0].bytes_written and far.banks[1].bytes_written


def test_a_copy_that_a_far_reset_cuts_fails_and_the_next_works(assemble, rng):
    machine, near, far = assemble("dgx1", 2)
    near.memory.write(0, data := rng.randbytes(256 << 10))
    cut = near.copier.copy(0, far.base, len(data))
    machine.run(rng.randrange(500, 5000))
    machine.pulse("rst", far.chip)
    again = near.copier.copy(0, far.base, len(data), after=cut)
    machine.finish(60_000)
    assert (cut.status, again.status, far.memory.read(0, len(data))) == (SLVERR, 0, data)


def test_a_memory_latency_of_400_cycles_costs_no_bandwidth(assemble):
    machine, near, far = assemble("dgx1", 2)
    for bank in near.banks + far.banks:
        bank.latency = 400
    first, second = (near.copier.copy(0, far.base, 256 << 10) for _ in range(2))
    machine.finish()
    assert second.done_at - first.done_at == 1024 * 17
