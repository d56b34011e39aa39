"""Watching one end: it hands each packet to the rules that it bears on."""

from collections.abc import Callable
from dataclasses import dataclass

from ...monitor.report import Report
from ...pace import pace_of
from ...packet import Packet
from ..codec import Decoded, decode
from ..fields import NO_CREDITS
from ..messages import Request, Response
from .credit_rules import CreditRules
from .format_rules import format_faults, request_padding_fault
from .readiness_rules import ReadinessRules
from .request_rules import RequestRules
from .response_rules import ResponseRules
from .shadow import Shadow
from .statistics import TransactionStatistics


@dataclass
class EndWatcher:
    """An observer of the link's monitor."""

    report: Report
    refund_deadline: int
    credit_deadline: int | None
    response_deadline: int | None
    shadow: Shadow | None
    zeros: bool
    on_transaction: Callable[[str, str, Decoded], None] | None

    def __post_init__(self) -> None:
        self.statistics = TransactionStatistics()
        self._readiness = ReadinessRules(self.report)
        self._begin_epoch()

    def _begin_epoch(self) -> None:
        self._tx_extension = self._rx_extension = 0
        self._credits = CreditRules(self.report, self.refund_deadline, self.credit_deadline)
        self._requests = RequestRules(self.report, self.statistics)
        self._responses = ResponseRules(
            self.report, self.response_deadline, self.shadow, self.zeros
        )
        self.statistics.allowance = NO_CREDITS

    def on_epoch(self) -> None:
        if (message := self.report.statistics.message) and (pace := pace_of(message)) > 1:
            self.report.violation("L8", "a pace of 1 from an end without frames", str(pace))
        self._readiness.on_epoch(self._responses.may_have_work)
        self._responses.end_epoch()
        self._begin_epoch()

    def on_sent(self, packet: Packet) -> None:
        sent = decode(packet, self._tx_extension)
        if self.on_transaction:
            self.on_transaction(self.report.end, "packet", sent)
        for fault in format_faults(packet, sent, self._tx_extension):
            self.report.violation(*fault)
        self._tx_extension = sent.extension
        self._readiness.on_sent(sent, self._responses.may_have_work)
        self._credits.on_sent(sent)
        if isinstance(sent.message, Request):
            self._requests.on_request(sent.message, bool(sent.fault))
            if self.zeros and not sent.fault and (padding := request_padding_fault(sent.message)):
                self.report.violation(*padding)
        elif sent.message:
            self._responses.on_response(sent.message)
            if self._responses.has_surely_finished:
                self._credits.on_empty_request_buffer()
        self.statistics.count(sent)
        self.statistics.allowance = self._credits.allowance

    def on_received(self, packet: Packet) -> None:
        received = decode(packet, self._rx_extension)
        if self.on_transaction:
            self.on_transaction(self.report.end, "received", received)
        self._rx_extension = received.extension
        self._credits.on_received(received)
        self.statistics.allowance = self._credits.allowance
        if min(self._credits.allowance) < 0:
            self._responses.lose_certainty()
        if isinstance(received.message, Response):
            self._requests.on_response(received.message)
        elif received.message:
            self._readiness.on_request()
            self._responses.on_request(received.message, bool(received.fault))

    def on_service(self, cycles: int) -> None:
        self._credits.on_service(cycles)
        self._responses.on_service(cycles)

    def on_free_cycle(self) -> None:
        self._credits.on_free_cycle()
