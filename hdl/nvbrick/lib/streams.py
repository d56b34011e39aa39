"""Streams, and streams of packets: those whose payload has a field `last`."""

from collections.abc import Sequence

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from .arbiter import Arbiter
from .gates import select, wire


def moves(beats: stream.Interface) -> Value:
    return beats.valid & beats.ready


def at_header(m: Module, packets: stream.Interface) -> Signal:
    """Whether the stream's next beat begins a packet."""
    first = Signal(init=1)
    with m.If(moves(packets)):
        m.d.sync += first.eq(packets.payload.last)
    return first


def fork(
    m: Module, name: str, source: stream.Interface, chosen: Sequence[Value]
) -> list[stream.Interface]:
    """A branch for each of `chosen`, which offers the beats of `source` while that is set."""
    signature = stream.Signature(source.payload.shape())
    branches = [signature.create(path=(f"{name}_{place}",)) for place in range(len(chosen))]
    for branch, is_chosen in zip(branches, chosen, strict=True):
        # Shared, since a copy in each branch would make the largest crossbar's Verilog huge.
        branch.payload = source.payload
        m.d.comb += branch.valid.eq(source.valid & is_chosen)
    m.d.comb += source.ready.eq(Cat(map(moves, branches)).any())
    return branches


def merge(
    m: Module,
    name: str,
    sources: Sequence[stream.Interface],
    out: stream.Interface,
    *,
    favour_first: bool = False,
) -> Signal:
    """Passes whole packets from each source in turn, and returns the place of the current one.

    There is no gap under load. From idle, a packet waits a cycle unless the turn is already with
    its source. An idle turn stays where it is, or with `favour_first` goes to the first source.
    """
    m.submodules[f"{name}_arbiter"] = arbiter = Arbiter(len(sources))
    valid = wire(m, f"{name}_offers", Cat(source.valid for source in sources))
    between_packets = at_header(m, out) & (favour_first or valid.any())
    m.d.comb += [
        arbiter.wants.eq(valid),
        arbiter.advance.eq(Mux(out.valid, out.ready & out.payload.last, between_packets)),
        out.valid.eq(valid.bit_select(arbiter.holder, 1)),
        out.payload.eq(select([source.payload.as_value() for source in sources], arbiter.holder)),
    ]
    for place, source in enumerate(sources):
        m.d.comb += source.ready.eq(out.ready & (arbiter.holder == place))
    return arbiter.holder


class SkidBuffer(wiring.Component):
    """A stage whose outputs, `i.ready` too, are all registers. Latency: 1 cycle."""

    def __init__(self, signature: stream.Signature) -> None:
        super().__init__({"i": In(signature), "o": Out(signature)})  # the stream, in and out

    def elaborate(self, platform: object) -> Module:
        m = Module()
        offered = Value.cast(self.i.payload)
        current = Signal(len(offered), reset_less=True)
        spare = Signal(len(offered), reset_less=True)
        spare_free = Signal(init=1)
        m.d.comb += [self.i.ready.eq(spare_free), Value.cast(self.o.payload).eq(current)]
        with m.If(spare_free):
            m.d.sync += spare.eq(offered)
        with m.If(self.o.ready | ~self.o.valid):
            m.d.sync += [
                current.eq(Mux(spare_free, offered, spare)),
                self.o.valid.eq(self.i.valid | ~spare_free),
                spare_free.eq(1),
            ]
        with m.Elif(self.i.valid):
            m.d.sync += spare_free.eq(0)
        return m
