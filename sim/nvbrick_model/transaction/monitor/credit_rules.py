"""The rules for one end's credits through one epoch (V1 to V3)."""

from collections import deque

from ...monitor.report import Report
from ..codec import Decoded
from ..fields import MAX_ALLOWANCE, MIN_ALLOWANCE, NO_CREDITS, Credits


class CreditRules:
    def __init__(self, report: Report, refund_deadline: int, deadline: int | None) -> None:
        self.allowance = NO_CREDITS
        self._report = report
        self._deadline = deadline
        self._held = NO_CREDITS
        self._peak = Credits(MIN_ALLOWANCE, MIN_ALLOWANCE)
        self._quiet = [0, 0]  # cycles since each channel's last arrival
        self._refund_deadline = refund_deadline
        self._far_is_ready = False
        self._free_cycles = 0
        self._request_credits_given = 0
        # What `_request_credits_given` must reach, and by which value of `_free_cycles`.
        self._refunds: deque[tuple[int, int]] = deque()

    def on_sent(self, sent: Decoded) -> None:
        violation = self._report.violation
        self.allowance = self.allowance.plus(sent.credits)
        self._peak = Credits(*map(max, self._peak, self.allowance))
        for channel, name in enumerate(Credits._fields):
            cost, held, allowance = sent.cost[channel], self._held[channel], self.allowance[channel]
            if cost and cost > held:
                seen = f"a {sent.kind.name} that costs {cost}"
                violation("V1", f"at most {max(held, 0)} {name} credits spent", seen)
            if sent.credits[channel] and allowance > MAX_ALLOWANCE:
                violation("V2", f"a {name} allowance of at most {MAX_ALLOWANCE}", str(allowance))
        self._held = self._held.minus(sent.cost)
        self._request_credits_given += sent.credits.request
        while self._refunds and self._refunds[0][0] <= self._request_credits_given:
            self._refunds.popleft()

    def on_received(self, received: Decoded) -> None:
        self._held = self._held.plus(received.credits)
        self._far_is_ready |= bool(received.credits.request)
        self.allowance = self.allowance.minus(received.cost)
        for channel, cost in enumerate(received.cost):
            if cost:
                self._quiet[channel] = 0

    def on_empty_request_buffer(self) -> None:
        """V3: the end now owes all that its allowance lacks of the highest that it has had."""
        if owed := self._peak.request - self.allowance.request:
            due = self._free_cycles + self._refund_deadline
            self._refunds.append((self._request_credits_given + owed, due))

    def on_free_cycle(self) -> None:
        self._free_cycles += self._far_is_ready
        if self._refunds and self._refunds[0][1] < self._free_cycles:
            owed = self._refunds[0][0] - self._request_credits_given
            self._refunds.clear()
            expected = f"request credits back within {self._refund_deadline} free cycles"
            self._report.violation("V3", expected, f"{owed} still owed")

    def on_service(self, cycles: int) -> None:
        """V3: the value that an allowance returns to is no less than any that it has had."""
        if self._deadline is None:
            return
        for channel, name in enumerate(Credits._fields):
            before = self._quiet[channel]
            self._quiet[channel] += cycles
            allowance, peak = self.allowance[channel], self._peak[channel]
            if before <= self._deadline < self._quiet[channel] and allowance < peak:
                expected = f"a {name} allowance of {peak} after {self._deadline} quiet cycles"
                self._report.violation("V3", expected, str(allowance))
