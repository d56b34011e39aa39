"""A node's `copy` and `done` streams."""

from collections import deque
from dataclasses import dataclass
from typing import Any

import cocotb
from cocotb.triggers import RisingEdge

from nvbrick_model.transaction import Status

from ..stream_checker import known
from .ports import Commands


@dataclass
class Copy:
    source: int
    destination: int
    length: int
    status: Status | None = None

    @property
    def done(self) -> bool:
        return self.status is not None


class Copier:
    """Fails the test on an outcome that no copy is owed, or that changes before it is taken."""

    def __init__(self, dut: Any) -> None:
        self.pause = False
        """While set, `done_ready` is 0."""
        self._dut, self._commands = dut, Commands(dut, "copy")
        self._taken: deque[Copy] = deque()
        dut.done_ready.value = 0
        cocotb.start_soon(self._collect())

    def copy(self, source: int, destination: int, length: int) -> Copy:
        async def send() -> None:
            await self._commands.send(source=source, destination=destination, length=length)
            self._taken.append(copy)

        copy = Copy(source, destination, length)
        cocotb.start_soon(send())
        return copy

    async def _collect(self) -> None:
        dut, waiting = self._dut, None
        while True:
            await RisingEdge(dut.clk)
            if dut.rst.value != 0:
                self._taken.clear()
                waiting = None
                continue
            valid = known("done_valid", dut.done_valid)
            status = Status(known("done_status", dut.done_status)) if valid else None
            assert waiting in (None, status), f"an outcome changed from {waiting!r} to {status!r}"
            waiting = status
            if valid and dut.done_ready.value == 1:
                assert self._taken, "an outcome for no copy"
                self._taken.popleft().status, waiting = status, None
            dut.done_ready.value = not self.pause
