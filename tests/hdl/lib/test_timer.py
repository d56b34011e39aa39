import pytest
from amaranth import Module, Signal

from nvbrick.lib.timer import Timer


def trace(simulate, length, then, watch, runs):
    """Whether `watch(timer)` was set in each cycle. A run of None is a restart."""
    m, run, restart, seen = Module(), Signal(), Signal(), []
    watched = watch(Timer(m, "timer", length, restart=restart, run=run, then=then))

    async def bench(ctx):
        for runs_now in runs:
            seen.append(ctx.get(watched))
            ctx.set(run, bool(runs_now))
            ctx.set(restart, runs_now is None)
            await ctx.tick()

    simulate(m, bench)
    return seen


@pytest.mark.parametrize("then", ["stop", "repeat", "run on"])
def test_every_time_is_first_reached_exactly_then(simulate, then):
    for time in range(1, 41):
        seen = trace(simulate, 40, then, lambda timer, time=time: timer.reaches(time), [1] * 41)
        assert seen.index(1) == time


@pytest.mark.parametrize("length", [1, 5, 7, 8, 21])
@pytest.mark.parametrize("then", ["stop", "repeat"])
def test_it_expires_by_the_runs_since_its_restart(simulate, rng, length, then):
    runs = rng.choices([1, 0, None], [60, 39, 1], k=400) + [1] * 50
    count, expected = 0, []
    for runs_now in runs:
        expected.append(count >= length if then == "stop" else count % (length + 1) == length)
        count = 0 if runs_now is None else count + runs_now
    assert trace(simulate, length, then, lambda timer: timer.expired, runs) == expected


@pytest.mark.parametrize("time", [0, 11])
def test_a_time_that_it_cannot_reach_is_refused(simulate, time):
    def watch(timer):
        with pytest.raises(ValueError, match=f"runs to 10, so never to {time}"):
            timer.reaches(time)

    trace(simulate, 10, "stop", watch, [])
