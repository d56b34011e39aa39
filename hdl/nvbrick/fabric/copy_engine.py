"""The part of the copy engine that deals a copy out to the channels."""

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ..axi import Status
from ..lib.arbiter import Arbiter
from ..lib.counters import InFlight
from ..lib.gates import select, smaller
from ..lib.queue import Queue
from ..lib.streams import moves
from ..transaction.format import ADDRESS_BITS, DESTINATION_BITS, DESTINATION_WIDTH, FULL_SIZE
from .copy_channel import BLOCK, GLOBAL_LINE_BITS, LOCAL_LINE_BITS, PAGE_LINE_BITS
from .routes import RouteTable, route_updates

LENGTH_BITS = 32
BLOCKS_IN_FLIGHT = 256

# In bytes, and all multiples of 16. `source` is an address within this node.
COPY = data.StructLayout(
    {"source": DESTINATION_BITS.start, "destination": ADDRESS_BITS, "length": LENGTH_BITS}
)
OUTCOME = data.StructLayout({"status": 2})


class Dispatcher(wiring.Component):
    """Cuts each copy at its destination's multiples of 4 KiB, and deals out the blocks.

    They go in turn to the usable links that lead there and have room, so a slow link gets fewer.
    A copy waits while its links are down, and fails if one is dead.
    """

    def __init__(self, links: int) -> None:
        super().__init__(
            {
                "copies": In(stream.Signature(COPY)),  # they overlap
                "done": Out(stream.Signature(OUTCOME)),  # one for each copy, in order
                "updates": In(route_updates(links)),  # the links that lead to a node, as a mask
                "node_id": In(DESTINATION_WIDTH),  # this node's, to which no copy may go
                "usable": In(links),  # of each link's `AVAILABILITY`
                "dead": In(links),  # the same
                "blocks": Out(stream.Signature(BLOCK)).array(links),  # to each link's channel
                "outcomes": In(stream.Signature(2)).array(links),  # the status of each block
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        links = len(self.blocks)
        # The links to each node are a group, whose turns a copy to another node must not disturb.
        m.submodules.arbiter = arbiter = Arbiter(links, groups=True)
        chosen = arbiter.winner
        # A step is a block that was `dealt` to a channel, or else ends its copy with `status`.
        step = data.StructLayout({"channel": len(chosen), "dealt": 1, "status": 2, "last": 1})
        m.submodules.table = table = RouteTable(links)
        m.submodules.steps = steps = Queue(step, BLOCKS_IN_FLIGHT)
        m.submodules.in_flight = count = InFlight(BLOCKS_IN_FLIGHT)
        wiring.connect(m, wiring.flipped(self.updates), table.updates)

        copy = self.copies.payload
        source, destination = Signal(LOCAL_LINE_BITS), Signal(GLOBAL_LINE_BITS)
        left = Signal(LENGTH_BITS - FULL_SIZE)
        busy, illegal = Signal(), Signal()
        ways = Signal(links)
        m.d.comb += [
            self.copies.ready.eq(~busy & table.updates.ready),
            table.destination.eq(copy.destination[DESTINATION_BITS]),
        ]
        with m.If(moves(self.copies)):
            starts = copy.source, copy.destination[: DESTINATION_BITS.start]
            overruns = Cat(start + copy.length > 1 << len(start) for start in starts)
            odd_bytes = Cat(value[:FULL_SIZE] for value in (*starts, copy.length))
            m.d.sync += [
                busy.eq(1),
                source.eq(copy.source[FULL_SIZE:]),
                destination.eq(copy.destination[FULL_SIZE:]),
                left.eq(copy.length[FULL_SIZE:]),
                illegal.eq(overruns.any() | odd_bytes.any()),
                ways.eq(Mux(table.destination == self.node_id, 0, table.entry)),
            ]

        lines = Signal(PAGE_LINE_BITS)
        prepared = Signal()
        live = ways & self.usable
        takers = live & Cat(block.ready for block in self.blocks)
        failed = illegal | ~ways.any() | (~live.any() & (ways & self.dead).any())
        ends_here = failed | (left == 0)
        last = ends_here | (left - 1 == lines)
        steps_on = prepared & count.room & (ends_here | takers.any())
        m.d.sync += [
            lines.eq(smaller(m, (left - 1)[: len(left)], ~destination[:PAGE_LINE_BITS])),
            prepared.eq(busy & ~steps_on),
        ]
        m.d.comb += [
            arbiter.wants.eq(takers),
            arbiter.advance.eq(steps_on),
            count.up.eq(steps_on),
            steps.push.eq(steps_on),
            steps.entry.channel.eq(chosen),
            steps.entry.dealt.eq(~ends_here),
            steps.entry.status.eq(Mux(ways.any(), Mux(failed, Status.SLVERR, 0), Status.DECERR)),
            steps.entry.last.eq(last),
        ]
        for n, block in enumerate(self.blocks):
            m.d.comb += [
                block.valid.eq(steps_on & ~ends_here & (chosen == n)),
                block.payload.source.eq(source),
                block.payload.destination.eq(destination),
                block.payload.lines.eq(lines),
            ]
        with m.If(steps_on):
            m.d.sync += [
                busy.eq(~last),
                source.eq(source + lines + 1),
                destination.eq(destination + lines + 1),
                left.eq(left - lines - 1),
            ]
        m.d.comb += count.down.eq(moves(steps.head))
        self._collect(m, steps.head)
        return m

    def _collect(self, m: Module, steps: stream.Interface) -> None:
        step, done = steps.payload, self.done
        arrived = select([outcome.valid for outcome in self.outcomes], step.channel)
        status = select([outcome.payload for outcome in self.outcomes], step.channel)
        m.d.comb += steps.ready.eq((arrived | ~step.dealt) & ~done.valid)
        for n, outcome in enumerate(self.outcomes):
            m.d.comb += outcome.ready.eq(moves(steps) & step.dealt & (step.channel == n))
        with m.If(moves(steps)):
            worst = done.payload.status | Mux(step.dealt, status, step.status)
            m.d.sync += [done.valid.eq(step.last), done.payload.status.eq(worst)]
        with m.Elif(moves(done)):
            m.d.sync += [done.valid.eq(0), done.payload.status.eq(0)]
