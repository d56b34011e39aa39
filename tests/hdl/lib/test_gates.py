import pytest
from amaranth import Module, Signal

from nvbrick.lib.gates import at_least, lowest, select
from nvbrick.lib.shaping import all_or_none, are_equal, shift_down, tally

BITS = 7
# Each is a circuit of x, and the plain expression that it stands for.
FUNCTIONS = {
    "at_least": (
        lambda m, x: sum(at_least(x[:5], limit) << limit for limit in range(34)),
        lambda x: sum((x % 32 >= limit) << limit for limit in range(34)),
    ),
    "lowest": (lowest, lambda x: max((x & -x).bit_length() - 1, 0)),
    "select": (lambda m, x: select(list(x[2:6]), x[:2]), lambda x: x >> 2 + x % 4 & 1),
    "all_or_none": (lambda m, x: all_or_none(m, "same", x), lambda x: x in (0, 127)),
    "are_equal": (
        lambda m, x: are_equal(m, "equal", x[:3].replicate(4), x[3:6].replicate(4), unless=x[6:]),
        lambda x: x % 8 == x // 8,
    ),
    "tally": (tally, lambda x: (1 << x.bit_count()) - 1),
    "shift_down": (
        lambda m, x: shift_down(m, x.replicate(3), x[:3], 2),
        lambda x: x * 0x4081 >> x % 8 * 2 & 127,
    ),
}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_shaped_circuit_is_its_plain_function_for_every_input(simulate, name):
    circuit, function = FUNCTIONS[name]
    m, x, y = Module(), Signal(BITS), Signal(64)
    m.d.sync += y.eq(circuit(m, x))

    async def bench(ctx):
        for value in range(1 << BITS):
            ctx.set(x, value)
            await ctx.tick()
            assert ctx.get(y) == function(value), value

    simulate(m, bench)
