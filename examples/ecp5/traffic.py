"""Frames whose every beat follows from its number, and a reader that checks them."""

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from nvbrick.link.flit import frame_beat

WIDTH, NUMBER_BITS = 128, 32


def _contents(number: Value) -> Value:
    return Cat(number, ~number.rotate_left(7), number.rotate_left(13), ~number.rotate_left(22))


def _ends_frame(number: Value) -> Value:
    """Once in each 256 beats, at a place that moves."""
    return number[:8] == number[8:16][::-1]


class Generator(wiring.Component):
    frames: Out(stream.Signature(frame_beat(WIDTH)))

    def elaborate(self, platform: object) -> Module:
        m = Module()
        number, beat = Signal(NUMBER_BITS), self.frames.payload
        m.d.comb += [
            self.frames.valid.eq(1),
            beat.data.eq(_contents(number)),
            beat.keep.eq(-1),
            beat.last.eq(_ends_frame(number)),
        ]
        with m.If(self.frames.ready):
            m.d.sync += number.eq(number + 1)
        return m


class Checker(wiring.Component):
    """Beats may be missing only before one that begins an epoch."""

    frames: In(stream.Signature(frame_beat(WIDTH, delivered=True)))
    beats: Out(NUMBER_BITS)  # how many were right
    failed: Out(1)  # one was wrong; stays until the reset

    def elaborate(self, platform: object) -> Module:
        m = Module()
        beat = Signal.like(self.frames.payload)
        arrived = Signal()
        m.d.comb += self.frames.ready.eq(1)
        m.d.sync += [
            beat.eq(self.frames.payload),
            arrived.eq(self.frames.valid & ~self.frames.payload.cut_short),
        ]
        number, expected = beat.data[:NUMBER_BITS], Signal(NUMBER_BITS)
        right = (
            (beat.new_epoch | (number == expected))
            & (beat.data == _contents(number))
            & beat.keep.all()
            & (beat.last == _ends_frame(number))
        )
        with m.If(arrived):
            m.d.sync += [
                expected.eq(number + 1),
                self.beats.eq(Mux(right, self.beats + 1, self.beats)),
                self.failed.eq(self.failed | ~right),
            ]
        return m
