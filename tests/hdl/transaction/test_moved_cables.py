import pytest
from tests.support.designs import ENDPOINT

from nvbrick_model import Wiring
from nvbrick_tools.batch import Machine
from nvbrick_tools.batch.endpoints import Side

SLVERR = 2


@pytest.mark.parametrize("gap", [0, 1, 300, 5000])
@pytest.mark.parametrize("sources", [(3, 2, 1, 0), (0, 1, 2, 3)], ids=["swapped", "looped"])
def test_okay_means_written_in_the_memory_that_the_cable_led_to(library, rng, sources, gap):
    machine = Machine(rng.getrandbits(31))
    sides = [Side(machine, library(ENDPOINT), 1) for _ in range(4)]
    # Cable n leads to side n.
    cables = [
        cable
        for n in (0, 2)
        for cable in machine.join(sides[n + 1].chip, "", sides[n].chip, "", Wiring(delay=32))
    ]
    for n, side in enumerate(sides):
        side.chip["identity"] = n
    machine.pulse("rst", *machine.chips)
    loads = [
        side.managers[0].write(n << 20, rng.randbytes(128 << 10), 1024)
        for n, side in enumerate(sides)
    ]
    machine.run(2500 + rng.randrange(300))
    for cable in cables:
        cable.cut()
    machine.run(gap)
    for cable, source in zip(cables, sources, strict=True):
        machine.move(cable, sides[source].chip)
        cable.restore()
    machine.finish(50_000)

    for n, bursts in enumerate(loads):
        failed = [place for place, burst in enumerate(bursts) if burst.job.status == SLVERR]
        assert failed == list(range(failed[0], failed[-1] + 1)) and 0 < failed[0] < 100
        for place, burst in enumerate(bursts):
            old, new = (sides[far].memory.read(burst.address, 1024) for far in (n ^ 1, sources[n]))
            assert not any(new if place <= failed[-1] else old)
            assert place in failed or burst.lanes == (old if place < failed[0] else new)
        assert sides[n].chip["peer_resets"] == 1


@pytest.mark.parametrize("gap", [0, 300, 2500])
def test_two_links_of_a_gang_swapped(gang, rng, gap):
    loads = [
        manager.write(n << 20, rng.randbytes(128 << 10), 1024)
        for n, manager in enumerate(gang.a.managers)
    ]
    gang.run(500 + rng.randrange(100))
    for link in (0, 1):
        gang.cut(link)
    gang.run(gap)
    for link in (0, 1):
        for cable, side in zip(gang.cables[link], gang.sides, strict=True):
            gang.move(cable, side.chip, f"link{1 - link}_")
        gang.restore(link)
    gang.finish(50_000)
    assert gang.counts("peer_resets") == [1, 1, 0] * 2
    assert [any(burst.job.status for burst in load) for load in loads] == [True, True, False]
    for burst in (burst for load in loads for burst in load if not burst.job.status):
        assert gang.b.memory.read(burst.address, 1024) == burst.lanes


def test_a_failure_waits_until_the_old_partner_has_noticed(library, rng):
    """A SerDes restart makes one end quick to find its new partner, while the old one works on."""
    machine = Machine(rng.getrandbits(31))
    near, old, new = (Side(machine, library(ENDPOINT), 1) for _ in range(3))
    to_old, to_near = machine.join(near.chip, "", old.chip, "", Wiring())
    to_new, also_to_near = machine.join(near.chip, "", new.chip, "", Wiring())
    machine.move(also_to_near, old.chip)
    to_new.cut()
    machine.pulse("rst", *machine.chips)
    machine.run(2500)
    old.targets[0].stall = 0.98
    bursts = near.managers[0].write(0, rng.randbytes(4096), 16)
    machine.run(300)
    to_old.cut(), to_new.restore()
    for cable in (to_near, also_to_near):
        machine.move(cable, new.chip)
    machine.pulse("phy_restart", near.chip, cycles=2)
    machine.run_until(lambda: any(burst.job.status for burst in bursts), 10_000, step=1)
    offered = old.targets[0].bursts_offered
    machine.run(3000)
    assert near.chip["peer_resets"] == 1 and old.targets[0].bursts_offered == offered
