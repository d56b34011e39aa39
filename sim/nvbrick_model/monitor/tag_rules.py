"""The rules for the epoch tag that one end sends (I1 to I3)."""

from ..deframer import Codeword
from ..tags import TagIdle, salt_of
from .report import Report


class TagRules:
    def __init__(self, report: Report) -> None:
        self.tagged = {False}
        """What the end may take the link for. Its first run leaves only one answer."""
        self.salt: int | None = None
        """Of the end's tag, once it has shown that in this epoch."""
        self._report = report
        self._tag: int | None = None
        self._has_shown = False

    def end_epoch(self) -> None:
        self._tag = self.salt = None

    def expect(self, tagged: set[bool]) -> None:
        """Before the end is up, take what the frames that it may have heard last allow."""
        self.tagged = tagged
        self._has_shown = False

    def on_up(self, salt: int) -> None:
        self.salt = salt
        if salt:
            self._show(True, f"CRCs XORed with 0x{salt:04X}")

    def on_codeword(self, codeword: Codeword, tag_idle: TagIdle | None, closes_run: bool) -> None:
        if tag_idle:
            self._on_tag_idle(tag_idle, codeword.salted, closes_run)
        elif closes_run and self._has_shown and self.tagged == {True}:
            self._report.violation("I2", "a tag idle after the marks", "another idle")
        elif closes_run:
            self._show(False, "a run with no tag idle")
        elif self.salt and not codeword.salted:
            self._report.violation("I3", f"a CRC XORed with 0x{self.salt:04X}", "that of C2")

    def _show(self, tagged: bool, seen: str) -> None:
        if tagged not in self.tagged:
            expected = (
                "no tag unless both set identify" if tagged else "a tag, as both set identify"
            )
            self._report.violation("I1", expected, seen)
        self.tagged = {tagged}
        self._has_shown = True

    def _on_tag_idle(self, tag_idle: TagIdle, salted: bool, closes_run: bool) -> None:
        violation = self._report.violation
        tag = tag_idle.tag
        self._report.event("tag", str(tag_idle))
        self._show(True, "a tag idle")
        if not closes_run:
            violation("I2", "a tag idle only after marks", "one elsewhere")
        if tag_idle.reserved:
            violation("I2", "bits 82:81 of a tag idle to be 0", str(tag_idle.reserved))
        if self._tag not in (None, tag):
            violation("I1", f"the tag 0x{self._tag:08X} until the epoch ends", f"0x{tag:08X}")
        elif salt_of(tag) != self.salt:
            violation("I3", f"CRCs XORed with 0x{salt_of(tag):04X}", f"0x{self.salt:04X}")
        if salted:
            violation("I3", "the CRC of C2 in a tag idle", "one XORed with the tag")
        self._tag = self._report.statistics.tag = tag
