"""How a flit is spread over the lanes (L1, L2)."""

from dataclasses import dataclass

from amaranth import Cat, Value
from amaranth.lib import data

from ..dimensions import FLIT_BITS

FRAME_BITS = 512
# Each has a copy of the message (T1).
QUARTER_BITS = FRAME_BITS // 4
LANE_COUNTS = (8, 4, 2, 1)


@dataclass(frozen=True)
class Lanes:
    """A lane count and the flits in a clock's word, and the sizes that follow from them."""

    count: int = 8
    pace: int = 1

    def __post_init__(self) -> None:
        if self.count not in LANE_COUNTS:
            raise ValueError(f"the lane count must be 8, 4, 2 or 1, not {self.count}")

    @property
    def flit_width(self) -> int:
        """Bits that one lane carries in a flit time."""
        return FLIT_BITS // self.count

    @property
    def width(self) -> int:
        """Bits that one lane carries in a clock."""
        return self.flit_width * self.pace

    @property
    def word_bits(self) -> int:
        """Of a SerDes port: a word for each lane."""
        return self.count * self.width

    @property
    def frame_cycles(self) -> int:
        return FRAME_BITS // self.width

    @property
    def layout(self) -> data.ArrayLayout:
        """A SerDes port, by lane."""
        return data.ArrayLayout(self.width, self.count)

    @property
    def offsets_layout(self) -> data.ArrayLayout:
        """For each lane, a bit of its word."""
        return data.ArrayLayout(range(self.width), self.count)

    @property
    def status_layout(self) -> data.StructLayout:
        """What a receiver has found. Masks and bit `offsets` go by the lanes of `phy_rx`."""
        flags = dict.fromkeys(("reversed", "version_mismatch", "lanes_mismatch"), 1)
        masks = dict.fromkeys(("polarity", "locked"), self.count)
        far_end = {"far_version": 4, "far_lanes": 4}
        return data.StructLayout({**flags, **masks, **far_end, "offsets": self.offsets_layout})

    @property
    def lead_layout(self) -> data.ArrayLayout:
        """For each lane, the bit times by which a receiver delays it."""
        return data.ArrayLayout(range(FRAME_BITS), self.count)

    @property
    def most_skew(self) -> int:
        """At half a frame, an early lane could not be told from a late one."""
        return FRAME_BITS // 2 - self.flit_width

    def skew_flits(self, skew: int) -> int:
        """By how many flit times two lanes can differ when their bits differ by `skew`."""
        limit = self.most_skew
        if not 0 <= skew <= limit:
            raise ValueError(f"the skew tolerance must be 0 to {limit} bit times, not {skew}")
        return -(-skew // self.flit_width) if self.count > 1 else 0

    def stripe(self, flits: Value) -> Value:
        return Cat(flits[lane :: self.count] for lane in range(self.count))

    def unstripe(self, words: Value) -> Value:
        return Cat(words[bit :: self.width] for bit in range(self.width))
