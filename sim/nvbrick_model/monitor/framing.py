"""Bounds on one receiver's framing, from the flits that reach it (F8, F9, I3, I5)."""

from ..deframer import Codeword, Deframer
from ..flit import RUN_MARKS
from .report import NEVER, Report

OVERLOOKED_AFTER_LOSS = 4  # I3, in flits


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
        self.may_be_out_of_step = False
        """One of its lanes may be, and then it never becomes framed (T9)."""
        self._report = report
        self.deframer = Deframer()
        self._run_has_passed = False
        self._in_doubt = self._follows_another_start = self._trusts_partner = False

    def expect(self, tagged: bool, salts: set[int], in_doubt: bool) -> None:
        """Take the salts that the receiver may accept. With `in_doubt`, it may accept none."""
        self.deframer.tagged = tagged
        self.deframer.accept_salts(salts)
        self._in_doubt = in_doubt
        if in_doubt:
            self.sure_since = None

    @property
    def in_doubt(self) -> bool:
        return self._in_doubt or not self._sees_these_flits

    @property
    def _sees_these_flits(self) -> bool:
        return not (self._follows_another_start or self.may_be_out_of_step)

    def on_another_start(self) -> None:
        """The cable has brought two starts, and the receiver may be in step with either."""
        self._follows_another_start = True

    def cannot_overlook(self) -> bool:
        """Whether a receiver that is up must notice a sound tag idle now (I3)."""
        since_loss = self._report.cycle - self.loss_at
        return since_loss > OVERLOOKED_AFTER_LOSS and self._sees_these_flits

    def on_partner(self, sure: bool) -> None:
        """The latest flit was a tag idle that frames the receiver (I5)."""
        self.deframer.framed = True
        self.framed_at = self._report.cycle
        if sure and (self.loss_at == NEVER or self._has_counted_a_run()):
            self.conclude_framed()

    def step(self, flit: int) -> Codeword | None:
        """Take a flit, and return the codeword that it may end."""
        now = self._report.cycle
        deframer = self.deframer
        marks = deframer.marks_in_a_row
        if self._run_has_passed:
            self._run_has_passed = False
            self.conclude_framed()
        codeword = deframer.step(flit)
        if codeword and marks >= RUN_MARKS:
            if not codeword.good:
                deframer.framed = True  # a receiver may have passed over this flit
            elif self._has_counted_a_run() and (self._trusts_partner or not deframer.tagged):
                self._run_has_passed = True
        if codeword or deframer.framed:
            self.framed_at = now
        return codeword

    def note_loss(self) -> None:
        self.loss_at = self._report.cycle
        self.sure_since = None

    def conclude_framed(self) -> None:
        if self.sure_since is None and self.deframer.framed and not self.in_doubt:
            self.sure_since = self._report.cycle
            self._trusts_partner = True

    def _has_counted_a_run(self) -> bool:
        if self.up_at is None:
            return False
        return self._report.cycle - max(self.loss_at, self.up_at) > RUN_MARKS
