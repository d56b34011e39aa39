"""What a word of several flits says to the parts of a link that take one flit a cycle."""

from amaranth import Module, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from ..dimensions import FLIT_BITS
from ..lib.pipeline import delayed, pick_last
from .flit import INCOMING, of_slots

# A tag idle is picked out, compared, and shuts out a stranger. Only then are the headers of its
# word used. Those before it are marks, which can be spared.
VETTING_CYCLES = 3


class Digest(wiring.Component):
    """Sums up a word as one flit, which has each label that any of its slots has.

    Its `link` is the last header's, and its `data` the tag idle's. With one slot, this is wires.
    """

    def __init__(self, pace: int) -> None:
        super().__init__(
            {
                "word": In(data.ArrayLayout(INCOMING, pace)),  # from the deframer
                "early": In(FLIT_BITS),  # its first flit, a cycle early
                "flit": Out(INCOMING),  # only `header`, `error`, `link`, `tag_idle` and `data`
                "nak_changed": Out(1),  # the word's headers differ in `nak`
                "upcoming": Out(FLIT_BITS),  # the `data` of the next `flit`
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        word = self.word
        if len(word) == 1:
            m.d.comb += [self.flit.eq(word[0]), self.upcoming.eq(self.early)]
            return m

        tag_idles, headers = of_slots(word, "tag_idle"), of_slots(word, "header")
        naks = of_slots([flit.link for flit in word], "nak")
        tag_idle = delayed(m, "tag_idle", pick_last(tag_idles, [flit.data for flit in word]))
        m.d.comb += [
            self.upcoming.eq(tag_idle),
            self.flit.data.eq(delayed(m, "data", tag_idle)),
            self.flit.tag_idle.eq(
                delayed(m, "has_tag_idle", tag_idles.any(), VETTING_CYCLES - 1, reset=True)
            ),
        ]
        last_link = Signal.like(word[0].link)
        m.d.comb += last_link.eq(pick_last(headers, [flit.link for flit in word]))
        for port, name, value in (
            (self.flit.header, "header", headers.any()),
            (self.flit.error, "error", of_slots(word, "error").any()),
            (self.flit.link, "link", last_link),
            (self.nak_changed, "nak_changed", (headers & naks).any() & (headers & ~naks).any()),
        ):
            m.d.comb += port.eq(delayed(m, name, value, VETTING_CYCLES))
        return m
