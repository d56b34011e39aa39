"""The scrambler's keystream (L3)."""

from amaranth import Cat, Module, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ..dimensions import FLIT_BITS
from ..lib.gates import wire

SEED = 0x5A3C96E1
FAR_TAP = 31
NEAR_TAP = 28

# The register holds only these 66 bits of the key. By the squared polynomial, each of the 6 before
# them and the 56 after is the XOR of just two, which fits into the LUT that uses that bit. Each
# further squaring serves a word twice as wide.
STATE = slice(6, 72)


def continued(m: Module, bits: Value, length: int) -> Value:
    """At least 31 bits of PRBS31, and what follows them, `length` bits in all."""
    while len(bits) < length:
        # Squaring the polynomial doubles both taps, so each step can reach further ahead.
        scale = 1 << (len(bits) // FAR_TAP).bit_length() - 1
        far, near = FAR_TAP * scale, NEAR_TAP * scale
        bits = Cat(bits, wire(m, f"from_{len(bits)}", bits[-far:][:near] ^ bits[-near:]))
    return bits[:length]


def first_bits(count: int) -> int:
    bits = SEED
    for place in range(FAR_TAP, count):
        bits |= ((bits >> place - FAR_TAP ^ bits >> place - NEAR_TAP) & 1) << place
    return bits


class Keystream(wiring.Component):
    """PRBS31, `pace` flits a cycle. XOR with `key` scrambles them, and descrambles them."""

    def __init__(self, pace: int = 1) -> None:
        self._pace = pace
        super().__init__(
            {
                "advance": In(1),  # the next `key` is the word after this one
                "restart": In(1),  # with `advance`: it is the keystream's first word instead
                # 0 after a cycle without `advance`, which spares its user a multiplexer.
                "key": Out(FLIT_BITS * pace),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        width, start, stop = len(self.key), STATE.start * self._pace, STATE.stop * self._pace
        state = Signal(stop - start, reset_less=True)

        behind = state[2 * FAR_TAP * self._pace - start :][:start] ^ state[:start]
        bits = Cat(wire(m, "behind", behind), continued(m, state, width + len(state)))
        m.d.comb += self.key.eq(bits[:width])
        with m.If(~self.advance):
            m.d.sync += state.eq(0)
        with m.Elif(self.restart):
            m.d.sync += state.eq(first_bits(stop) >> start)
        with m.Else():
            m.d.sync += state.eq(bits[width:][start:stop])
        return m
