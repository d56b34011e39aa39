"""The one crossbar, of gangs, nodes and switches."""

from collections.abc import Sequence

from amaranth import Module
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import ceil_log2

from ..lib.streams import SkidBuffer, fork, merge
from .exchange import EXCHANGE, routed_exchange
from .format import PACKETS
from .way_back import pop_way, push_way


class Crossbar(wiring.Component):
    """Takes requests from `sources` to `targets`, and their responses back, in 1 cycle each.

    The two directions share nothing, so neither waits for the other (V4). `reach` lists the sources
    that each target can be reached from, and by default has them all.

    A request's place in that list is pushed onto its `source` field. That finds the way back, and
    keeps the chains of different sources apart (X3). The highest bits of the field are lost, so
    they must be 0.
    """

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
                "sources": In(routed_exchange(targets)).array(sources),  # each names its target
                "targets": Out(EXCHANGE).array(targets),  # each takes its sources in turn
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        # For each source, its branch to each target that it reaches. Then the same coming back.
        requests = [self._fork_requests(m, number) for number in range(len(self.sources))]
        responses: list[list[stream.Interface]] = [[] for _ in self.sources]

        for number, (target, reach) in enumerate(zip(self.targets, self._reach, strict=True)):
            bits = ceil_log2(len(reach))
            m.submodules[f"requests{number}"] = skid = SkidBuffer(PACKETS)
            joined = PACKETS.create(path=(f"joined{number}",))
            place = merge(m, f"target{number}", [requests[n][number] for n in reach], joined)
            wiring.connect(m, push_way(m, joined, place[:bits]), skid.i)
            wiring.connect(m, skid.o, wiring.flipped(target.requests))

            answers, way = pop_way(m, target.responses, bits)
            branches = fork(
                m, f"from_target{number}", answers, [way == n for n in range(len(reach))]
            )
            for source, branch in zip(reach, branches, strict=True):
                responses[source].append(branch)

        for number, source in enumerate(self.sources):
            m.submodules[f"responses{number}"] = skid = SkidBuffer(PACKETS)
            merge(m, f"source{number}", responses[number], skid.i)
            wiring.connect(m, skid.o, wiring.flipped(source.responses))
        return m

    def _fork_requests(self, m: Module, number: int) -> dict[int, stream.Interface]:
        source = self.sources[number]
        targets = [target for target, reach in enumerate(self._reach) if number in reach]
        routes = [source.route == target for target in targets]
        branches = fork(m, f"from_source{number}", source.requests, routes)
        return dict(zip(targets, branches, strict=True))
