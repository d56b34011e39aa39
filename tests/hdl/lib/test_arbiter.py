from collections import Counter

import pytest

from nvbrick.lib.arbiter import Arbiter


def winners(simulate, arbiter, wishes):
    found = []

    async def bench(ctx):
        for wants in wishes:
            ctx.set(arbiter.wants, wants)
            ctx.set(arbiter.advance, 0)
            await ctx.tick()
            found.append(ctx.get(arbiter.winner))
            ctx.set(arbiter.advance, 1)
            await ctx.tick()
            assert ctx.get(arbiter.holder) == found[-1]

    simulate(arbiter, bench)
    return found


@pytest.mark.parametrize("count", [1, 2, 3, 5, 8])
def test_the_turn_goes_to_the_next_that_wants_it(simulate, rng, count):
    wishes = [rng.getrandbits(count) for _ in range(200)]
    holder, expected = 0, []
    for wants in wishes:
        places = ((holder + step) % count for step in range(1, count + 1))
        holder = next((place for place in places if wants >> place & 1), 0)
        expected.append(holder)
    assert winners(simulate, Arbiter(count), wishes) == expected


@pytest.mark.parametrize(
    ("groups", "shares"), [(False, {0: 30, 2: 30}), (True, {0: 15, 1: 15, 2: 10, 3: 10, 4: 10})]
)
def test_groups_that_alternate_are_fair_only_with_turns_of_their_own(simulate, groups, shares):
    wishes = [0b11100, 0b00011] * 30
    assert Counter(winners(simulate, Arbiter(5, groups=groups), wishes)) == shares
