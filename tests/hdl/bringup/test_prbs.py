from itertools import islice

import pytest

from nvbrick.bringup import PrbsChecker
from nvbrick_model.scrambler import keystream


def prbs_words(width, count, skip):
    bits = sum(key << 128 * place for place, key in enumerate(islice(keystream(), count + 8)))
    return [bits >> skip + width * place & (1 << width) - 1 for place in range(count)]


@pytest.mark.parametrize("width", [16, 32, 64, 128])
@pytest.mark.parametrize("inverted", [False, True])
def test_each_wrong_bit_counts_once(simulate, rng, width, inverted):
    checker = PrbsChecker(width)
    words = [word ^ -inverted for word in prbs_words(width, 500, rng.randrange(1000))]
    errors = {place: rng.getrandbits(width) for place in rng.sample(range(150, 490), 40)}

    async def bench(ctx):
        for place, word in enumerate(words):
            ctx.set(checker.word, word ^ errors.get(place, 0))
            await ctx.tick()
        assert ctx.get(checker.locked)
        assert ctx.get(checker.errors) == sum(error.bit_count() for error in errors.values())

    simulate(checker, bench)


@pytest.mark.parametrize("place", range(34))
def test_an_error_while_locking_does_not_spoil_the_count(simulate, place):
    checker = PrbsChecker(16)

    async def bench(ctx):
        for cycle, word in enumerate(prbs_words(16, 100, 0)):
            ctx.set(checker.word, word ^ (cycle == place))
            await ctx.tick()
        assert ctx.get(checker.locked) and ctx.get(checker.errors) <= 1

    simulate(checker, bench)
