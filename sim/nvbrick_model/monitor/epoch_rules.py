"""The rules for the epoch state in one end's frames (E1 to E5)."""

from ..training import Epoch, Message, Phase
from .report import Duty, Report


class EpochRules:
    """Any end may show NEW at any time, since its user may reset it or abandon the epoch."""

    def __init__(self, report: Report) -> None:
        self.shown = Epoch.NEW
        self._report = report
        # This outlasts a restart, which may come between hearing a frame and showing its effect.
        self._heard: set[int] = set()
        self._may_be_running = False
        self._surely_running_from: int | None = None
        self._peer_reset = Duty(report, "E5", "PAIRED", lambda it: it.phase)

    def may_hear(self, message: Message) -> None:
        self._heard.add(message.epoch)

    def surely_hear(self, message: Message) -> None:
        if self.shown == Epoch.RUNNING and message.epoch == Epoch.NEW:
            self._peer_reset.impose(self._report.cycle)

    def on_good_header(self, surely_heard: bool) -> None:
        self._may_be_running = True
        if surely_heard and self._surely_running_from is None:
            self._surely_running_from = self._report.cycle + self._report.deadlines.pipeline

    def on_up(self) -> None:
        self._heard.clear()

    def on_restart(self) -> None:
        self._peer_reset.release()
        if self._surely_running_from is not None and self._surely_running_from > self._report.cycle:
            self._surely_running_from = None  # the header may have died in the pipeline

    def on_frame(self, message: Message, began: int) -> None:
        epoch = Epoch(message.epoch)
        self._peer_reset.check(began)
        if epoch != self.shown:
            self._check_change(epoch)
            self.shown = epoch
            self._heard.clear()
            self._may_be_running = False
            self._peer_reset.release()
        elif epoch == Epoch.PAIRED and self._surely_running_from is not None:
            self._report.violation("E3", "RUNNING after a good header", "PAIRED")
        self._surely_running_from = None

        if message.phase == Phase.SEEKING:
            return
        if epoch == Epoch.NEW:
            self._report.violation("E2", "PAIRED no later than LOCKED", "NEW")
        elif epoch == Epoch.RUNNING and self._heard == {Epoch.NEW}:
            self._report.violation("E5", "PAIRED no later than LOCKED on hearing NEW", "RUNNING")

    def _check_change(self, epoch: Epoch) -> None:
        violation = self._report.violation
        if epoch == Epoch.RUNNING:
            if self.shown == Epoch.NEW:
                violation("E1", "NEW or PAIRED after a reset", "RUNNING")
            elif not self._may_be_running:
                violation("E3", "PAIRED until a good header arrives", "RUNNING")
        elif epoch == Epoch.PAIRED:
            if self.shown == Epoch.NEW and not self._heard & {Epoch.NEW, Epoch.PAIRED}:
                violation("E2", "NEW until NEW or PAIRED is heard", "PAIRED")
            elif self.shown == Epoch.RUNNING and Epoch.NEW not in self._heard:
                violation("E5", "RUNNING until NEW is heard", "PAIRED")
