"""Epoch tags, by which an end tells its partner from a stranger (I1 to I6)."""

from functools import reduce
from operator import xor

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from ..lib.shaping import are_equal

TAG_BITS = 32
# The part of a tag that is echoed, and that goes into each header's CRC.
SHORT_TAG_BITS = 16

TAG_IDLE = data.StructLayout({"tag": TAG_BITS, "echo": SHORT_TAG_BITS, "fixed": 32, "echoes": 1})
TAG_IDLE_FIXED = 0x34680D71

# x^32 + x^22 + x^2 + x + 1 is primitive.
FEEDBACK_TAPS = 1 << 22 | 0b111
# Odd, and with its bits spread, so that no small change of `identity` looks like another link.
LINK_STRIDE = 0x9E3779B1


def link_identity(identity: Value, link: int) -> Value:
    """Keeps apart the links of one module, which share its `identity`."""
    return identity ^ (link * LINK_STRIDE % (1 << TAG_BITS))


class TagSource(wiring.Component):
    """Stirs its inputs into `tag` in every cycle.

    The tag thus also depends on how long training took, and differs from one epoch to the next.
    """

    def __init__(self, findings_bits: int) -> None:
        super().__init__(
            {
                "identity": In(TAG_BITS),  # tells this chip from its twins
                "findings": In(findings_bits),  # what training found on the lanes
                "hold": In(1),  # keeps `tag` as it is
                "tag": Out(TAG_BITS, init=1),  # this end's, for the epoch
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        tag, findings = self.tag, self.findings
        words = (findings[at : at + TAG_BITS] for at in range(0, len(findings), TAG_BITS))
        shifted = Cat(0, tag[:-1]) ^ Mux(tag[-1], FEEDBACK_TAPS, 0)
        with m.If(~self.hold):
            m.d.sync += tag.eq(reduce(xor, words, shifted ^ self.identity))
        return m


class PartnerCheck(wiring.Component):
    """Learns the partner from the first tag idle, and holds later ones to it (I4, I6).

    `shut` rises in time for the flit after the idle, which a restart would be too slow for.
    """

    upcoming: In(TAG_IDLE)  # each flit, a cycle before it may arrive
    arrives: In(1)  # pulse: that flit was a sound tag idle
    arriving_tag: In(TAG_BITS)  # the tag in it
    own_tag: In(TAG_BITS)  # what the idle has to echo
    listening: In(1)  # when it falls, `stranger` is cleared
    running: In(1)  # an epoch is; otherwise the partner is forgotten when `listening` falls
    up_next: In(1)  # the brick will be up in the next cycle
    known: Out(1)  # the partner has been learnt
    partner_tag: Out(TAG_BITS)  # valid during `known`
    stranger: Out(1)  # an idle had another tag or a wrong echo
    meets_stranger: Out(1)  # `stranger` will be set in the next cycle
    shut: Out(1, init=1)  # nothing that arrives may be used: the brick is down, or it is a stranger

    def elaborate(self, platform: object) -> Module:
        m = Module()
        idle = self.upcoming
        # A register for each 16 bits keeps the comparison three gates deep.
        low, high = slice(SHORT_TAG_BITS), slice(SHORT_TAG_BITS, TAG_BITS)
        mismatches = Signal(3)
        m.d.sync += mismatches.eq(
            Cat(
                self.known & ~are_equal(m, "tag_low", idle.tag[low], self.partner_tag[low]),
                self.known & ~are_equal(m, "tag_high", idle.tag[high], self.partner_tag[high]),
                idle.echoes & ~are_equal(m, "echo", idle.echo, self.own_tag[low]),
            )
        )
        with m.If(self.arrives & ~self.known):
            m.d.sync += [self.known.eq(1), self.partner_tag.eq(self.arriving_tag)]
        m.d.comb += self.meets_stranger.eq(self.arrives & mismatches.any())
        is_stranger = self.stranger | self.meets_stranger
        m.d.sync += [self.stranger.eq(is_stranger), self.shut.eq(is_stranger | ~self.up_next)]
        with m.If(~self.listening):
            m.d.sync += [self.stranger.eq(0), self.known.eq(self.known & self.running)]
        return m
