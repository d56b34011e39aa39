"""The AXI handshake rules, for any stream or channel of any design."""

from typing import Any

from cocotb.triggers import RisingEdge

from nvbrick_model.bits import differing_bits

PAYLOAD = (
    *("data", "last", "keep", "strb", "id", "dest", "user"),
    *("addr", "len", "size", "burst", "lock", "cache", "prot", "resp"),
)


class StreamError(AssertionError):
    def __init__(self, rule: str, expected: str, seen: str) -> None:
        super().__init__(f"{rule}: expected {expected}, saw {seen}")
        self.rule, self.expected, self.seen = rule, expected, seen


def known(name: str, port: Any) -> int:
    """The value of a port that must have no X or Z."""
    bits = str(port.value)
    try:
        return int(bits, 2)
    except ValueError:
        seen = bits if len(bits) <= 16 else f"X or Z in {sum(b not in '01' for b in bits)} bits"
        raise StreamError("unknown", f"only 0 and 1 on {name}", seen) from None


class StreamChecker:
    """Follows the ports `prefix`_tvalid and so on, and drives nothing.

    Start `watch` as a task, or call `sample` once a cycle while the ports are steady. Both raise
    `StreamError`. `rst` is synchronous and active high, and its first cycle is not checked.
    With a `channel` such as "aw", it follows that channel of an AXI4 bus.
    """

    def __init__(self, dut: Any, prefix: str, rst: Any, channel: str = "t") -> None:
        self._stem, self._rst = f"{prefix}_{channel}", rst
        self._valid, self._ready = (getattr(dut, self._stem + n) for n in ("valid", "ready"))
        names = (self._stem + name for name in PAYLOAD)
        self._payload = {name: getattr(dut, name) for name in names if hasattr(dut, name)}
        self._waiting: dict[str, int] | None = None
        self._was_reset = False
        self.valid = self.ready = False
        """As last sampled."""
        self.beat: dict[str, int] = {}
        """The latest on offer, by the names of its ports."""

    async def watch(self, clk: Any) -> None:
        while True:
            await RisingEdge(clk)
            self.sample()

    def sample(self) -> None:
        was_reset, self._was_reset = self._was_reset, str(self._rst.value) != "0"
        waiting, self._waiting = self._waiting, None
        if self._was_reset and not was_reset:
            return
        valid = f"{self._stem}valid"
        self.valid = bool(known(valid, self._valid))
        self.ready = bool(known(f"{self._stem}ready", self._ready))
        if not self.valid:
            if waiting is not None:
                raise StreamError("AXI-hold", f"{valid} to stay 1 until the beat is taken", "0")
            return
        if was_reset:
            raise StreamError("AXI-reset", f"{valid} to be 0 after a cycle of reset", "1")
        self.beat = beat = {name: known(name, port) for name, port in self._payload.items()}
        for name, before in (waiting or {}).items():
            if beat[name] != before:
                expected = f"{name} to stay {before:#x} until the beat is taken"
                seen = f"{beat[name]:#x} ({differing_bits(before, beat[name])})"
                raise StreamError("AXI-stable", expected, seen)
        if not self.ready:
            self._waiting = beat
