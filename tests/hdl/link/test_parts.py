import pytest
from amaranth import Cat

from nvbrick.link import AckTracker, MarkMatcher, ReceiveBuffer, ReplayBuffer
from nvbrick_model.flit import MARK


@pytest.mark.parametrize("likeness", [4, 9])
def test_the_matcher_counts_every_set_of_bytes(simulate, rng, likeness):
    matcher = MarkMatcher(likeness)

    async def bench(ctx):
        for wrong in range(1 << 10):
            errors = sum(
                1 << 8 * byte + rng.randrange(8) for byte in range(10) if wrong >> byte & 1
            )
            ctx.set(matcher.flit, MARK ^ errors | rng.getrandbits(48) << 80)
            await ctx.tick().repeat(2)
            assert ctx.get(matcher.alike) == (10 - wrong.bit_count() >= likeness)

    simulate(matcher, bench)


def test_false_acknowledgements_are_ignored(simulate):
    acks = AckTracker(10, 512)

    async def after(ctx, far_ack):
        ctx.set(acks.far_ack, far_ack)
        await ctx.tick().repeat(8)
        return ctx.get(acks.opened), ctx.get(acks.oldest), ctx.get(acks.oldest_address)

    async def bench(ctx):
        ctx.set(acks.far_ack_valid, 1)
        assert await after(ctx, 127) == (0, 0, 0)
        assert await after(ctx, 0) == (1, 0, 0)
        for packet in range(1, 8):
            ctx.set(acks.commit, 1)
            await ctx.tick()
            ctx.set(acks.committed, 10 * packet)
        ctx.set(acks.commit, 0)
        ctx.set(acks.unsent, 5)
        assert await after(ctx, 3) == (1, 3, 30)
        for stale_or_early in (2, 6, 127, 0):
            assert await after(ctx, stale_or_early) == (1, 3, 30)
        assert await after(ctx, 5) == (1, 5, 50)

    simulate(acks, bench)


def test_an_overrun_overwrites_nothing(simulate):
    buffer = ReceiveBuffer(64)

    async def bench(ctx):
        ctx.set(buffer.up, 1)
        for number in range(100):
            link = {"length": 1, "number": number}
            ctx.set(buffer.incoming[0], {"data": number, "link": link, "header": 1, "last": 1})
            await ctx.tick()
        ctx.set(buffer.incoming[0], {})
        assert ctx.get(buffer.overrun)

        delivered = []
        ctx.set(buffer.beats.ready, 1)
        while ctx.get(buffer.beats.valid):
            delivered.append(ctx.get(buffer.beats.payload.data))
            await ctx.tick()
        assert len(delivered) > buffer.window
        assert delivered == list(range(len(delivered)))

    simulate(buffer, bench)


@pytest.mark.parametrize("slow_reader", [True, False])
def test_only_a_slow_readers_packet_outlasts_its_acknowledgement(simulate, slow_reader):
    buffer = ReplayBuffer(64, slow_reader=slow_reader)
    writer, out = buffer.writer, buffer.outgoing[0]

    async def bench(ctx):
        written = 0

        async def fill():
            nonlocal written
            for _ in range(100):
                room, length = ctx.get(writer.room), written % 18 + 1
                ctx.set(Cat(writer.store, writer.commit), room * (3 if length == 18 else 1))
                ctx.set(writer.last, length == 18)
                ctx.set(writer.data, written)
                ctx.set(writer.length, length)
                written += room
                await ctx.tick()

        async def read(count):
            flits = []
            ctx.set(buffer.tick, 1)
            for _ in range(count):
                flits += await ctx.tick().sample(out.data).until(out.valid)
            ctx.set(buffer.tick, 0)
            return flits

        ctx.set(buffer.tick, 0)
        ctx.set(buffer.may_begin, 1)
        ctx.set(buffer.far_window, 255)
        ctx.set(buffer.far_ack_valid, 1)
        await fill()
        assert await read(18) == list(range(18))
        ctx.set(buffer.rewind, 1)
        await ctx.tick().repeat(4)
        ctx.set(buffer.rewind, 0)
        replayed = await read(1)
        ctx.set(buffer.far_ack, 1)
        await fill()
        assert (replayed + await read(17) == list(range(18))) == slow_reader

    simulate(buffer, bench)
