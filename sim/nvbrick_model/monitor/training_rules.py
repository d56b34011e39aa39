"""The rules for one end's way from a restart to being up (T2 to T10)."""

from dataclasses import replace
from enum import IntEnum

from ..pace import PACES, pace_of
from ..reach import reach_of
from ..training import MIN_WINDOW_UNITS, VERSION, Epoch, Message, Phase, frame_cycles
from .epoch_rules import EpochRules
from .report import NEVER, Duty, Report
from .stranger_rules import StrangerRules

_STEADY = ("window", "skip", "identify", "reach", "pace")  # T2: only a reset changes them


class Stage(IntEnum):
    """How far an end has shown itself to be. The middle three equal its `phase`."""

    RESTARTING = -1
    SEEKING = 0
    LOCKED = 1
    READY = 2
    STARTED = 3
    UP = 4


class TrainingRules:
    def __init__(self, lanes: int, report: Report) -> None:
        self.far: TrainingRules | None = None
        """None if only this end is watched."""
        self.stage = Stage.RESTARTING
        self.epochs = EpochRules(report)
        self.strangers = StrangerRules(report)
        self.message: Message | None = None
        """The latest that the end sent."""
        self.started_at = self.locked_at = NEVER
        self._far_started_at = NEVER  # on this end's clock, since the two drift apart
        self._lanes = lanes
        self._frame_cycles = frame_cycles(lanes)
        self._report = report
        self._deaf_until = self._heard_at = self._unheard_at = NEVER
        self._arrived: Message | None = None
        self._may_be_start_at = NEVER
        self._heard_phases: set[int] = set()
        self._answers: set[Message] = set()  # heard from the first LOCKED or READY on
        self._far_start_seen = False
        self._ready = Duty(report, "T6", "a READY frame", lambda it: it.phase)
        self._start = Duty(report, "T8", "the start", lambda it: it.phase)
        self._give_up = Duty(report, "T10", "a restart", lambda it: it.phase + it.pipeline)
        self.first_run = Duty(report, "F7", "a run", lambda it: it.first_run)
        stranger = self.strangers.restart
        self._duties = (self._ready, self._start, self._give_up, self.first_run, stranger)

    @property
    def last_heard(self) -> set[Message]:
        """Each message that may be the last that the end hears before it is up."""
        return self._answers or {self._arrived or Message()}

    @property
    def link_reach(self) -> int:
        """The most that the end may take it for (L5), which gives it the most time."""
        return min(reach_of(self.message or Message()), max(map(reach_of, self.last_heard)))

    # What reaches the end.

    def may_hear(self, message: Message) -> None:
        if _differ(message, self._arrived):
            self._report.event("frame", f"the far end shows {message.state}")
        self._arrived = message
        if self.stage == Stage.RESTARTING or self._report.cycle < self._deaf_until:
            self._unheard_at = self._report.cycle
            return
        self._heard_at = self._report.cycle
        self._heard_phases.add(message.phase)
        if self._answers or message.phase != Phase.SEEKING:
            self._answers.add(message)
        self.epochs.may_hear(message)
        self.strangers.may_hear(message)

    def surely_hear(self, message: Message) -> None:
        now = self._report.cycle
        if self.stage == Stage.LOCKED:
            self.epochs.surely_hear(message)
            self.strangers.surely_hear(message)
            if message.phase in (Phase.LOCKED, Phase.READY):
                self._ready.impose(now)
        elif self.stage == Stage.READY and message.phase == Phase.READY:
            self._start.impose(now)
        elif self.stage in (Stage.READY, Stage.STARTED) and message.phase == Phase.SEEKING:
            self._give_up.impose(now)

    def may_see_start(self) -> None:
        self._may_be_start_at = self._report.cycle

    def surely_see_start(self) -> None:
        now = self._report.cycle
        # A start that ends just after a restart is no answer to the next training.
        self._far_start_seen = self.stage >= Stage.READY
        if self.stage == Stage.READY:
            self._start.impose(now)
        elif self.stage == Stage.STARTED:
            self.first_run.impose(max(now, self.started_at + self._frame_cycles))

    # What the end sends.

    def on_restart(self) -> None:
        if self.stage != Stage.RESTARTING:
            self._report.statistics.restarts += 1
            self._report.event("restart", f"from {self.stage.name}")
        self.stage = Stage.RESTARTING
        self._heard_phases.clear()
        self._answers = set()
        self._far_start_seen = False
        self.epochs.on_restart()
        self.strangers.on_restart()
        for duty in self._duties:
            duty.release()

    def on_frame(self, messages: list[Message], began: int) -> None:
        message = messages[0]
        if not self._check_fields(messages):
            return
        abandoned = message.epoch == Epoch.NEW and self.epochs.shown != Epoch.NEW
        last = self.message or message
        was_reset = (message.reach, message.pace) != (last.reach, last.pace)  # T2
        restarted = self.stage != Stage.SEEKING or abandoned or was_reset
        if message.phase == Phase.SEEKING and restarted:
            self.on_restart()  # T4: it may have gone straight on from its last frame
            limits = self._report.deadlines.at_reach(reach_of(message))
            self._deaf_until = began - limits.restart + limits.deaf
        if self.stage == Stage.RESTARTING or _differ(message, self.message):
            self._report.event("training", message.state)
        self._check_deadlines(began)
        if message.phase != self.stage:
            self._change_phase(Stage(message.phase), began)
        self.epochs.on_frame(message, began)
        self.strangers.on_frame(message)
        self.message = self._report.statistics.message = message

    def on_start(self) -> None:
        now = self._report.cycle
        self._report.event("training", "started")
        if self.stage != Stage.READY:
            self._report.violation("T8", "a READY frame before the start", self.stage.name)
        elif Phase.READY not in self._heard_phases and not self._far_has_started():
            self._report.violation("T8", "READY or the far start to arrive first", "the start")
        self._check_deadlines(now)
        self._start.release()
        if self._far_start_seen:
            self.first_run.impose(now + self._frame_cycles)
        self.stage = Stage.STARTED
        self.started_at = now
        if self.far:
            # Its own cycle may not have begun yet.
            self.far._far_started_at = self.far._report.cycle + 1

    def on_zero(self) -> None:
        self._check_deadlines(self._report.cycle)

    def on_up(self) -> None:
        now = self._report.cycle
        self._report.event("training", "up")
        if now - self.started_at < self._frame_cycles:
            seen = str(now - self.started_at)
            self._report.violation("T9", f"{self._frame_cycles} zero flits or more", seen)
        if not self._far_has_started():
            self._report.violation("T9", "zeros until the far end starts", "a header")
        self.first_run.impose(now)
        self.stage = Stage.UP

    def _far_has_started(self) -> bool:
        # How much of a damaged start is enough is the receiver's choice (T9), so any will do.
        return max(self._far_started_at, self._may_be_start_at) > self._deaf_until

    def _check_fields(self, messages: list[Message]) -> bool:
        """Check T2, and say whether the phase and the epoch state mean anything."""
        message = messages[0]
        lawful = replace(
            message,
            version=VERSION,
            lanes=self._lanes,
            phase=min(message.phase, Phase.READY.value),
            epoch=min(message.epoch, Epoch.RUNNING.value),
            window=max(message.window, MIN_WINDOW_UNITS),
            pace=PACES.index(pace_of(message)),
            reserved=0,
        )
        if self.message and message.epoch != Epoch.NEW:
            lawful = replace(lawful, **{name: getattr(self.message, name) for name in _STEADY})
        for lane, seen in enumerate(messages):
            if seen != (expected := replace(lawful, lane=lane)):
                self._report.violation("T2", str(expected), str(seen))
                break
        return (message.phase, message.epoch) == (lawful.phase, lawful.epoch)

    def _change_phase(self, stage: Stage, began: int) -> None:
        violation = self._report.violation
        if self.stage == Stage.RESTARTING and stage != Stage.SEEKING:
            violation("T4", "SEEKING after a restart", stage.name)
        elif stage != self.stage + 1:
            violation("T7", f"{Stage(self.stage + 1).name} after {self.stage.name}", stage.name)
        elif stage == Stage.LOCKED and not self._heard_phases:
            if began - self._unheard_at <= self._report.deadlines.phase:
                violation("T4", f"no frame heard before cycle {self._deaf_until}", "LOCKED")
            else:
                violation("T5", "SEEKING until a frame is heard (T3)", "LOCKED")
        elif stage == Stage.READY and not self._heard_phases & {Phase.LOCKED, Phase.READY}:
            violation("T6", "LOCKED until LOCKED or READY is heard", "READY")
        if stage == Stage.LOCKED:
            self.locked_at = began
        self._ready.release()
        self.stage = stage

    def _check_deadlines(self, cycle: int) -> None:
        for duty in self._duties:
            duty.check(cycle)
        if self.stage < Stage.LOCKED:
            return
        limits = self._report.deadlines
        allowed = limits.training_timeout + limits.pipeline
        quiet = cycle - max(self._heard_at, self.locked_at)
        if quiet <= allowed:
            return
        if self.far:
            cable = limits.at_reach(self.link_reach).cable
            start_arrived_at = max(self._far_started_at + cable, self._may_be_start_at)
            quiet = min(quiet, cycle - start_arrived_at - self._frame_cycles)
        else:  # it may have seen a damaged start at the last moment, and be on its way up
            quiet -= limits.phase + self._frame_cycles + limits.first_run
        if quiet > allowed:
            expected = f"a restart after {limits.training_timeout} cycles with nothing heard"
            self._report.violation("T10", expected, f"{self.stage.name} after {quiet}")


def _differ(message: Message, last: Message | None) -> bool:
    return not last or (message.phase, message.epoch) != (last.phase, last.epoch)
