"""Routing tables, with an entry for each destination (S1)."""

from collections.abc import Callable
from typing import Any

from amaranth import Module, Mux, Signal, Value
from amaranth.lib import data, memory, stream, wiring
from amaranth.lib.wiring import In, Out

from ..link.ram import block_ram
from ..transaction.format import DESTINATION_BITS, DESTINATION_WIDTH, HEADER, PACKETS, in_chain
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
    """A stage that shows each header with its `destination` and `entry`.

    A header is `rerouted` if an earlier packet of its chain saw another entry. It must then be
    refused, or the chain could end with OKAY though a part of it went elsewhere (S2). `source_bits`
    says how much of that field is in use.
    """

    updates: stream.Interface
    i: stream.Interface
    o: stream.Interface
    destination: Signal
    entry: Any
    rerouted: Signal

    def __init__(self, entry: Any, source_bits: int, default: Default = lambda _: 0) -> None:
        self._entry, self._source_bits, self._default = entry, source_bits, default
        super().__init__(
            {
                "updates": In(route_updates(entry)),
                "i": In(PACKETS),
                "o": Out(PACKETS),
                "destination": Out(DESTINATION_WIDTH),
                "entry": Out(entry),
                "rerouted": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.table = table = RouteTable(self._entry, self._default)
        wiring.connect(m, wiring.flipped(self.updates), table.updates)
        i, o = self.i, self.o
        arriving, shown = HEADER(i.payload.data), HEADER(o.payload.data)
        m.d.comb += [
            table.destination.eq(arriving.address[DESTINATION_BITS]),
            i.ready.eq((o.ready | ~o.valid) & table.updates.ready),
        ]
        with m.If(i.ready):
            m.d.sync += [
                o.valid.eq(i.valid),
                o.payload.eq(i.payload),
                self.destination.eq(table.destination),
                self.entry.eq(table.entry),
            ]

        # A chain's headers have data between them, so the last one is filed before the next reads
        # it.
        past = data.StructLayout({"entry": self._entry, "rerouted": 1})
        m.submodules.chains = chains = block_ram(past, 1 << self._source_bits)
        read, write = chains.read_port(), chains.write_port()
        differs = shown.chained & (read.data.rerouted | (read.data.entry != self.entry))
        m.d.comb += [
            read.addr.eq(arriving.source),
            read.en.eq(i.ready),
            write.addr.eq(shown.source),
            write.data.entry.eq(self.entry),
            write.data.rerouted.eq(differs),
            write.en.eq(moves(o) & at_header(m, o) & in_chain(shown)),
            # One that is void keeps its own status.
            self.rerouted.eq(differs & in_chain(shown) & ~shown.status[1]),
        ]
        return m


def hold_route(m: Module, routed: wiring.PureInterface, choice: Value) -> Signal:
    """Follows `choice` until a header is taken. Returns whether the next flit is a header."""
    first = at_header(m, routed.requests)
    kept = Signal.like(routed.route)
    m.d.comb += routed.route.eq(Mux(first, choice, kept))
    m.d.sync += kept.eq(routed.route)
    return first
