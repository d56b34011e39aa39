"""The rules for one end while it is up: its runs, its `nak` and its timers (F, R7 to R9, T11)."""

from ..deframer import Codeword
from ..flit import RUN_MARKS, Header
from ..packet import MAX_FLITS
from .deadlines import Deadlines
from .framing import Framing
from .report import NEVER, Duty, Report
from .skip_rule import SkipRule


class FlitRules:
    """Lasts from one restart to the next.

    Deadlines are checked only at good headers, which prove that the end has not restarted.
    """

    def __init__(self, report: Report) -> None:
        self.framing = Framing(report)
        self._deadlines = report.deadlines
        self._report = report
        self._skip: SkipRule | None = None
        self._up_at = self._header_at = self._mark_at = NEVER
        self._marks_in_a_row = 0
        self._nak = self._ack = 0
        self._used_headers_at = NEVER  # the latest sign that the end was framed
        self._good_header_at = NEVER  # the latest that may have been heard
        self._far_naks = {0}  # what the last header that was heard may have carried
        noticing = "a change of nak for a header that is not good (F8)"
        self._invert_nak = Duty(report, "R7", noticing, lambda it: it.nak)
        self._answer_nak = Duty(report, "R7", "a mark", lambda it: it.answer)

    # What reaches the end.

    def on_good_arrival(self, header: Header) -> None:
        now = self._good_header_at = self._report.cycle
        if self.framing.sure_since is None:
            self._far_naks.add(header.nak)
            return
        if header.nak not in self._far_naks:
            self._answer_nak.impose(now)
        self._far_naks = {header.nak}

    def on_bad_arrival(self) -> None:
        now = self._report.cycle
        sure_since = self.framing.sure_since
        self.framing.note_loss()
        # Two inversions during one packet cancel out, so only a loss on its own must show.
        if sure_since is not None and now - sure_since > MAX_FLITS:
            self._invert_nak.impose(now)
        else:
            self._invert_nak.release()

    def excuse(self) -> None:
        """The end may have met a stranger, and then uses nothing more (I6)."""
        self._invert_nak.release()
        self._answer_nak.release()

    # What the end sends.

    def on_up(self, deadlines: Deadlines, skip: SkipRule | None) -> None:
        """Take the deadlines at the link's reach, which holds until the end restarts (T11)."""
        self._deadlines = deadlines
        self._skip = skip
        self.framing.up_at = self._up_at = self._report.cycle

    def on_codeword(self, codeword: Codeword, is_tag_idle: bool) -> None:
        header = codeword.header
        self._check_runs(header, is_tag_idle)
        self._check_nak(header)
        self._check_timers(header)
        now = self._header_at = self._report.cycle
        if header.length or header.ack != self._ack:
            self._used_headers_at = now
        self._ack = header.ack
        if self._skip:
            self._skip.on_header(header.length)

    def _check_runs(self, header: Header, is_tag_idle: bool) -> None:
        statistics = self._report.statistics
        self._answer_nak.check(self._report.cycle)
        if header.is_mark:
            statistics.marks += 1
            if not self._marks_in_a_row:
                statistics.runs += 1
                self._report.event("run", "marks, so that the far end can find the headers")
            self._marks_in_a_row += 1
            self._mark_at = self._report.cycle
            self._answer_nak.release()
            return
        if header.is_idle or is_tag_idle:
            statistics.idles += 1
        elif not header.length:
            seen = f"the transaction field {header.transaction:#x}"
            self._report.violation("F3", "an idle or a mark with length 0", seen)
        if 0 < self._marks_in_a_row < RUN_MARKS:
            self._report.violation("F4", f"{RUN_MARKS} marks or more", str(self._marks_in_a_row))
        elif self._marks_in_a_row and header.length:
            self._report.violation("F4", "an idle after the marks", "a packet")
        self._marks_in_a_row = 0

    def _check_nak(self, header: Header) -> None:
        self._invert_nak.check(self._report.cycle)
        if header.nak == self._nak:
            return
        self._nak = header.nak
        self._report.event("nak", "asks for a replay")
        self._invert_nak.release()
        sure_since = self.framing.sure_since
        if self._header_at == NEVER and self.framing.loss_at == NEVER:
            self._report.violation("R7", "nak 0 on coming up", "1")
        elif sure_since is not None and self._header_at - sure_since > self._deadlines.nak:
            self._report_needless_loss(sure_since)

    def _report_needless_loss(self, sure_since: int) -> None:
        """Only a lost end changes its `nak` (R7), so the fault is in its receiver."""
        seen = "it ask for a replay, by a change of nak"
        if self._used_headers_at > sure_since + self._deadlines.pipeline:
            expected = f"the end to stay framed, as all headers since cycle {sure_since} were good"
            self._report.violation("F8", expected, seen)
        else:
            expected = f"the end to be framed by the run that ended in cycle {sure_since}, and to"
            self._report.violation("F9", f"{expected} take the good headers after it", seen)

    def _check_timers(self, header: Header) -> None:
        now = self._report.cycle
        limits = self._deadlines
        framing = self.framing
        violation = self._report.violation
        if header.length and now - self._good_header_at > limits.fresh:
            expected = f"no packet without a good header in the last {limits.fresh} cycles"
            violation("R9", expected, "a packet")
        unheard = now - max(self._good_header_at, self._up_at)
        if unheard > limits.link_timeout + limits.pipeline:
            expected = f"a restart after {limits.link_timeout} cycles with no good header"
            violation("T11", expected, f"none after {unheard}")
        if framing.sure_since is not None:
            return
        without_run = now - max(self._mark_at, self._up_at)
        if (lost := min(without_run, now - framing.framed_at)) > limits.retry:
            violation("R8", f"a run every {limits.retry} cycles while lost", f"none in {lost}")
        # The end settles a doubt itself when it acts as R8 or R9 lets only a framed end act.
        if header.length or without_run > limits.retry:
            framing.may_be_out_of_step = False
        since_loss = now - framing.loss_at
        if min(without_run, since_loss) > limits.retry or (
            header.length and since_loss > limits.fresh
        ):
            framing.conclude_framed()
