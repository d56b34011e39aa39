"""The rules for what one end says of its own state: ready (V3, X9) and `busy` (X11)."""

from ...monitor.report import Report
from ..codec import Decoded
from ..fields import NO_CREDITS, Kind


class ReadinessRules:
    """It lasts through all epochs, since `busy` may speak of an earlier one."""

    def __init__(self, report: Report) -> None:
        self._report = report
        self._given = NO_CREDITS
        self._may_hold_old_work = False
        # An end may choose to send `busy`, and finish its work before the packet's turn comes.
        self._may_send_late_busy = False

    def on_epoch(self, had_work: bool) -> None:
        self._given = NO_CREDITS
        self._may_hold_old_work |= had_work

    def on_request(self) -> None:
        self._may_send_late_busy = True

    def on_sent(self, sent: Decoded, may_have_work: bool) -> None:
        violation = self._report.violation
        self._given = self._given.plus(sent.credits)
        if sent.kind == Kind.RESPONSE and not self._given.request:
            violation("X9", "request credits before the first RESPONSE", "none")
        if sent.kind.is_request and not self._given.response:
            violation("V3", "response credits no later than the first request", "none")
        if sent.busy:
            self._check_busy(may_have_work or self._may_hold_old_work)
        if self._given.request:
            self._may_hold_old_work = False

    def _check_busy(self, may_have_work: bool) -> None:
        violation = self._report.violation
        if not self._report.far_may_identify:
            violation("X11", "no busy for a far end that did not set identify", "one")
        elif not may_have_work and not self._may_send_late_busy:
            violation("X11", "busy only with a request in hand", "it with none")
        self._may_send_late_busy = may_have_work
