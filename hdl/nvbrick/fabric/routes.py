"""Routing tables, with an entry for each destination (S1)."""

from collections.abc import Callable
from typing import Any

from amaranth import Module, Mux, Signal, Value
from amaranth.lib import data, memory, stream, wiring
from amaranth.lib.wiring import In, Out

from ..transaction.format import DESTINATION_BITS, DESTINATION_WIDTH, HEADER, PACKETS
from ..transaction.streams import at_header, moves

Default = Callable[[Value], Value | int]


def route_updates(entry: Any) -> stream.Signature:
    return stream.Signature(data.StructLayout({"destination": DESTINATION_WIDTH, "entry": entry}))


def broadcast(m: Module, updates: stream.Interface, tables: list[stream.Interface]) -> None:
    """All tables are ready together."""
    m.d.comb += updates.ready.eq(tables[0].ready)
    for table in tables:
        m.d.comb += [table.valid.eq(updates.valid), table.payload.eq(updates.payload)]


class RouteTable(wiring.Component):
    """Gives the `entry` for `destination` with no latency.

    After a reset it takes a cycle for each destination to load `default`, and is then
    `updates.ready`.
    """

    updates: stream.Interface
    destination: Signal
    entry: Any

    def __init__(self, entry: Any, default: Default = lambda _: 0) -> None:
        self._entry, self._default = entry, default
        super().__init__(
            {
                "updates": In(route_updates(entry)),
                "destination": In(DESTINATION_WIDTH),
                "entry": Out(entry),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.entries = entries = memory.Memory(
            shape=self._entry, depth=1 << DESTINATION_WIDTH, init=[]
        )
        write, read = entries.write_port(), entries.read_port(domain="comb")
        cursor = Signal(DESTINATION_WIDTH + 1)
        loaded, update = cursor[-1], self.updates.payload
        with m.If(~loaded):
            m.d.sync += cursor.eq(cursor + 1)
        m.d.comb += [
            self.updates.ready.eq(loaded),
            write.en.eq(self.updates.valid | ~loaded),
            write.addr.eq(Mux(loaded, update.destination, cursor)),
            write.data.eq(Mux(loaded, update.entry, self._default(cursor[:-1]))),
            read.addr.eq(self.destination),
            self.entry.eq(read.data),
        ]
        return m


class Lookup(wiring.Component):
    """A stage that shows each flit of a request with its `destination` and `entry`."""

    updates: stream.Interface
    i: stream.Interface
    o: stream.Interface
    destination: Signal
    entry: Any

    def __init__(self, entry: Any, default: Default = lambda _: 0) -> None:
        self._entry, self._default = entry, default
        super().__init__(
            {
                "updates": In(route_updates(entry)),
                "i": In(PACKETS),
                "o": Out(PACKETS),
                "destination": Out(DESTINATION_WIDTH),
                "entry": Out(entry),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.table = table = RouteTable(self._entry, self._default)
        wiring.connect(m, wiring.flipped(self.updates), table.updates)
        i, o = self.i, self.o
        m.d.comb += [
            table.destination.eq(HEADER(i.payload.data).address[DESTINATION_BITS]),
            i.ready.eq((o.ready | ~o.valid) & table.updates.ready),
        ]
        with m.If(i.ready):
            m.d.sync += [o.valid.eq(i.valid), o.payload.eq(i.payload)]
        with m.If(moves(i) & at_header(m, i)):
            m.d.sync += [self.destination.eq(table.destination), self.entry.eq(table.entry)]
        return m


def hold_route(m: Module, routed: wiring.PureInterface, choice: Value) -> Signal:
    """Follows `choice` until a header is taken. Returns whether the next flit is a header."""
    first = at_header(m, routed.requests)
    kept = Signal.like(routed.route)
    m.d.comb += routed.route.eq(Mux(first, choice, kept))
    m.d.sync += kept.eq(routed.route)
    return first
