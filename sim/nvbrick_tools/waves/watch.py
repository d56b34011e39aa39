"""Sampling each link on its own clocks, for a golden monitor of its own."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from nvbrick_model import EndMonitor, Event
from nvbrick_model.bits import FLIT_BITS
from nvbrick_model.transaction import Decoded, TransactionMonitor

from .capture import require_capture
from .dump import Damaged, Dump, Moment, Value
from .links import Link

# The cycles for which a link may go on sending when its reset begins.
RESET_LATENCY = 8
# How the monitor objects to a first frame whose epoch state is not NEW.
NOT_NEW = ("E1:", "E2: expected NEW")
# One of these is the first event for anything that a link sends.
FIRST_OWN_KINDS = ("training", "violation")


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

    @property
    def violations(self) -> list[Event]:
        return [event for _, event, _ in self.entries if event.kind == "violation"]


def watch(dump: Dump, links: Sequence[Link], transactions: bool = False) -> Findings:
    for link in links:
        if not link.clk:
            require_capture(dump, link)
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
    """Feeds one link's words to a monitor.

    The monitor needs every word since a reset, so it begins at a reset and stops at any gap.
    """

    def __init__(self, link: Link, entries: list[Entry], transactions: bool) -> None:
        self.link = link
        self._words = self._checked_words = 0
        self._entries = entries
        self._transactions = transactions
        self._latest: dict[tuple[str, int | None], Decoded] = {}  # by event kind and number
        self._monitor: EndMonitor | None = None
        self._own_events: list[Event] = []  # since the last word that was sent
        self._time = 0
        self._in_reset = self._was_reset = self._reset_since_word = False
        self._has_sent = False
        self._has_decoded = False  # anything that it sent outside a reset
        self._cycles_sending_in_reset = 0
        self._missed_reset = False
        self._rx_is_known = True
        self._unknown_before_reset: int | None = None

    @property
    def checked(self) -> int:
        return self._flit_times(self._checked_words)

    @property
    def _cycle(self) -> int:
        """The latest that has begun."""
        return self._flit_times(self._words) - 1

    def _flit_times(self, words: int) -> int:
        return -(-words * self.link.phy_tx.bits // FLIT_BITS)

    def step(self, now: Moment) -> None:
        link, before = self.link, now.before
        if not link.clk or not link.rx_clk:
            self._step_capture(now)
            return
        self._time = now.time
        tx_clk = link.tx_clk or link.clk
        if link.tx_clk and now.rises(link.clk):
            # A reset of one cycle may fall between two words.
            self._reset_since_word |= self._resets(before)
        if self._monitor and tx_clk.key in now.unknown:  # as from $dumpoff
            self._stop("unknown", f"{'tx_clk' if link.tx_clk else 'clk'} is X or Z")
        elif now.rises(tx_clk):
            self._sample_tx(before)
        if now.rises(link.rx_clk):
            self._sample_rx(before)

    def _step_capture(self, now: Moment) -> None:
        """Each tick is a sample, and the file leaves out those in which nothing changed."""
        if self._cycle < 0 and self.link.phy_tx.key not in now.changes:
            return
        repeats = range(self._time + 1, now.time) if self._cycle >= 0 else ()
        for time in (*repeats, now.time):
            values = now.before | now.changes if time == now.time else now.before
            self._time = time
            self._sample_tx(values)
            self._sample_rx(values)

    def _sample_tx(self, values: Mapping[str, Value]) -> None:
        link = self.link
        self._words += 1
        self._in_reset = self._resets(values) or self._reset_since_word
        self._reset_since_word = False
        self._was_reset |= self._in_reset
        word = values[link.phy_tx.key]
        self._cycles_sending_in_reset += self._in_reset and isinstance(word, int) and word != 0
        self._send(word)

    def _resets(self, values: Mapping[str, Value]) -> bool:
        return self.link.rst is not None and values[self.link.rst.key] == self.link.reset_level

    def _sample_rx(self, values: Mapping[str, Value]) -> None:
        if self._monitor:
            self._monitor.receives(self._received(values[self.link.phy_rx.key]))

    def fault(self) -> str | None:
        link = self.link
        if link.clk and self._cycle < 0:
            return f"{(link.tx_clk or link.clk).name} never rises"
        if self._unknown_before_reset is not None and not self._was_reset:
            return f"{link.phy_tx.name} is X or Z in cycle {self._unknown_before_reset}"
        if self._has_decoded:
            return None
        if link.rst and self._cycles_sending_in_reset > RESET_LATENCY:
            other = "low" if link.reset_level else "high"
            return (
                f"{link.name} sends only while {link.rst.name} is {link.reset_level};"
                f" if that reset is active {other}, add --reset-active {other}"
            )
        if self._in_reset and not self.checked:
            return f"{link.name} never leaves reset"
        if self.checked:
            return f"nothing was decoded: {link.name} sends no whole training frame"
        if self._missed_reset:
            return f"the dump begins after {link.name} began training; dump from its reset on"
        return f"{link.phy_tx.name} is X or Z throughout"

    def _send(self, word: Value) -> None:
        if not self._monitor:
            # If the dump shows no reset, begin at the zeros that a link sends after one (T4).
            if not self._in_reset and (word != 0 or self._has_sent):
                self._missed_reset |= isinstance(word, int)
                self._has_sent |= isinstance(word, int)
                return
            self._monitor = self._begin()
            word = 0  # a synchronous reset has yet to act
        if isinstance(word, int):
            self._monitor.sends(word)
            own_events, self._own_events = self._own_events, []
            if not self._in_reset:
                self._checked_words += 1
                self._judge_start(own_events)
        elif self._in_reset:
            self._monitor.sends(0)
        elif self._was_reset:
            self._stop("violation", "phy_tx is X or Z")
        else:
            self._unknown_before_reset = self._cycle
            self._monitor = None

    def _judge_start(self, events: Sequence[Event]) -> None:
        """Drops what was decoded if the zeros at the start were a retraining, not a reset.

        Only the epoch state in the first frame tells the two apart (E1).
        """
        if self._has_decoded or not events:
            return
        if self._was_reset or not any(event.detail.startswith(NOT_NEW) for event in events):
            self._has_decoded = True
            return
        self._entries[:] = [entry for entry in self._entries if entry.event.end != self.link.name]
        self._monitor, self._missed_reset, self._checked_words = None, True, 0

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
        first = min(self._flit_times(self._words - 1), self._cycle)  # a wide word holds several
        monitor = EndMonitor(
            link.lanes, None, self._add, link.name, first, lane_bits=link.lane_bits
        )
        if self._transactions:
            TransactionMonitor(monitor, on_transaction=self._explain)
        return monitor

    def _stop(self, kind: str, cause: str) -> None:
        self._note(kind, f"{cause}, so nothing is decoded until a reset")
        self._monitor = None

    def _note(self, kind: str, detail: str) -> None:
        self._add(Event(self._cycle, self.link.name, kind, detail))

    def _add(self, event: Event) -> None:
        if event.kind in FIRST_OWN_KINDS:
            self._own_events.append(event)
        # A replay's address depends on the AE state when it was first sent (P3).
        original = self._latest.get(("packet", event.number)) if event.kind == "replay" else None
        self._entries.append(Entry(self._time, event, original))

    def _explain(self, end: str, kind: str, transaction: Decoded) -> None:
        """Adds a transaction to the latest entry, which is that of its packet."""
        entry = self._entries[-1]
        self._entries[-1] = entry._replace(transaction=transaction)
        self._latest[kind, entry.event.number] = transaction
