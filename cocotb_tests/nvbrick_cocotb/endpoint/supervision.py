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

    # So that the first reset keeps what is asked for before it ends.
    for model in models:
        model.assert_reset(True)
    cocotb.start_soon(run())
