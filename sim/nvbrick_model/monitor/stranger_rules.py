"""The rule for an end that meets a stranger (I6)."""

from ..training import Epoch, Message, Phase
from .report import Duty, Report


class StrangerRules:
    """Any restart will do, since one that a user asked for may catch the stranger's flit unread."""

    def __init__(self, report: Report) -> None:
        self.epoch_is_tagged = {False, True}
        """What the end may have taken the link for when it became RUNNING."""
        self.restart = Duty(
            report, "I6", "a restart for a stranger", lambda it: it.stranger + it.pipeline
        )
        self._report = report
        self._compares_frames = self._is_reported = False
        self._heard_only_strangers = True

    def meet(self, evidence: str, sure: bool) -> None:
        if not self._is_reported:
            self._is_reported = True
            self._report.event("stranger", evidence)
        if sure:
            self.restart.impose(self._report.cycle)

    def may_hear(self, message: Message) -> None:
        if self._is_strange(message):
            self.meet(f"identify has changed to {message.identify}", sure=False)
        else:
            self._heard_only_strangers = False

    def surely_hear(self, message: Message) -> None:
        if self._is_strange(message):
            self.restart.impose(self._report.cycle)

    def on_restart(self) -> None:
        self.restart.release()
        self._is_reported = False
        self._heard_only_strangers = True

    def on_frame(self, message: Message) -> None:
        self._compares_frames = bool(message.identify) and message.epoch == Epoch.RUNNING
        if not self._compares_frames:  # It heard NEW first (E5).
            self.restart.release()
        elif message.phase != Phase.SEEKING and self._is_reported and self._heard_only_strangers:
            self.restart.impose(self._report.cycle)

    def _is_strange(self, message: Message) -> bool:
        return (
            self._compares_frames
            and message.epoch in (Epoch.PAIRED, Epoch.RUNNING)
            and bool(message.identify) not in self.epoch_is_tagged
        )
