"""A fault campaign for two ends that carry frames."""

from nvbrick_tools.batch import Fill


def frames_through_faults(pair, rng, rounds):
    """Each round has traffic of its own and ends in a fault. Then all that is owed must come."""
    for _ in range(rounds):
        for end, cable in zip(pair.ends, pair.cables, strict=True):
            end.offer(rng.choice([[1], [16], [17], range(1, 6), range(1, 50), [300]]))
            end.ragged, cable.ber = rng.choice([0, 0.9]), rng.choice([0, 3e-5])
            end.pause, end.stall = rng.choice([0, 0.3, 0.97]), rng.choice([0, 0, 0.8])
        pair.run(rng.randrange(3500, 7000))
        if (fault := rng.choice(["rst", "abandon", "phy_restart", "cut"])) != "cut":
            pair.pulse(fault, rng.choice(pair.ends))
        else:
            (cable := rng.choice(pair.cables)).cut(Fill.NOISE)
            pair.run(rng.choice([5, 2500]))
            cable.restore()
    pair.ab.ber = pair.ba.ber = 0
    pair.run(8000)
    pair.drain()
    assert min(pair.a.epochs_begun, pair.b.epochs_begun) > 3
    assert min(pair.a.packets, pair.b.packets) > 100
