"""The one crossbar, of gangs, nodes and switches."""

from collections.abc import Sequence

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import ceil_log2

from ..wire import wire
from .choice import next_in_turn, select
from .format import HEADER, PACKETS
from .port import EXCHANGE
from .streams import Skid, at_header, moves


def routed_exchange(targets: int) -> wiring.Signature:
    """`route` names the target, and is steady once a request's header has been taken."""
    return wiring.Signature({**EXCHANGE.members, "route": Out(range(max(targets, 2)))})


def connect_exchange(
    m: Module, sender: wiring.PureInterface, receiver: wiring.PureInterface
) -> None:
    """Joins the two streams, and leaves any other members alone."""
    wiring.connect(m, sender.requests, receiver.requests)
    wiring.connect(m, receiver.responses, sender.responses)


def _funnel(
    m: Module, name: str, offers: Sequence[tuple[stream.Interface, Value]], out: stream.Interface
) -> tuple[Value, Value, list[Value]]:
    """Joins the streams whose condition holds, a packet at a time and in turn.

    The turn stays where it is until another stream wants it, and passes on with a last flit, so
    that there is no gap under load. Returns the owner, whether it is at a header, and who is ready.
    """
    count = len(offers)
    wants = wire(m, f"{name}_wants", Cat(source.valid & chosen for source, chosen in offers))
    owner = Signal(range(max(count, 2)), name=f"{name}_owner")
    first = at_header(m, out)
    m.d.comb += [
        out.valid.eq(wants.bit_select(owner, 1)),
        out.payload.eq(select([source.payload.as_value() for source, _ in offers], owner)),
    ]
    with m.If(Mux(out.valid, out.ready & out.payload.last, first & wants.any())):
        m.d.sync += owner.eq(next_in_turn(m, wants, owner))
    return owner, first, [out.ready & (owner == place) & wants[place] for place in range(count)]


class Crossbar(wiring.Component):
    """Takes requests from `sources` to `targets`, and their responses back, in 1 cycle each.

    The two directions share nothing, so neither waits for the other (V4). `reach` lists the sources
    that each target can be reached from, and by default has them all.

    A request's place in that list is shifted into the low bits of its `source` field, and shifted
    out of its response's. That finds the way back, and keeps the chains of different sources apart
    (X3). The highest bits of the field are lost, so they must be 0.
    """

    sources: list[wiring.PureInterface]
    targets: list[wiring.PureInterface]

    def __init__(
        self, sources: int, targets: int, reach: Sequence[Sequence[int]] | None = None
    ) -> None:
        self._reach = reach or [range(sources)] * targets
        if len(self._reach) != targets or not all(self._reach):
            raise ValueError("every target of a crossbar needs a source")
        if {source for some in self._reach for source in some} != set(range(sources)):
            raise ValueError("every source of a crossbar needs a target")
        super().__init__(
            {
                "sources": In(routed_exchange(targets)).array(sources),
                "targets": Out(EXCHANGE).array(targets),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        takers: list[list[Value]] = [[] for _ in self.sources]
        answers: list[list[tuple[stream.Interface, Value, int]]] = [[] for _ in self.sources]
        for number, (target, reach) in enumerate(zip(self.targets, self._reach, strict=True)):
            bits = ceil_log2(len(reach))
            offers = [(self.sources[n].requests, self.sources[n].route == number) for n in reach]
            joined = PACKETS.create(path=(f"joined{number}",))
            owner, first, readies = _funnel(m, f"target{number}", offers, joined)
            m.submodules[f"requests{number}"] = skid = Skid()
            wiring.connect(m, skid.o, wiring.flipped(target.requests))
            self._rename(m, joined, skid.i, first, Cat(owner[:bits], self._source(joined)))

            back = PACKETS.create(path=(f"back{number}",))
            first = at_header(m, back)
            self._rename(m, target.responses, back, first, self._source(target.responses)[bits:])
            kept = Signal(max(bits, 1), name=f"way{number}")
            way = wire(
                m, f"way_now{number}", Mux(first, self._source(target.responses)[:bits], kept)
            )
            with m.If(moves(back)):
                m.d.sync += kept.eq(way)
            for place, (source, ready) in enumerate(zip(reach, readies, strict=True)):
                takers[source].append(ready)
                answers[source].append((back, way == place, number))

        givers: dict[int, tuple[stream.Interface, list[Value]]] = {}
        for number, source in enumerate(self.sources):
            m.d.comb += source.requests.ready.eq(Cat(takers[number]).any())
            m.submodules[f"responses{number}"] = skid = Skid()
            wiring.connect(m, skid.o, wiring.flipped(source.responses))
            offers = [(back, chosen) for back, chosen, _ in answers[number]]
            *_, readies = _funnel(m, f"source{number}", offers, skid.i)
            for (back, _, target_number), ready in zip(answers[number], readies, strict=True):
                givers.setdefault(target_number, (back, []))[1].append(ready)
        for back, readies in givers.values():
            m.d.comb += back.ready.eq(Cat(readies).any())
        return m

    @staticmethod
    def _source(packets: stream.Interface) -> Value:
        return HEADER(packets.payload.data).source

    def _rename(
        self, m: Module, i: stream.Interface, o: stream.Interface, first: Value, source: Value
    ) -> None:
        m.d.comb += [o.valid.eq(i.valid), o.payload.eq(i.payload), i.ready.eq(o.ready)]
        with m.If(first):
            m.d.comb += self._source(o).eq(source)
