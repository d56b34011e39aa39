"""The first reset of a driver's bus models, and the checks on the handshakes after it."""

from collections.abc import Sequence
from typing import Any

import cocotb
from cocotb.triggers import FallingEdge, RisingEdge

from ..stream_checker import StreamChecker


def supervise(clk: Any, rst: Any, models: Sequence[Any], checkers: Sequence[StreamChecker]) -> None:
    async def run() -> None:
        await FallingEdge(rst)
        for model in models:
            model.assert_reset(False)
        edge = RisingEdge(clk)
        while True:
            await edge
            for checker in checkers:
                checker.sample()

    # Resetting the models now, and not on `rst`, keeps requests queued during the first reset.
    for model in models:
        model.assert_reset(True)
    cocotb.start_soon(run())
