"""Endpoints on the batch engine, with each cable replayed through the transaction monitor."""

from nvbrick_model import Monitor
from nvbrick_model.transaction import Kind, TransactionMonitor
from nvbrick_tools.batch import Burst, replay

CYCLES = 25_000
ATOMIC_LOAD_ADD = 0b100000


def watch(rig):
    """Starts recording. The result replays every link, and gives their transaction monitors."""
    links = [
        [rig.record(side.chip, CYCLES, prefix) for side in rig.sides] for prefix in rig.a.prefixes
    ]

    def judge():
        judged = []
        for traces in links:
            monitor = Monitor()
            judged.append(TransactionMonitor(monitor, zeros="ab"))
            replay(monitor, *traces)
            monitor.check()
        return judged

    return judge


def test_random_bursts_break_no_rule(rig):
    pair = rig()
    judge = watch(pair)
    for manager in pair.managers:
        manager.submit(Burst.of(0, 1, bytes(16), [0xFF], size=3, atop=ATOMIC_LOAD_ADD, id=15))
    pair.finish()
    pair.shake(ber=3e-5)
    pair.random_traffic(120)
    (link,) = judge()
    for sent in (link.a, link.b):
        kinds = Kind.READ, Kind.WRITE, Kind.ATOMIC, Kind.RESPONSE, Kind.CREDIT
        assert all(sent.packets[kind] for kind in kinds) and sent.ae_flits


def test_the_ends_of_epochs_break_no_rule(rig, rng):
    pair = rig()
    judge = watch(pair)
    pair.train()
    for port in rng.sample(["rst", "abandon", "abandon"], 3):
        bursts = []
        for manager in pair.managers:
            bursts += manager.write(pair.page(), rng.randbytes(32 << 10))
            bursts += manager.read(pair.page(), 16 << 10)
        pair.run(rng.randrange(100, 1000))
        pair.pulse(port, rng.choice(pair.sides).chip)
        pair.finish()
        pair.train()
        assert any(burst.job.status for burst in bursts)
    (link,) = judge()
    assert link.a.packets[Kind.POSTED] and link.b.packets[Kind.POSTED]


def test_a_gang_with_slow_memories_breaks_no_rule(untrained_gang):
    """The completers say that they are busy (X11), since each read outlasts the time-out."""
    gang = untrained_gang
    judge = watch(gang)
    for manager, target in zip(gang.a.managers, gang.b.targets, strict=True):
        target.latency, target.serial = 1500, True
        manager.read(0, 64)
    gang.finish()
    assert not any(gang.counts("timeouts"))
    assert [link.b.packets[Kind.RESPONSE] for link in judge()] == [1, 1, 1]
