"""The rules for one end as a completer, through one epoch (X2 to X6, P7)."""

from dataclasses import dataclass

from ...monitor.report import Report
from ..chains import Chains
from ..faults import response_fault
from ..fields import Kind, Status
from ..messages import Request, Response
from .format_rules import response_padding_fault
from .shadow import Forecast, Shadow


@dataclass(slots=True)
class _Debt:
    request: Request
    broken: bool
    least: Status  # the worst of the void requests in its chain
    since: int | None  # None once it is reported as late
    forecast: Forecast | None


class ResponseRules:
    def __init__(
        self, report: Report, deadline: int | None, shadow: Shadow | None, zeros: bool
    ) -> None:
        self._report = report
        self._deadline = deadline
        self._shadow = shadow
        self._zeros = zeros
        self._chains = Chains()
        self._debts: list[_Debt] = []  # oldest first
        self._now = 0
        self._certain = True
        self._has_unanswerable = False  # a request whose end no response will ever show

    @property
    def may_have_work(self) -> bool:
        """Some request that arrived is not known to be finished."""
        return bool(self._debts or self._chains.open or self._has_unanswerable)

    @property
    def has_surely_finished(self) -> bool:
        """Responses have shown that every request that arrived is finished."""
        return self._certain and not self.may_have_work

    def on_request(self, request: Request, malformed: bool) -> None:
        if malformed:
            self._has_unanswerable = True
            self._chains.close(request.source)
            return
        broken = self._chains.is_broken(request)
        begins_anew = request.kind.is_chainable and not request.chained
        cuts_short = begins_anew and request.source in self._chains.open
        self._has_unanswerable |= cuts_short or (broken and request.kind == Kind.POSTED)
        voided = self._chains.void_if_broken(request)
        least = self._chains.advance(request, voided.status)
        forecast = self._shadow.execute(voided) if self._shadow else None
        if request.kind.is_answered:
            if any(debt.request.tag == request.tag for debt in self._debts):
                self.lose_certainty()
            self._debts.append(_Debt(request, broken, least, self._now, forecast))

    def lose_certainty(self) -> None:
        """The far end broke V1 or X1, so it is not known what this end dropped or is answering."""
        self._certain = False

    def on_response(self, response: Response) -> None:
        debts = [debt for debt in self._debts if debt.request.tag == response.tag]
        debt = next((debt for debt in debts if not response_fault(response, debt.request)), None)
        if debt is None:
            if fault := response_fault(response, debts[0].request if debts else None):
                self._report.violation(*fault)
            return
        self._debts = [other for other in self._debts if other is not debt]
        if self._certain:
            self._check_status(debt, response.status)
            if self._zeros and (fault := response_padding_fault(response, debt.request)):
                self._report.violation(*fault)
        if self._shadow and debt.forecast:
            if self._certain and response.status == Status.OKAY:
                self._check_data(debt.request, debt.forecast, response)
            else:
                self._shadow.doubt(debt.forecast)

    def on_service(self, cycles: int) -> None:
        self._now += cycles
        if self._deadline is None or not self._certain:
            return
        for debt in self._debts:
            if debt.since is None:
                continue
            if self._now - debt.since <= self._deadline:
                return
            debt.since = None
            expected = f"a RESPONSE with tag {debt.request.tag} within {self._deadline} cycles"
            self._report.violation("X2", expected, "none")

    def end_epoch(self) -> None:
        if self._shadow:
            self._shadow.doubt_posted()
            for debt in self._debts:
                if debt.forecast:
                    self._shadow.doubt(debt.forecast)

    def _check_status(self, debt: _Debt, status: Status) -> None:
        request, violation = debt.request, self._report.violation
        what = f"{request.kind.name} with tag {request.tag}"
        if debt.broken:
            if status < debt.least:
                violation("X4", f"{debt.least.name} or worse for the broken {what}", status.name)
        elif request.chained:
            if status < debt.least:
                violation("X3", f"{debt.least.name} or worse for the chained {what}", status.name)
        elif request.status != Status.OKAY == status:
            violation("X2", f"an error for the void {what}", status.name)

    def _check_data(self, request: Request, forecast: Forecast, response: Response) -> None:
        pairs = zip(forecast.data, request.bytes_in(response.data), strict=False)
        for address, (expected, seen) in enumerate(pairs, request.address):
            if expected not in (None, seen):
                rule = "X6" if request.kind == Kind.ATOMIC else "X5"
                where = f"at {address:#x} for the {request.kind.name} with tag {request.tag}"
                self._report.violation(rule, f"{expected:#04x} {where}", f"{seen:#04x}")
                return
