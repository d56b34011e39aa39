"""Sampling each link on its own clocks, for a golden monitor of its own."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from nvbrick_model import EndMonitor, Event
from nvbrick_model.transaction import Decoded, TransactionMonitor

from .dump import Damaged, Dump, Moment, Value
from .links import Link


class Entry(NamedTuple):
    time: int
    event: Event
    transaction: Decoded | None = None


class Findings(NamedTuple):
    entries: list[Entry]
    cycles: dict[str, int]
    """How many of each link's were checked."""
    faults: list[str]
    """Why the file, or a link in it, could not be decoded."""


def watch(dump: Dump, links: Sequence[Link], transactions: bool = False) -> Findings:
    entries: list[Entry] = []
    probes = [_Probe(link, entries, transactions) for link in links]

    def step(now: Moment) -> None:
        for probe in probes:
            probe.step(now)

    try:
        dump.play((signal for link in links for signal in link.signals), step)
        faults = [fault for probe in probes if (fault := probe.fault())]
    except Damaged as error:
        faults = [str(error)]
    return Findings(entries, {probe.link.name: probe.checked for probe in probes}, faults)


class _Probe:
    """A monitor must know its end's whole life, so it begins at a reset and stops at any gap."""

    def __init__(self, link: Link, entries: list[Entry], transactions: bool) -> None:
        self.link = link
        self.checked = 0
        self._entries = entries
        self._transactions = transactions
        self._latest: dict[tuple[str, int | None], Decoded] = {}  # by event kind and number
        self._monitor: EndMonitor | None = None
        self._time = 0
        self._cycle = -1
        self._in_reset = self._was_reset = False
        self._has_sent = False
        self._missed_reset = False
        self._rx_is_known = True
        self._unknown_before_reset: int | None = None

    def step(self, now: Moment) -> None:
        link, before = self.link, now.before
        self._time = now.time
        if self._monitor and link.clk.key in now.unknown:  # as from $dumpoff
            self._stop("unknown", "clk is X or Z")
        elif now.rises(link.clk):
            self._cycle += 1
            self._in_reset = link.rst is not None and before[link.rst.key] == 1
            self._was_reset |= self._in_reset
            self._send(before[link.phy_tx.key])
        if self._monitor and now.rises(link.rx_clk):
            self._monitor.receives(self._received(before[link.phy_rx.key]))

    def fault(self) -> str | None:
        link = self.link
        if self._cycle < 0:
            return f"{link.clk.name} never rises"
        if self._unknown_before_reset is not None and not self._was_reset:
            return f"{link.phy_tx.name} is X or Z in cycle {self._unknown_before_reset}"
        if self.checked:
            return None
        if self._in_reset:
            return f"{link.name} never leaves reset"
        if self._missed_reset:
            return f"the dump begins after {link.name} began training; dump from its reset on"
        return f"{link.phy_tx.name} is X or Z throughout"

    def _send(self, word: Value) -> None:
        if not self._monitor:
            # With no reset in sight, the silence that follows one will do (T4).
            if not self._in_reset and (word != 0 or self._has_sent):
                self._missed_reset |= isinstance(word, int)
                self._has_sent |= isinstance(word, int)
                return
            self._monitor = self._begin()
            word = 0  # a synchronous reset has yet to act
        if isinstance(word, int):
            self._monitor.sends(word)
            self.checked += not self._in_reset
        elif self._in_reset:
            self._monitor.sends(0)
        elif self._was_reset:
            self._stop("violation", "phy_tx is X or Z")
        else:
            self._unknown_before_reset = self._cycle
            self._monitor = None

    def _received(self, word: Value) -> int:
        """The far end may still be in reset, so an unknown bit is no fault of this one."""
        known = isinstance(word, int)
        if self._was_reset and not self._in_reset:
            if self._rx_is_known and not known:
                self._note("unknown", "phy_rx has X or Z bits, which are read as 0")
            self._rx_is_known = known
        return word if isinstance(word, int) else int(re.sub("[^1]", "0", word), 2)

    def _begin(self) -> EndMonitor:
        if self._missed_reset:
            self._note("unknown", "nothing before this reset was decoded")
        self._has_sent, self._missed_reset = True, False
        link = self.link
        monitor = EndMonitor(link.lanes, None, self._add, link.name, first_cycle=self._cycle)
        if self._transactions:
            TransactionMonitor(monitor, on_transaction=self._explain)
        return monitor

    def _stop(self, kind: str, cause: str) -> None:
        self._note(kind, f"{cause}, so nothing is decoded until a reset")
        self._monitor = None

    def _note(self, kind: str, detail: str) -> None:
        self._add(Event(self._cycle, self.link.name, kind, detail))

    def _add(self, event: Event) -> None:
        # A replay's address depends on the AE state when it was first sent (P3).
        original = self._latest.get(("packet", event.number)) if event.kind == "replay" else None
        self._entries.append(Entry(self._time, event, original))

    def _explain(self, end: str, kind: str, transaction: Decoded) -> None:
        """Each call follows the event of its packet."""
        entry = self._entries[-1]
        self._entries[-1] = entry._replace(transaction=transaction)
        self._latest[kind, entry.event.number] = transaction
