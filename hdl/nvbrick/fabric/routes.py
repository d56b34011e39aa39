"""Routing tables, with an entry for each destination (S1)."""

from collections.abc import Callable
from typing import Any

from amaranth import Module, Mux, Signal, Value
from amaranth.lib import data, memory, stream, wiring
from amaranth.lib.wiring import In, Out

from ..axi import Status
from ..lib.gates import wire
from ..lib.ram import block_ram, each_address
from ..lib.streams import at_header, moves
from ..link.flit import BEAT
from ..transaction.format import (
    DESTINATION_BITS,
    DESTINATION_WIDTH,
    HEADER,
    PACKETS,
    Kind,
    in_chain,
)

Default = Callable[[Value], Value | int]


def route_updates(entry: Any) -> stream.Signature:
    return stream.Signature(data.StructLayout({"destination": DESTINATION_WIDTH, "entry": entry}))


def broadcast(m: Module, updates: stream.Interface, tables: list[stream.Interface]) -> None:
    """The tables are reset together, so the first one's `ready` serves for all."""
    m.d.comb += updates.ready.eq(tables[0].ready)
    for table in tables:
        m.d.comb += [table.valid.eq(updates.valid), table.payload.eq(updates.payload)]


class RouteTable(wiring.Component):
    """After a reset it takes a cycle for each destination to load `default`. It has no latency."""

    def __init__(self, entry: Any, default: Default = lambda _: 0) -> None:
        self._entry, self._default = entry, default
        super().__init__(
            {
                "updates": In(route_updates(entry)),  # ready once the defaults are loaded
                "destination": In(DESTINATION_WIDTH),  # the one to look up
                "entry": Out(entry),  # its route
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.entries = entries = memory.Memory(
            shape=self._entry, depth=1 << DESTINATION_WIDTH, init=[]
        )
        write, read = entries.write_port(), entries.read_port(domain="comb")
        cursor, loaded = each_address(m, DESTINATION_WIDTH)
        update = self.updates.payload
        m.d.comb += [
            self.updates.ready.eq(loaded),
            write.en.eq(self.updates.valid | ~loaded),
            write.addr.eq(Mux(loaded, update.destination, cursor)),
            write.data.eq(Mux(loaded, update.entry, self._default(cursor))),
            read.addr.eq(self.destination),
            self.entry.eq(read.data),
        ]
        return m


class Lookup(wiring.Component):
    """A stage that shows each header with its route. `source_bits` of that field are in use.

    A chain keeps the route of its first header, so that the response follows the chain's writes.
    Its packets are made void once the table says otherwise (S2).
    """

    def __init__(self, entry: Any, source_bits: int, default: Default = lambda _: 0) -> None:
        self._entry, self._source_bits, self._default = entry, source_bits, default
        super().__init__(
            {
                "updates": In(route_updates(entry)),  # for its `RouteTable`
                "i": In(PACKETS),  # requests
                "o": Out(PACKETS),  # the same, a cycle later
                "destination": Out(DESTINATION_WIDTH),  # of a header on `o`
                "entry": Out(entry),  # its route
                "continues": Out(1),  # it belongs to a chain that is open
                "refused": In(1),  # it will go nowhere, and so leaves its chain as it was
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.table = table = RouteTable(self._entry, self._default)
        wiring.connect(m, wiring.flipped(self.updates), table.updates)
        cursor, cleared = each_address(m, self._source_bits)
        i, o = self.i, self.o
        flit, looked_up = Signal(BEAT), Signal(self._entry)
        arriving, shown = HEADER(i.payload.data), HEADER(flit.data)
        m.d.comb += [
            table.destination.eq(arriving.address[DESTINATION_BITS]),
            i.ready.eq((o.ready | ~o.valid) & table.updates.ready & cleared),
            o.payload.eq(flit),
        ]
        with m.If(i.ready):
            m.d.sync += [o.valid.eq(i.valid), flit.eq(i.payload), looked_up.eq(table.entry)]

        # A POSTED has data after its header, so its entry is written before the next one is read.
        past = data.StructLayout(
            {"open": 1, "rerouted": 1, "destination": DESTINATION_WIDTH, "entry": self._entry}
        )
        m.submodules.chains = chains = block_ram(past, 1 << self._source_bits)
        read, write = chains.read_port(), chains.write_port()
        chain, first = read.data, at_header(m, o)
        rerouted = wire(
            m, "rerouted", self.continues & (chain.rerouted | (chain.entry != looked_up))
        )
        m.d.comb += [
            read.addr.eq(arriving.source),
            read.en.eq(i.ready),
            self.continues.eq(in_chain(shown) & shown.chained & chain.open),
            self.entry.eq(Mux(self.continues, chain.entry, looked_up)),
            self.destination.eq(
                Mux(self.continues, chain.destination, shown.address[DESTINATION_BITS])
            ),
        ]
        with m.If(first):
            sent = HEADER(o.payload.data)
            m.d.comb += [
                sent.address[DESTINATION_BITS].eq(self.destination),
                sent.status.eq(Mux(rerouted, Status.DECERR, shown.status)),
            ]
        with m.If(cleared):
            m.d.comb += [
                write.addr.eq(shown.source),
                write.data.open.eq((shown.kind == Kind.POSTED) & (self.continues | ~shown.chained)),
                write.data.rerouted.eq(rerouted),
                write.data.destination.eq(self.destination),
                write.data.entry.eq(self.entry),
                write.en.eq(moves(o) & first & in_chain(shown) & ~self.refused),
            ]
        with m.Else():
            m.d.comb += [write.addr.eq(cursor), write.en.eq(1)]
        return m
