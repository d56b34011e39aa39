"""Bounds on one receiver's framing, from the flits that reach it (F8, F9)."""

from ..deframer import Codeword, Deframer
from ..flit import RUN_MARKS
from .report import NEVER, Report


class Framing:
    """Framed whenever any conforming receiver may be, and sure only when all must be.

    Receivers differ in when they come up, in whether they count marks from before a loss, and in
    which flit after a run they check first. While framed, they all agree.
    """

    def __init__(self, report: Report) -> None:
        self.sure_since: int | None = None
        self.up_at: int | None = None
        self.framed_at = NEVER
        """The latest cycle in which the receiver may have been framed."""
        self.loss_at = NEVER
        """The latest cycle in which it may have lost framing."""
        self._report = report
        self._deframer = Deframer()
        self._run_has_passed = False

    def step(self, flit: int) -> Codeword | None:
        """Take a flit, and return the codeword that it may end."""
        now = self._report.cycle
        deframer = self._deframer
        marks = deframer.marks_in_a_row
        if self._run_has_passed:
            self._run_has_passed = False
            self.conclude_framed()
        codeword = deframer.step(flit)
        if codeword and marks >= RUN_MARKS:
            if not codeword.good:
                deframer.framed = True  # a receiver may have passed over this flit
            elif self.up_at is not None and now - max(self.loss_at, self.up_at) > RUN_MARKS:
                self._run_has_passed = True
        if codeword or deframer.framed:
            self.framed_at = now
        return codeword

    def note_loss(self) -> None:
        self.loss_at = self._report.cycle
        self.sure_since = None

    def conclude_framed(self) -> None:
        if self.sure_since is None and self._deframer.framed:
            self.sure_since = self._report.cycle
