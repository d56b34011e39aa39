"""Training frames that must not be heard, each wait of the handshake, and its timers."""

from collections import deque
from dataclasses import replace

from nvbrick_model import Message
from nvbrick_model.bits import ones
from nvbrick_model.lanes import lane_width
from nvbrick_model.training import FRAME_BITS, SYMBOL_BITS, Epoch, Phase, frame_cycles

from .forger import hook
from .ports import Kind
from .rig import CABLE_CYCLES, Cases, Rig

TRAINING = Cases()
EARLIEST_GIVING_UP = 512  # T10
COPIES, MESSAGE_BITS = 4, 32


class FrameSource:
    """The partner, kept SEEKING, as a source of any training frames."""

    def __init__(self, rig: Rig) -> None:
        self._rig = rig
        self.fields: dict[str, int] = {}
        """What its messages have in place of the truth."""
        self.silent = False
        """From the next frame on."""
        self.errors: deque[int] = deque()
        """For each coming frame, the bits to flip on every lane. The last is kept."""
        self.count = 0
        self._error, self._muted = 0, False
        rig.cable.ab.cut()
        hook(rig, "alter_message", self._message)
        hook(rig, "alter_word", self._word)

    def _message(self, message: Message) -> Message:
        self.count += 1
        self._muted = self.silent
        self._error = self.errors.popleft() if len(self.errors) > 1 else sum(self.errors)
        return replace(message, **self.fields)

    def _word(self, word: int) -> int:
        width = lane_width(self._rig.lanes)
        error, self._error = self._error & ones(width), self._error >> width
        flips = sum(error << lane * width for lane in range(self._rig.lanes))
        return 0 if self._muted else word ^ flips

    async def fall_silent(self) -> None:
        """Returns as the last whole frame has been sent."""
        self.silent, count = True, self.count
        await self._rig.happens(lambda: self.count > count, 2 * frame_cycles(self._rig.lanes))

    async def hand_back(self) -> None:
        rig = self._rig
        hook(rig, "alter_message", None)
        hook(rig, "alter_word", None)
        rig.cable.ab.restore()
        await rig.trained()
        await rig.exchange(3)


def _moved_on(rig: Rig) -> bool:
    return rig.message.phase != Phase.SEEKING or rig.message.epoch != Epoch.NEW


@TRAINING.add("T4")
async def deaf_time(rig: Rig) -> None:
    await rig.power_up()
    frames = FrameSource(rig)
    await rig.speaks()
    rig.link.rst.value = 1
    await rig.wait(rig.deadlines.restart)
    await rig.never(lambda: rig.word, 40, "T4", "word but zeros from an end that is held in reset")
    rig.link.rst.value = 0
    await rig.until(lambda: rig.word, "T4", "a frame after the reset", rig.deadlines.restart + 2)

    # The last frame ends just inside the deaf time, whatever the design takes to show a restart.
    await rig.wait(3 * frame_cycles(rig.lanes))
    count = frames.count
    await rig.happens(lambda: frames.count > count, rig.patience)
    on_the_way = CABLE_CYCLES + 4 + rig.cable.latency
    whole, rest = divmod(rig.deaf - on_the_way, frame_cycles(rig.lanes))
    await rig.wait(frame_cycles(rig.lanes) - rest)
    await rig.link.pulse("rst")
    await rig.happens(lambda: frames.count > count + whole, rig.patience)
    await frames.fall_silent()
    what = f"answer to a frame that arrives within {rig.deaf:,} cycles of a reset"
    await rig.never(lambda: _moved_on(rig), 200 + rig.lag, "T4", what)
    await frames.hand_back()


@TRAINING.add("T1 T3")
async def damaged_frames(rig: Rig) -> None:
    """Each bit of a message is badly coded in all four copies, and then differs in one."""
    await rig.power_up()
    frames, row = FrameSource(rig), FRAME_BITS // COPIES
    in_all = sum(1 << SYMBOL_BITS + copy * row for copy in range(COPIES))
    frames.errors.append(in_all)
    await rig.speaks()
    await rig.wait(rig.deaf + 100 + rig.lag)
    badly_coded = [in_all << bit for bit in range(2 * MESSAGE_BITS)]
    unequal = [
        0b11 << SYMBOL_BITS + (bit + bit // 8 * (1 + turn) + turn) % COPIES * row + 2 * bit
        for turn in range(2)
        for bit in range(MESSAGE_BITS)
    ]
    for errors, what in ((badly_coded, "a badly coded bit"), (unequal, "copies that differ")):
        with rig.trying("T3", f"a frame with {what} not to be heard"):
            frames.errors += errors
            limit = (len(errors) + 2) * frame_cycles(rig.lanes) + rig.deadlines.phase
            await rig.never(lambda: _moved_on(rig), limit, "T3", "step in training")
    await frames.hand_back()


@TRAINING.add("T2 T3 T10 E1")
async def false_starts(rig: Rig) -> None:
    """Each bit of `version` and of `lanes` is wrong alone. The reserved bits then do no harm."""
    await rig.power_up()
    frames, true = FrameSource(rig), Message(lanes=rig.lanes)
    frames.fields = {"version": 2}
    await rig.speaks()
    await rig.wait(rig.deaf + 100 + rig.lag)
    for name, other in (("version", "lanes"), ("lanes", "version")):
        for wrong in (getattr(true, name) ^ 1 << bit for bit in range(4)):
            with rig.trying("T3", f"a frame with {name} {wrong} to be reported, and not heard"):
                frames.fields = {name: wrong}
                limit = 3 * frame_cycles(rig.lanes) + rig.deadlines.phase
                await rig.never(lambda: rig.up or _moved_on(rig), limit, "T3", "step in training")
                await rig.shows(f"{name}_mismatch", "T3", 1)
                await rig.shows(f"{other}_mismatch", "T3", 0)
    if rig.design.kind == Kind.LINK:
        await rig.never(lambda: rig.read("s_axis_tready"), 8, "E1", "s_axis_tready before training")
    hook(rig, "alter_word", None)
    hook(rig, "alter_message", lambda message: replace(message, reserved=ones(2)))
    rig.cable.ab.restore()
    with rig.trying("T2", "the reserved bits of a message to be ignored"):
        await rig.trained()
        await rig.exchange(3)
    await rig.counted()


async def _lead_to(rig: Rig, frames: FrameSource, last: Phase) -> None:
    """Shows each phase up to `last` for a while, in which the monitor holds the design to it."""
    frames.silent, frames.fields = False, {"phase": Phase.SEEKING}
    await rig.until(lambda: rig.message.phase == Phase.LOCKED, "T5", "a LOCKED frame")
    for phase in range(last + 1):
        frames.fields = {"phase": phase, "epoch": Epoch.PAIRED}
        await rig.never(lambda: rig.up, 200 + rig.lag, "T9", "link_up before the far end starts")


@TRAINING.add("T5-T10 E2")
async def unfinished_training(rig: Rig) -> None:
    """The far end stops in each phase: it falls silent, or it goes back to SEEKING."""
    await rig.power_up()
    frames, sent = FrameSource(rig), rig.cable.monitor.a
    frames.fields = {"epoch": Epoch.RUNNING}
    await rig.speaks()
    what = "step by a NEW end that hears RUNNING"
    await rig.never(lambda: _moved_on(rig), rig.deaf + 300 + rig.lag, "E2", what)
    for last, falls_silent in ((0, True), (1, True), (2, True), (1, False), (2, False)):
        # So that an endpoint's time-out (X10) is not what restarts it.
        await rig.link.pulse("rst")
        await rig.wait(rig.deadlines.restart + frame_cycles(rig.lanes))
        restarts = sent.restarts
        await _lead_to(rig, frames, Phase(last))

        def restarted(restarts: int = restarts) -> bool:
            return sent.restarts > restarts

        if falls_silent:
            await frames.fall_silent()
            what = f"restart in the first {EARLIEST_GIVING_UP} cycles with no frame"
            await rig.never(restarted, EARLIEST_GIVING_UP + CABLE_CYCLES - 2, "T10", what)
        else:
            frames.fields = {"phase": Phase.SEEKING}
        await rig.until(restarted, "T10", "a restart")
    await frames.hand_back()
    await rig.counted()
