"""The transaction monitor, and how it joins a monitor of the link."""

from collections.abc import Callable, Collection, Mapping
from copy import deepcopy

from ...monitor import EndMonitor, Monitor
from ..codec import Decoded
from ..memory import Memory
from .end import EndWatcher
from .shadow import Shadow
from .statistics import TransactionStatistics


class TransactionMonitor:
    """Joins `monitor` before its first packet, and adds what it finds to `monitor.violations`.

    V3's own bound is always checked. Two more deadlines suit an end that is known not to stall, and
    count the cycles in which good flits reach it. `credit_deadline` runs from a channel's last
    arrival until its allowance is whole again (V3), and `response_deadline` from a request to its
    response (X2).

    `memories` gives, by the name of a completer's end, a memory that nothing but this link
    touches, and that refuses what the completer refuses. Read data is checked against a copy.

    `zeros` names the ends that must send as 0 all that means nothing, which P7 only advises.

    `on_transaction(end, kind, decoded)` follows each "packet" and "received" event.
    """

    def __init__(
        self,
        monitor: Monitor | EndMonitor,
        *,
        credit_deadline: int | None = None,
        response_deadline: int | None = None,
        memories: Mapping[str, Memory] | None = None,
        zeros: Collection[str] = (),
        on_transaction: Callable[[str, str, Decoded], None] | None = None,
    ) -> None:
        names = [report.end for report in monitor.reports]
        if any(report.statistics.packets for report in monitor.reports):
            raise ValueError("a TransactionMonitor must be attached before the first packet")
        if min(credit_deadline or 0, response_deadline or 0) < 0:
            raise ValueError("a deadline must be None, or 0 or more")
        self.memories = {end: deepcopy(memory) for end, memory in (memories or {}).items()}
        """The copies. Repeat here any change that is made to a completer's memory from the side."""
        for option, ends in (("memories", self.memories.keys()), ("zeros", set(zeros))):
            if unknown := ends - set(names):
                raise ValueError(f"{option} has the end {min(unknown)!r}, but the ends are {names}")
        self.violations = monitor.violations
        self.statistics: dict[str, TransactionStatistics] = {}
        """By the name of the end."""
        self.reports = {report.end: report for report in monitor.reports}
        """Where a checker of several links attaches."""
        for report in monitor.reports:
            shadow = Shadow(self.memories[report.end]) if report.end in self.memories else None
            end = EndWatcher(
                report,
                monitor.deadlines.refund,
                credit_deadline,
                response_deadline,
                shadow,
                report.end in zeros,
                on_transaction,
            )
            report.observers.append(end)
            self.statistics[report.end] = end.statistics

    @property
    def a(self) -> TransactionStatistics:
        return self.statistics["a"]

    @property
    def b(self) -> TransactionStatistics:
        return self.statistics["b"]
