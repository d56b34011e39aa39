"""The harness of each proof."""

from dataclasses import replace

from amaranth import Cat, Const, Mux, Signal, Value
from amaranth.lib import wiring

from nvbrick.dimensions import Dimensions
from nvbrick.link import CrcDivider, Framer, Intake, ReceiveBuffer, ReplayBuffer
from nvbrick.link.crc import SLICES
from nvbrick.link.flit import HEADER, INCOMING

from .harness import Harness

# Every counter of these wraps within a solver's reach.
SMALL = Dimensions(
    longest_packet=2, number_bits=3, run_marks=6, window_unit=8, smallest_buffer=8, least_reserve=8
)
LONGEST_PACKET, NUMBER_BITS = SMALL.longest_packet, SMALL.number_bits

# From C2, and on purpose not from the hardware.
GENERATOR = 0x372313B


def crc() -> Harness:
    """In every cycle, the remainder is one more flit of bit-serial long division."""
    h = Harness()
    h.m.submodules.divider = divider = CrcDivider()
    flit, afresh, remainder = h.free(128), h.free(), divider.remainders[0]
    h.m.d.comb += [divider.flits.eq(flit), divider.begins.eq(afresh)]

    # The serial circuit is run on symbols. Each stage holds the set of bits whose XOR it is: of the
    # register as it was, and then of the flit.
    stages = [1 << place for place in range(25)]
    for place in range(25, 25 + 128):
        overflow, *stages = *stages, 1 << place
        stages = [stage ^ overflow * (GENERATOR >> 24 - n & 1) for n, stage in enumerate(stages)]

    for bit, stage in zip(remainder, stages, strict=True):
        of_register, of_flit = stage % (1 << 25), stage >> 25
        # The preset of all ones is the same as inverting a codeword's first 25 bits.
        preset = (of_flit % (1 << 25)).bit_count() % 2
        # Solvers are poor at long XORs, so this one is summed in the hardware's slices.
        slices = Cat(h.past((flit & of_flit)[low:high].xor()) for low, high in SLICES)
        carried = Mux(afresh, preset, (remainder & of_register).xor())
        h.claim(Const(1), bit == h.past(carried ^ slices.xor()))
    h.covers["a_good_codeword"] = h.past(afresh) & (remainder == 0)
    return h


class Tracer:
    """Sets a data bit on two beats in a row of the solver's choice, and on no others.

    The link does not look at data, so if these two always come out once and together, all beats do.
    """

    def __init__(self, h: Harness, taken: Value, last: Value) -> None:
        self._h = h
        self._given = Signal(2)
        self._last = Signal()
        self.bit = Signal()
        h.m.d.comb += self.bit.eq(Mux(self._given == 0, h.free(), self._given == 1))
        with h.m.If(taken & self.bit):
            h.m.d.sync += [self._given.eq(self._given + 1), self._last.eq(last)]

    def expect(self, taken: Value, bit: Value, last: Value) -> Value:
        """Returns whether both have come out."""
        h = self._h
        seen = h.count(taken & bit, 2)
        h.claim(taken & bit, seen < self._given)
        h.claim(taken & (seen == 1), bit & (last == self._last))
        return seen == 2


def _transmitter(h: Harness) -> tuple[Intake, ReplayBuffer, Value]:
    """Returns also when a beat is taken. The source pauses at will, and keeps to the size limit."""
    h.m.submodules.intake = intake = Intake(SMALL)
    h.m.submodules.replay = replay = ReplayBuffer(SMALL.smallest_buffer, SMALL)
    wiring.connect(h.m, intake.writer, replay.writer)
    source = intake.beats
    h.m.d.comb += [
        source.valid.eq(h.free()),
        source.payload.last.eq(h.free() | (intake.writer.length == LONGEST_PACKET)),
        replay.far_window.eq(1),
    ]
    return intake, replay, source.valid & source.ready


def replay_buffer() -> Harness:
    """Whatever is acknowledged or rewound, a packet stays intact, and is never passed over."""
    h = Harness()
    intake, replay, taken = _transmitter(h)
    offered = replay.outgoing[0]
    h.m.d.comb += [
        replay.far_ack.eq(h.free(NUMBER_BITS)),
        replay.far_ack_valid.eq(h.free()),
        replay.rewind.eq(h.free()),
        replay.may_begin.eq(h.free()),
    ]

    # Every beat of packet 0 carries a 1, and all others a 0.
    written = h.count(taken & intake.beats.payload.last, NUMBER_BITS)
    h.m.d.comb += intake.beats.payload.data.eq(written == 0)
    watched = offered.number[:NUMBER_BITS] == 0
    begins = offered.valid & offered.first
    h.claim(begins, offered.data[0] == watched)
    h.claim(~offered.first, offered.valid & (offered.data[0] == h.past(offered.data[0])))

    # Once sent, packet 0 is owed until the far end has named a packet after it.
    owed = Signal()
    number, unsent = offered.number[:NUMBER_BITS], Signal(NUMBER_BITS)
    with h.m.If(begins & (number == unsent)):
        h.m.d.sync += unsent.eq(unsent + 1)
    h.claim(offered.first & ~offered.valid, number == unsent)
    first_sent = begins & watched & (unsent == 0)
    named = replay.far_ack_valid | h.past(replay.far_ack_valid)
    with h.m.If(named & (replay.far_ack != 0) & (replay.far_ack <= unsent)):
        h.m.d.sync += owed.eq(0)
    with h.m.If(first_sent):
        h.m.d.sync += owed.eq(1)
    rewound = Signal()
    with h.m.If(h.past(replay.rewind)):
        h.m.d.sync += rewound.eq(1)
    with h.m.Elif(begins):
        h.m.d.sync += rewound.eq(0)
    h.claim(begins & rewound & owed, (number == 0) | (number > unsent))

    h.covers["a_replay_after_the_numbers_wrap"] = begins & rewound & owed & h.ever(unsent == 7)
    return h


def receive_buffer() -> Harness:
    """Whatever arrives, even past the window, nothing is overwritten or delivered twice."""
    h = Harness()
    h.m.submodules.receive = receive = ReceiveBuffer(
        SMALL.smallest_buffer, replace(SMALL, least_reserve=4)
    )
    incoming, beats = receive.incoming[0], receive.beats
    kind = h.free(2)
    h.m.d.comb += [
        incoming.header.eq(kind == 1),
        incoming.payload.eq(kind == 2),
        incoming.error.eq(kind == 3),
        incoming.empty.eq(h.free()),
        incoming.last.eq(h.free()),
        incoming.link.number.eq(h.free(NUMBER_BITS)),
        receive.up.eq(h.free()),
        receive.end_epoch.eq(h.free() & ~receive.up),
        beats.ready.eq(h.free()),
    ]
    # The solver may mark one flit. Whatever is neither header nor payload counts as poison.
    marked = h.free() & (incoming.header | incoming.payload)
    h.assume(~(marked & h.ever(marked)))
    h.m.d.comb += incoming.data.eq(Cat(marked, ~incoming.header & ~incoming.payload))
    delivered = beats.valid & beats.ready & beats.payload.data[0]
    h.claim(delivered, ~h.ever(delivered))
    h.claim(beats.valid, ~beats.payload.data[1])

    stalled = h.past(beats.valid & ~beats.ready)
    h.claim(stalled, beats.valid & (beats.payload.as_value() == h.past(beats.payload.as_value())))
    h.covers["a_delivery_after_an_overrun"] = delivered & h.ever(receive.overrun)
    return h


def intake() -> Harness:
    """Only whole packets of a legal size are committed, and an epoch ends between packets."""
    h = Harness()
    h.m.submodules.intake = intake = Intake()
    beats, writer = intake.beats, intake.writer
    h.m.d.comb += [
        beats.valid.eq(h.free()),
        beats.payload.last.eq(h.free()),
        writer.room.eq(h.free()),
        intake.end_epoch.eq(h.free()),
    ]
    taken = beats.valid & beats.ready
    earlier, stored = Signal(6), Signal(6)
    with h.m.If(taken):
        h.m.d.sync += [
            earlier.eq(Mux(beats.payload.last, 0, earlier + ~earlier.all())),
            stored.eq(Mux(beats.payload.last, 0, stored + writer.store)),
        ]
    h.claim(writer.commit, taken & (stored == earlier) & (writer.length == earlier + 1))
    h.claim(writer.commit, earlier < 18)
    h.claim(intake.epoch_ended, ~taken & (earlier == 0))
    h.claim(intake.oversize, h.past(earlier) >= 18)
    h.covers["the_longest_packet"] = writer.commit & (writer.length == 18)
    h.covers["an_oversize_packet"] = intake.oversize
    h.covers["an_epoch_that_waits_for_a_packet"] = intake.epoch_ended & h.past(h.past(taken))
    return h


def delivery() -> Harness:
    """Over a channel that corrupts at will, packets arrive exactly once and in order."""
    h = Harness()
    intake, replay, taken = _transmitter(h)
    h.m.submodules.framer = framer = Framer(SMALL)
    h.m.submodules.receive = receive = ReceiveBuffer(SMALL.window_unit + SMALL.least_reserve, SMALL)
    tracer = Tracer(h, taken, intake.beats.payload.last)
    h.m.d.comb += [
        intake.beats.payload.data.eq(tracer.bit),
        framer.outgoing.eq(replay.outgoing),
        replay.may_begin.eq(framer.may_begin),
        replay.rewind.eq(framer.rewind),
        framer.up.eq(1),
        framer.may_send.eq(h.free()),
        framer.run_request.eq(h.free()),
        receive.up.eq(1),
        receive.incoming.eq(_channel(h, HEADER(framer.flits))),
        receive.beats.ready.eq(h.free()),
        replay.far_ack_valid.eq(1),
    ]
    # Acknowledgements are lost for any length of time.
    far_ack = Signal(NUMBER_BITS, init=-1 % (1 << NUMBER_BITS))
    with h.m.If(h.free()):
        h.m.d.sync += far_ack.eq(receive.ack)
    h.m.d.comb += replay.far_ack.eq(far_ack)

    out = receive.beats
    both_arrived = tracer.expect(out.valid & out.ready, out.payload.data[0], out.payload.last)
    h.claim(Const(1), ~receive.overrun)
    incoming = receive.incoming[0]
    h.covers["a_delivery_by_replay"] = both_arrived & h.ever(
        incoming.error & h.ever(incoming.payload & incoming.data[0])
    )
    return h


def _channel(h: Harness, flit: Value) -> Value:
    """The lanes and the deframer: any codeword may fail, and framing returns at any header."""
    incoming = Signal(INCOMING)
    payload_left = Signal(range(LONGEST_PACKET))
    framed = Signal()
    is_header = payload_left == 0
    length = flit.link.length
    h.m.d.sync += payload_left.eq(Mux(is_header, Mux(length == 0, 0, length - 1), payload_left - 1))

    # A payload bit may flip, and then the header after it fails.
    flip, fails = h.free() & ~is_header, h.free()
    damaged = Signal()
    h.m.d.sync += damaged.eq(~is_header & (damaged | flip))
    good = is_header & ~fails & ~damaged
    with h.m.If(is_header):
        h.m.d.sync += framed.eq(good)
    h.m.d.comb += [
        incoming.data.eq(flit.transaction[0] ^ flip),
        incoming.link.number.eq(flit.link.number[:NUMBER_BITS]),
        incoming.empty.eq(length == 0),
        incoming.last.eq(Mux(is_header, length <= 1, payload_left == 1)),
        incoming.header.eq(good),
        incoming.payload.eq(framed & ~is_header),
        incoming.error.eq(framed & is_header & ~good),
    ]
    return incoming
