from itertools import islice

import pytest
from tests.support.words import words_of

from nvbrick.phy import Keystream, Lanes, Receiver, Transmitter
from nvbrick_model import Message
from nvbrick_model.lanes import stripe
from nvbrick_model.scrambler import keystream
from nvbrick_model.training import frame_words

LANES = [8, 4, 2, 1]


@pytest.mark.parametrize("pace", [1, 2, 4])
def test_the_keystream_is_the_models(simulate, pace):
    hardware = Keystream(pace)

    async def bench(ctx):
        ctx.set(hardware.advance, 1)
        for length in (300, 5):
            ctx.set(hardware.restart, 1)
            for key in islice(words_of(keystream(), pace), length):
                await ctx.tick()
                ctx.set(hardware.restart, 0)
                assert ctx.get(hardware.key) == key

    simulate(hardware, bench)


@pytest.mark.parametrize("lanes", LANES)
def test_the_transmitter_sends_the_models_frames_and_flits(simulate, rng, lanes):
    transmitter = Transmitter(Lanes(lanes))
    greeting = {"epoch": 2, "window": rng.randrange(2, 256), "skip": 1}

    async def sent(ctx):
        await ctx.tick()
        return ctx.get(transmitter.phy_tx)

    async def bench(ctx):
        ctx.set(transmitter.phase.as_value(), 1)
        ctx.set(transmitter.greeting, greeting)
        await ctx.tick().until(transmitter.frame_end)
        ctx.set(transmitter.start, 1)
        await ctx.tick()
        for word in frame_words(Message(lanes=lanes, phase=1, **greeting), lanes):
            assert await sent(ctx) == word
        for key in islice(keystream(), 50):
            ctx.set(transmitter.flit, flit := rng.getrandbits(128))
            assert await sent(ctx) == stripe(flit ^ key, lanes)

    simulate(transmitter, bench)


@pytest.mark.parametrize(
    ("message", "damage", "heard"),
    [
        (Message(), {}, True),
        (Message(version=2), {}, False),
        (Message(lanes=4), {}, False),
        (Message(), {0: 1 << 16 * 5}, False),  # SYNC on lane 5
        (Message(), {28: 0b01}, False),  # the coding of the last copy
        (Message(), {2: 0b11 << 12, 10: 0b11 << 12, 26: 0b11 << 12}, False),  # three copies agree
        (Message(), {5: 0xFFFF}, True),  # fill
    ],
)
def test_only_an_intact_and_compatible_frame_is_heard(simulate, message, damage, heard):
    receiver = Receiver(Lanes(8), 64)

    async def count_heard(ctx, words, frames):
        count = 0
        for word in words * frames:
            ctx.set(receiver.phy_rx, word)
            await ctx.tick()
            count += ctx.get(receiver.heard)
        return count

    async def bench(ctx):
        assert await count_heard(ctx, frame_words(Message(), 8), 24)
        words = [word ^ damage.get(n, 0) for n, word in enumerate(frame_words(message, 8))]
        await count_heard(ctx, words, 1)
        assert await count_heard(ctx, words, 2) == 2 * heard

    simulate(receiver, bench)
