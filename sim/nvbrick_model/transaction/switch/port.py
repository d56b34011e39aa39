"""Watching the switch's end of one link: its epochs, and whether it can carry requests."""

from typing import Protocol

from ...monitor.report import Report
from ...packet import Packet
from ..codec import decode
from ..messages import Request, Response
from ..monitor import TransactionStatistics

PIPELINE = 64  # cycles in which a switch may not yet have acted on credits that have arrived


class Listener(Protocol):
    def on_epoch(self, port: "PortWatch") -> None: ...
    def on_ready(self, port: "PortWatch") -> None: ...
    def on_arrival(
        self, port: "PortWatch", message: Request | Response, malformed: bool
    ) -> None: ...
    def on_departure(self, port: "PortWatch", message: Request | Response) -> None: ...


class PortWatch:
    """An observer of the link's monitor."""

    def __init__(
        self, number: int, report: Report, statistics: TransactionStatistics, listener: Listener
    ) -> None:
        self.number = number
        self.violation = report.violation
        self.epoch = 0
        self.ready_epoch = 0
        """The latest in which the switch has given request credits (X9)."""
        self._report = report
        self._statistics = statistics
        self._listener = listener
        self._tx_extension = self._rx_extension = 0
        self._restarts_at_last_packet: int | None = None
        self._far_ready_at: int | None = None
        report.observers.append(self)

    @property
    def service(self) -> int | None:
        """The epoch, or None from a restart until the next packet, when it may be over (X10)."""
        restarted = self._restarts_at_last_packet != self._report.statistics.restarts
        return None if restarted else self.epoch

    @property
    def onward_service(self) -> int | None:
        """As `service`, but None until the far end is ready, since requests may fail till then."""
        ready_at = self._far_ready_at
        is_ready = ready_at is not None and self._report.cycle >= ready_at + PIPELINE
        return self.service if is_ready else None

    @property
    def overrun(self) -> bool:
        """The far end has broken V1, so what arrives may be dropped (P6)."""
        return min(self._statistics.allowance) < 0

    def on_epoch(self) -> None:
        self.epoch += 1
        self._tx_extension = self._rx_extension = 0
        self._restarts_at_last_packet = self._far_ready_at = None
        self._listener.on_epoch(self)

    def on_sent(self, packet: Packet) -> None:
        sent = decode(packet, self._tx_extension)
        self._tx_extension = sent.extension
        self._restarts_at_last_packet = self._report.statistics.restarts
        if sent.credits.request and self.ready_epoch != self.epoch:
            self.ready_epoch = self.epoch
            self._listener.on_ready(self)
        if sent.message and not sent.fault:  # the link's own monitor reports a fault
            self._listener.on_departure(self, sent.message)

    def on_received(self, packet: Packet) -> None:
        received = decode(packet, self._rx_extension)
        self._rx_extension = received.extension
        if received.credits.request and self._far_ready_at is None:
            self._far_ready_at = self._report.cycle
        if received.message:
            self._listener.on_arrival(self, received.message, bool(received.fault))

    def on_service(self, cycles: int) -> None:
        """A switch has no deadlines."""

    def on_free_cycle(self) -> None:
        """The link's own monitor checks its credits."""
