"""When a peer times out (X10), and when it may tell of failures and send requests again (X8)."""

from ..codec import Decoded
from ..fields import Kind

QUARANTINE = 2560  # X8: the guard time at reach 1


class Timers:
    def __init__(self, reach: int) -> None:
        self.far_is_ready = False
        """Its first request credits of this epoch have arrived (X9)."""
        self._quarantine = QUARANTINE * reach
        self._now = self._outage = self._stall = 0
        self._last_up: int | None = None
        self._quarantine_ends = 0
        self._timed_out_at: int | None = None  # the first since the far end was last ready

    @property
    def may_request(self) -> bool:
        return self.far_is_ready and self._now >= self._quarantine_ends

    @property
    def may_tell_failures(self) -> bool:
        timed_out_at = self._timed_out_at
        gave_up = timed_out_at is not None and self._now >= timed_out_at + self._quarantine
        return gave_up or self.may_request

    def on_packet(self, packet: Decoded) -> None:
        if packet.credits.request:
            self.far_is_ready, self._timed_out_at = True, None
        if packet.busy or self.far_is_ready:
            self._outage = 0
        if packet.busy or packet.credits.request or packet.kind == Kind.RESPONSE:
            self._stall = 0

    def end_epoch(self) -> None:
        self.far_is_ready = False
        self._stall = 0
        if self._last_up is not None:
            self._quarantine_ends = self._last_up + self._quarantine

    def reset(self) -> None:
        """The quarantine stays, since the old partner's link may still be up."""
        self._outage, self._timed_out_at = 0, None

    def step(self, *, running: bool, link_up: bool, listening: bool, waiting: bool) -> None:
        """`listening`: good headers arrive, and the reader takes packets.

        `waiting`: a request is outstanding, or waits for credits.
        """
        self._now += 1
        if link_up:
            self._last_up = self._now
        if self._timed_out_at is not None:
            self._outage += running and not link_up
        elif not (link_up and self.far_is_ready):
            # Before the link's first time up there is nothing to give up.
            self._outage += self._last_up is not None
        elif not waiting:
            self._outage = 0
        if not waiting:
            self._stall = 0
        elif listening and self.far_is_ready:
            self._stall += 1

    def times_out(self, timeout: int) -> bool:
        """True once for each time-out."""
        if max(self._outage, self._stall) < timeout:
            return False
        self._outage = self._stall = 0
        if self._timed_out_at is None:
            self._timed_out_at = self._now
        return True
