"""What the monitor finds: violations, events and statistics."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Protocol

from ..flit import Header
from ..packet import Packet
from ..training import Message
from .deadlines import Deadlines

MAX_VIOLATIONS_PER_RULE = 10  # for each end, so that one noisy fault cannot hide another
NEVER = -(1 << 60)
"""The cycle of something that has not happened."""


@dataclass(frozen=True)
class Violation:
    rule: str
    cycle: int
    end: str
    message: str

    def __str__(self) -> str:
        return f"cycle {self.cycle}: end {self.end} breaks {self.rule}: {self.message}"


@dataclass(frozen=True, slots=True)
class Event:
    """Something that an end sent or that reached it, in the cycle in which that was certain."""

    cycle: int
    end: str
    kind: str
    """Sent: "training", "restart", "run", "tag", "nak", "packet" or "replay". Arrived: "lanes",
    "frame", "received", "dropped", "error" or "stranger". Or "violation"."""
    detail: str = ""
    number: int | None = None
    packet: Packet | None = None


class ProtocolError(AssertionError):
    """An end broke the specification."""


@dataclass
class Statistics:
    """What one end sent, and what reached it. A packet counts once its last flit is checked."""

    packets: int = 0
    """First transmissions."""
    replayed_packets: int = 0
    packet_flits: int = 0
    """Headers and payload, replays included."""
    payload_flits: int = 0
    """Replays included."""
    idles: int = 0
    marks: int = 0
    runs: int = 0
    restarts: int = 0
    """Those that show on the wire, after the first frame."""
    framing_losses: int = 0
    """The most that the end's receiver can have had while up."""
    doubtful_losses: int = 0
    """Those of `framing_losses` that came while the receiver may have been lost already (F9)."""
    hits: Counter[str] = field(default_factory=Counter)
    """Flits that reached the end damaged or cut, by what they were.

    Each counts as one of "header", "payload", "idle" and "mark". It also counts as "ack" if a
    header's `ack` or `nak` was hit, and as "replay" if it was part of a replayed packet.
    """
    message: Message | None = None
    """In the latest training frame that the end sent (T2)."""
    tag: int | None = None
    """In the latest tag idle that the end sent (I2)."""


class Observer(Protocol):
    """A checker of the layer above, for one end. It sees each packet once, and in order."""

    def on_epoch(self) -> None:
        """What follows belongs to a new epoch."""

    def on_sent(self, packet: Packet) -> None: ...
    def on_received(self, packet: Packet) -> None:
        """The end may have accepted this packet. It has accepted no others."""

    def on_service(self, cycles: int) -> None:
        """This many more good flits have reached the end."""

    def on_free_cycle(self) -> None:
        """The end sent an idle while it was framed and all its packets were settled (R6)."""


class Report:
    """One end's clock, deadlines and findings."""

    def __init__(
        self,
        end: str,
        deadlines: Deadlines,
        violations: list[Violation],
        on_event: Callable[[Event], None] | None,
        first_cycle: int,
    ) -> None:
        self.end = end
        self.cycle = first_cycle - 1
        self.deadlines = deadlines
        """At the pace of the end's latest frame (L8)."""
        self.statistics = Statistics()
        self.far_may_identify = False
        """Whether `identify` is set in any frame that may be the last that the end heard (I1)."""
        self.observers: list[Observer] = []
        self._violations = violations
        self._counts: Counter[str] = Counter()
        self._on_event = on_event

    def event(self, kind: str, detail: str) -> None:
        if self._on_event:
            self._on_event(Event(self.cycle, self.end, kind, detail))

    def packet(self, kind: str, header: Header, payload: tuple[int, ...]) -> None:
        if not self._on_event and not self.observers:
            return
        packet = Packet(header.transaction, payload)
        if self._on_event:
            detail = f"number {header.number}, {packet}"
            self._on_event(Event(self.cycle, self.end, kind, detail, header.number, packet))
        for observer in self.observers:
            if kind == "packet":
                observer.on_sent(packet)
            elif kind == "received":
                observer.on_received(packet)

    def violation(self, rule: str, expected: str, seen: str) -> None:
        self._counts[rule] += 1
        if self._counts[rule] <= MAX_VIOLATIONS_PER_RULE:
            message = f"expected {expected}, saw {seen}"
            self._violations.append(Violation(rule, self.cycle, self.end, message))
            self.event("violation", f"{rule}: {message}")


class Duty:
    """Something that an end must do within a deadline of its cause, unless it restarts."""

    def __init__(
        self, report: Report, rule: str, action: str, cycles: Callable[[Deadlines], int]
    ) -> None:
        self._report = report
        self._rule = rule
        self._action = action
        self._cycles = cycles
        self._since: int | None = None

    def impose(self, cycle: int) -> None:
        if self._since is None:
            self._since = cycle

    def release(self) -> None:
        self._since = None

    def check(self, cycle: int) -> None:
        """`cycle` is the earliest at which the end can still have done it."""
        if self._since is None:
            return
        if cycle > self._since + (allowed := self._cycles(self._report.deadlines)):
            expected = f"{self._action} within {allowed} cycles of cycle {self._since}"
            self._report.violation(self._rule, expected, f"none for {cycle - self._since}")
            self._since = None
