"""What one end knows of its partner, and the rules for its echo and its trust (I4, I5)."""

from ..tags import TagIdle, salt_of
from .report import Duty, Report
from .stranger_rules import StrangerRules


class PartnerRules:
    """An end may overlook some tag idles (I3), so it may have any of several partners."""

    def __init__(self, report: Report, strangers: StrangerRules) -> None:
        self._report = report
        self._strangers = strangers
        self._echo = Duty(report, "I4", "a tag idle with an echo", lambda it: it.first_echo)
        self.begin_training(running=False)

    def begin_training(self, running: bool) -> None:
        """Only a RUNNING end still knows its partner after a restart (I4)."""
        self.trusted_salts: set[int] = set()
        """Of the partners that the end may trust (I5)."""
        self.in_doubt = False
        """The end may have met a stranger, and then owes nothing but its restart."""
        self._has_met_stranger = self._has_echoed = False
        self._echo.release()
        if not running:
            self._partners: set[int] = set()
            self._known_since: int | None = None
        elif self._partners:
            self._surely_know()

    # What reaches the end.

    def on_arrival(self, tag_idle: TagIdle, own_salt: int | None, sure: bool) -> None:
        """Take a sound tag idle. With `sure`, the end cannot have overlooked it."""
        if self._has_met_stranger:
            return
        fault = self._fault(tag_idle, own_salt)
        if self._known_since is None:
            self._partners.add(tag_idle.tag)
        if fault or self._partners != {tag_idle.tag} or (tag_idle.echoes and own_salt is None):
            self.in_doubt = True
            self._echo.release()
        if fault:
            self._strangers.meet(fault, sure)
            if sure:
                self._has_met_stranger = True
                self.trusted_salts.clear()
            return
        if tag_idle.echoes:
            self.trusted_salts.add(salt_of(tag_idle.tag))
        if sure:
            self._surely_know()
            self.on_up()

    def _fault(self, tag_idle: TagIdle, own_salt: int | None) -> str | None:
        """Why the tag idle is a stranger's, if it must be (I6)."""
        if self._known_since is not None and tag_idle.tag not in self._partners:
            return f"tag 0x{tag_idle.tag:08X} is not the partner's"
        if tag_idle.echoes and own_salt not in (None, tag_idle.echo):
            return f"echo 0x{tag_idle.echo:04X} is not of this end's tag"
        return None

    def _surely_know(self) -> None:
        if self._known_since is None:
            self._known_since = self._report.cycle

    # What the end sends, on a tagged link.

    def on_up(self) -> None:
        if self._known_since is not None and not self._has_echoed and not self.in_doubt:
            self._echo.impose(self._report.cycle)

    def on_header(self, begins_packet: bool) -> None:
        self._echo.check(self._report.cycle)
        if begins_packet and not self.trusted_salts and not self._has_met_stranger:
            self._report.violation("I5", "no packet until its tag is echoed", "a packet")

    def on_tag_idle(self, tag_idle: TagIdle) -> None:
        if not tag_idle.echoes:
            self._check_lack_of_echo()
            return
        echoed = {tag for tag in self._partners if salt_of(tag) == tag_idle.echo}
        if echoed:
            self._partners = echoed
            self._surely_know()
        else:
            echoes = " or ".join(f"echo 0x{salt_of(tag):04X}" for tag in sorted(self._partners))
            expected = echoes or "no echo until a tag arrives"
            self._report.violation("I4", expected, f"echo 0x{tag_idle.echo:04X}")
        self._has_echoed = True
        self._echo.release()

    def _check_lack_of_echo(self) -> None:
        since = self._known_since
        report = self._report
        if since is None or self.in_doubt or report.cycle - since < report.deadlines.echo:
            return
        expected = f"an echo from an end that has known its partner since cycle {since}"
        report.violation("I4", expected, "none")
