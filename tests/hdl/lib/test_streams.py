from itertools import groupby

import pytest
from amaranth import Module
from amaranth.lib import data, stream, wiring

from nvbrick.lib.queue import Queue
from nvbrick.lib.streams import SkidBuffer, fork, merge

PACKETS = stream.Signature(data.StructLayout({"origin": 2, "target": 1, "number": 8, "last": 1}))


@pytest.mark.parametrize("favour_first", [False, True])
@pytest.mark.parametrize("eagerness", [0.5, 1])
def test_packets_are_merged_and_forked_whole_and_in_order(simulate, rng, favour_first, eagerness):
    m = Module()
    m.submodules.skid = skid = SkidBuffer(PACKETS)
    sources, joined = [PACKETS.create() for _ in range(3)], PACKETS.create()
    merge(m, "all", sources, joined, favour_first=favour_first)
    wiring.connect(m, joined, skid.i)
    branches = fork(m, "branch", skid.o, [~skid.o.payload.target, skid.o.payload.target])

    sent = [
        [
            {"origin": origin, "target": target, "number": number, "last": left == 0}
            for number, target in enumerate(rng.choices([0, 1], k=30))
            for left in reversed(range(rng.randint(1, 4)))
        ]
        for origin in range(3)
    ]
    arrived, cycles = [], []

    async def bench(ctx):
        waiting = [beats.copy() for beats in sent]
        for cycle in range(1500):
            for source, beats in zip(sources, waiting, strict=True):
                if beats and rng.random() < eagerness:
                    ctx.set(source.payload, beats[0])
                    ctx.set(source.valid, 1)
            for target, branch in enumerate(branches):
                ctx.set(branch.ready, rng.random() < eagerness)
                if ctx.get(branch.valid & branch.ready):
                    beat = ctx.get(branch.payload)
                    arrived.append({name: beat[name] for name in sent[0][0]})
                    cycles.append(cycle)
                    assert beat.target == target
            taken = [n for n, source in enumerate(sources) if ctx.get(source.valid & source.ready)]
            await ctx.tick()
            for origin in taken:
                waiting[origin].pop(0)
                ctx.set(sources[origin].valid, 0)

    simulate(m, bench)
    assert [[beat for beat in arrived if beat["origin"] == n] for n in range(3)] == sent
    packets = [key for key, _ in groupby(arrived, lambda beat: (beat["origin"], beat["number"]))]
    assert len(packets) == 90
    if eagerness == 1:
        assert [origin for origin, _ in packets] == [0, 1, 2] * 30
        assert cycles == list(range(1, len(arrived) + 1))


def test_a_queue_keeps_order_at_any_level(simulate, rng):
    queue = Queue(12, 8)

    async def bench(ctx):
        pushed = popped = 0
        for cycle in range(600):
            assert ctx.get(queue.empty) == (pushed == popped)
            push = pushed - popped < 7 and rng.random() < 0.5
            ready = rng.random() < (0.9 if cycle % 100 < 50 else 0.2)
            ctx.set(queue.push, push)
            ctx.set(queue.entry, pushed)
            ctx.set(queue.head.ready, ready)
            if ready and ctx.get(queue.head.valid):
                assert ctx.get(queue.head.payload) == popped
                popped += 1
            pushed += push
            await ctx.tick()
        assert popped > 100

    simulate(queue, bench)
