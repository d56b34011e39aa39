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
# them and the 56 after is the XOR of just two, which fits into the LUT that uses that bit.
STATE = slice(6, 72)


def continued(m: Module, bits: Value, length: int) -> Value:
    """At least 31 bits of PRBS31, and what follows them, `length` bits in all."""
    while len(bits) < length:
        # Squaring the polynomial doubles both taps, so each step can reach further ahead.
        scale = 1 << (len(bits) // FAR_TAP).bit_length() - 1
        far, near = FAR_TAP * scale, NEAR_TAP * scale
        bits = Cat(bits, wire(m, f"from_{len(bits)}", bits[-far:][:near] ^ bits[-near:]))
    return bits[:length]


def _first_state() -> int:
    bits = SEED
    for place in range(FAR_TAP, STATE.stop):
        bits |= ((bits >> place - FAR_TAP ^ bits >> place - NEAR_TAP) & 1) << place
    return bits >> STATE.start


class Keystream(wiring.Component):
    """PRBS31, one flit a cycle. XOR with `key` scrambles a flit, and descrambles it."""

    restart: In(1)  # the next `key` is the keystream's first flit
    advance: In(1)  # the next `key` is the flit after this one
    key: Out(FLIT_BITS)  # 0 after a cycle with neither, which spares its user a multiplexer

    def elaborate(self, platform: object) -> Module:
        m = Module()
        state = Signal(STATE.stop - STATE.start, reset_less=True)

        behind = state[2 * FAR_TAP - STATE.start :][: STATE.start] ^ state[: STATE.start]
        bits = Cat(wire(m, "behind", behind), continued(m, state, FLIT_BITS + len(state)))
        m.d.comb += self.key.eq(bits[:FLIT_BITS])
        with m.If(self.restart):
            m.d.sync += state.eq(_first_state())
        with m.Elif(self.advance):
            m.d.sync += state.eq(bits[FLIT_BITS:][STATE])
        with m.Else():
            m.d.sync += state.eq(0)
        return m
