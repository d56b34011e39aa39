from nvbrick.lib.counters import InFlight, SaturatingCounter


def test_a_counter_saturates(simulate):
    counter = SaturatingCounter(4)

    async def bench(ctx):
        ctx.set(counter.event, 1)
        await ctx.tick()
        for events in range(1, 40):
            await ctx.tick()
            assert ctx.get(counter.count) == min(events, 15)

    simulate(counter, bench)


def test_what_is_in_flight_stays_under_its_limit_and_is_never_called_empty(simulate, rng):
    flight = InFlight(16)

    async def bench(ctx):
        count, had_room, counts = 0, 1, set()
        for cycle in range(600):
            assert not (count and ctx.get(flight.empty))
            up, down = had_room and cycle % 200 < 100, count and rng.random() < 0.3
            had_room = ctx.get(flight.room)
            ctx.set(flight.up, up)
            ctx.set(flight.down, down)
            await ctx.tick()
            count += up - down
            counts.add(count)
        assert 12 <= max(counts) < 16 and ctx.get(flight.empty)

    simulate(flight, bench)
