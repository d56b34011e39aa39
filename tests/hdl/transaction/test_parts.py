import pytest

from nvbrick.dimensions import Dimensions
from nvbrick.transaction.port.timeout import Timeout


@pytest.mark.parametrize("cycles_a_tick", [1, 3])
def test_a_time_out_counts_cycles_and_its_guard_counts_ticks(simulate, cycles_a_tick):
    timeout = Timeout(37, Dimensions(mute_time=5, link_silence=10, guard_time=21))

    async def bench(ctx):
        ctx.set(timeout.stalled, 1)
        await ctx.tick().repeat(37 + 2)
        assert not ctx.get(timeout.abandon)
        await ctx.tick()
        for cycle in range(22 * cycles_a_tick + 1):
            assert ctx.get(timeout.abandon) and not ctx.get(timeout.dead)
            ctx.set(timeout.tick, (cycle + 1) % cycles_a_tick == 0)
            await ctx.tick()
        assert ctx.get(timeout.dead) and not ctx.get(timeout.abandon)

    simulate(timeout, bench)
