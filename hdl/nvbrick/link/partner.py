"""Epoch tags, by which an end tells its partner from a stranger (I1 to I6)."""

from functools import reduce
from operator import xor

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from ..wire import are_equal
from .flit import INCOMING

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
    """Stirs `identity` and `findings` into `tag` in every cycle, until `hold`.

    The tag thus also depends on how long training took, and differs from one epoch to the next.
    """

    identity: Signal
    findings: Signal
    hold: Signal
    tag: Signal

    def __init__(self, findings_bits: int) -> None:
        super().__init__(
            {
                "identity": In(TAG_BITS),
                "findings": In(findings_bits),
                "hold": In(1),
                "tag": Out(TAG_BITS, init=1),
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

    `stranger` rises in the cycle after a tag idle that is not the partner's or does not echo
    `own_tag`, and stays until `listening` falls. The partner is forgotten then, unless `running`.
    """

    incoming: data.View
    listening: Signal
    running: Signal
    own_tag: Signal
    known: Signal
    partner_tag: Signal
    stranger: Signal

    def __init__(self) -> None:
        super().__init__(
            {
                "incoming": In(INCOMING),
                "listening": In(1),
                "running": In(1),
                "own_tag": In(TAG_BITS),
                "known": Out(1),
                "partner_tag": Out(TAG_BITS),
                "stranger": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        arrives, idle = self.incoming.tag_idle, TAG_IDLE(self.incoming.data[: TAG_IDLE.size])
        with m.If(arrives & ~self.known):
            m.d.sync += [self.known.eq(1), self.partner_tag.eq(idle.tag)]

        # A register for each 16 bits keeps the comparison three gates deep.
        low, high = slice(SHORT_TAG_BITS), slice(SHORT_TAG_BITS, TAG_BITS)
        mismatches = Cat(
            self.known & ~are_equal(m, "tag_low", idle.tag[low], self.partner_tag[low]),
            self.known & ~are_equal(m, "tag_high", idle.tag[high], self.partner_tag[high]),
            idle.echoes & ~are_equal(m, "echo", idle.echo, self.own_tag[low]),
        )
        mismatched = Signal(len(mismatches))
        with m.If(arrives):
            m.d.sync += mismatched.eq(mismatched | mismatches)
        m.d.comb += self.stranger.eq(mismatched.any())

        with m.If(~self.listening):
            m.d.sync += [mismatched.eq(0), self.known.eq(self.known & self.running)]
        return m
