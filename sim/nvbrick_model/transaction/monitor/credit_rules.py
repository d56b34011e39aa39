"""The rules for one end's credits through one epoch (V1 to V3)."""

from ...monitor.report import Report
from ..codec import Decoded
from ..fields import MAX_ALLOWANCE, MIN_ALLOWANCE, NO_CREDITS, Credits


class CreditRules:
    def __init__(self, report: Report, deadline: int | None) -> None:
        self.allowance = NO_CREDITS
        self._report = report
        self._deadline = deadline
        self._held = NO_CREDITS
        self._peak = Credits(MIN_ALLOWANCE, MIN_ALLOWANCE)
        self._quiet = [0, 0]  # cycles since each channel's last arrival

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

    def on_received(self, received: Decoded) -> None:
        self._held = self._held.plus(received.credits)
        self.allowance = self.allowance.minus(received.cost)
        for channel, cost in enumerate(received.cost):
            if cost:
                self._quiet[channel] = 0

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
