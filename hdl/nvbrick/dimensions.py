"""The sizes and timers that the components are built to."""

from dataclasses import dataclass, replace
from typing import Self

FLIT_BITS = 128
FLIT_BYTES = FLIT_BITS // 8
# The cable that each unit of reach allows (L5), and what T12 adds to a round trip over one.
REACH_CABLE, MOST_REACH = 256, 8
ROUND_TRIP_MARGIN = 256
# Flits a clock, in the order of their codes (T2), and the lag of each beyond the first (L8).
PACES = (1, 2, 4)
LAG_PER_FLIT = 64
# In cycles: what a wide end's pipelines add to a replay, and to the time from a header's arrival
# until a packet leaves. Gearing adds to the second.
ANSWER_CYCLES, THROUGH_CYCLES, GEARED_THROUGH_CYCLES = 24, 28, 48
WINDOW_FIELD_BITS = 8


@dataclass(frozen=True)
class Dimensions:
    """The defaults are the protocol's. Proofs pass smaller ones, so that every counter soon wraps.

    Sizes are in flits. Times are in flit times, of which a clock cycle has `pace`, unless the wire
    is slower than the clock. Raises `ValueError` for values that do not work together.
    """

    pace: int = 1
    """Flits a clock (L8)."""
    most_far_pace: int = 1
    """Only an end that carries frames can meet one with a pace above 1."""

    longest_packet: int = 18
    number_bits: int = 7
    """How much of a header's `number` and `ack` is used."""
    run_marks: int = 22
    window_unit: int = 16
    """A window is announced in these (R4)."""
    smallest_buffer: int = 64
    """Its window still holds the longest packet."""
    largest_buffer: int = 4096
    """More than the 127 packets that can be outstanding would fill."""
    least_reserve: int = 32
    """Kept out of the window, so that a packet waiting for a prompt reader holds up no `ack`."""
    fruitless_losses: int = 32
    """Losses of framing with no progress, after which an end retrains (R10)."""

    longest_cable: int = REACH_CABLE
    """One way. Training refuses a longer one (T12)."""
    deaf_time: int = 1024 + 64
    """T4 asks for 1,000 at the lanes. The rest covers a frame in progress and the pipelines."""
    training_silence: int = 512
    """With no frame heard, before training starts again (T10)."""
    answer_time: int = 72
    """A replay's time beyond the round trip: a header's wait at each end, a run, the pipelines."""
    mute_time: int = 256
    """With no good header, before an end stops sending packets (R9)."""
    link_silence: int = 2048
    """With no good header, before an end retrains (T11)."""
    skip_interval: int = 2048
    """Between spare idles. With the longest packet on top, it is inside the 2,100 of F6."""
    guard_time: int = 2560
    """By then a far end that hears nothing is down, over the longest cable too (X8)."""
    busy_time: int = 512
    """Before `busy` is sent: half of what X11 allows, since a packet may be under way."""
    credit_delay: int = 64
    """For which a few credits wait for a header that is sent anyway (V3)."""

    def __post_init__(self) -> None:
        needs = {
            "every size and time is positive": min(vars(self).values()) > 0,
            "a pace is 1, 2 or 4 (L8)": {self.pace, self.most_far_pace} <= set(PACES),
            "a packet has at most 18 flits (F2)": self.longest_packet <= 18,
            "a packet number has 3 to 7 bits (F1)": 3 <= self.number_bits <= 7,
            "a run outlasts a packet and 3 flits (F5)": self.run_marks > self.longest_packet + 3,
            "the window's unit is a power of two": self.window_unit.bit_count() == 1,
            "the reserve holds a packet": self.least_reserve > self.longest_packet,
            "an end is mute before it retrains": self.mute_time < self.link_silence,
            "the guard outlasts the far end's silence": self.guard_time > self.link_silence,
        }
        for need, met in needs.items():
            if not met:
                raise ValueError(f"these dimensions break the rule that {need}")

    @property
    def reach(self) -> int:
        """1, 2, 4 or 8 (L5)."""
        return 1 << ((self.longest_cable - 1) // REACH_CABLE).bit_length()

    @property
    def link_reaches(self) -> list[int]:
        """What the link's reach can be, in the order of the codes of T2."""
        return [1 << code for code in range(self.reach.bit_length())]

    @property
    def far_paces(self) -> list[int]:
        """What the far end's pace can be, in the order of the codes of T2."""
        return [pace for pace in PACES if pace <= self.most_far_pace]

    def cycles(self, flit_times: int) -> int:
        return -(-flit_times // self.pace)

    @property
    def longest_round_trip(self) -> int:
        return self.round_trip_limit(self.reach, self.most_far_pace)

    def round_trip_limit(self, link_reach: int, far_pace: int) -> int:
        """In cycles (T12)."""
        cable = min(self.longest_cable, REACH_CABLE * link_reach)
        return self.cycles(2 * cable + ROUND_TRIP_MARGIN + _lag(self.pace) + _lag(far_pace))

    def answer_time_with(self, far_pace: int) -> int:
        return self.answer_time + ANSWER_CYCLES * (self.pace - 1 + far_pace - 1)

    def for_frames(self, pace: int, *, geared: bool) -> Self:
        """With the sizes and timers that this many flits a clock need."""
        through = GEARED_THROUGH_CYCLES if geared else THROUGH_CYCLES
        sizes = ("smallest_buffer", "largest_buffer", "least_reserve")
        return replace(
            self,
            pace=pace,
            most_far_pace=PACES[-1],
            deaf_time=self.deaf_time + _lag(pace),
            mute_time=self.mute_time - through * (pace - 1),
            **{name: getattr(self, name) * pace for name in sizes},
        )

    def for_cable(self, flit_times: int) -> Self:
        """With the timers that such a cable needs."""
        if not 1 <= flit_times <= REACH_CABLE * MOST_REACH:
            raise ValueError(
                f"the longest cable must be 1 to {REACH_CABLE * MOST_REACH:,} flit times,"
                f" not {flit_times:,}"
            )
        longer = replace(self, longest_cable=flit_times)
        timers = ("deaf_time", "link_silence", "guard_time")
        return replace(longer, **{n: getattr(self, n) * longer.reach // self.reach for n in timers})

    def address_bits(self, depth: int) -> int:
        """Of a buffer of `depth` flits. Raises `ValueError` if there can be no such buffer."""
        if not self.smallest_buffer <= depth <= self.largest_buffer or depth.bit_count() != 1:
            raise ValueError(
                f"the buffer depth must be a power of two from {self.smallest_buffer} to"
                f" {self.largest_buffer} flits, not {depth}"
            )
        return depth.bit_length() - 1

    def reserve(self, depth: int) -> int:
        return max(depth // 4, self.least_reserve)

    def window(self, depth: int) -> int:
        """The flits that a receive buffer of `depth` can promise room for (R4)."""
        room = depth - self.reserve(depth)
        # A payload may leave all but one slot empty in its first word and in its last, while its
        # header takes none. The shortest packet with payload has 2 flits.
        waste = max(2 * (self.pace - 1) - 1, 0)
        most_packets = (1 << self.number_bits) - 1
        flits = max(room - most_packets * waste, 2 * room // (2 + waste))
        return min(flits // self.window_unit, (1 << WINDOW_FIELD_BITS) - 1) * self.window_unit


def _lag(pace: int) -> int:
    return LAG_PER_FLIT * (pace - 1)


STANDARD = Dimensions()
