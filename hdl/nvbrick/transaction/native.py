"""The native streams, made safe for a user's own requester."""

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from ..axi import Status
from ..dimensions import FLIT_BITS, FLIT_BYTES
from ..lib.gates import only_bytes, wire
from ..lib.queue import Queue
from ..lib.streams import at_header, moves
from ..link.flit import LENGTH_BITS
from .exchange import EXCHANGE
from .format import (
    ALL_BYTES,
    DESTINATION_BITS,
    DESTINATION_WIDTH,
    FULL_SIZE,
    HEADER,
    MAX_BEATS,
    MAX_BEATS_WITH_ENABLES,
    PACKETS,
    Kind,
    Operation,
    covered_bytes,
    has_legal_shape,
    in_chain,
    is_kind,
    is_request,
    is_write,
)

# One longest request is gathered while another is sent.
QUEUED_FLITS = 4 * MAX_BEATS
# It stops short of that, since a queue's `level` is a few cycles old.
FULL_LEVEL = QUEUED_FLITS - 8


def _has_data(header: data.View) -> Value:
    return is_write(header) | is_kind(header, Kind.ATOMIC)


def _first_beat_bytes(header: data.View) -> Value:
    """A comparison has its second value beside the first (X6)."""
    compares = is_kind(header, Kind.ATOMIC) & (header.operation == Operation.COMPARE_SWAP)
    pair = covered_bytes(Mux(header.size[0], 0, header.address & 8), header.size + 1)
    return Mux(compares, pair, covered_bytes(header.address, header.size))


class Gatherer(wiring.Component):
    """Stores each request whole, and checks it. Latency: 3 cycles from its last flit.

    The far end would drop one that breaks P6 and never answer. So such a request goes on as a void
    one of a legal shape, which gets its SLVERR in order.
    """

    i: In(PACKETS)  # from the user, who may pause anywhere
    o: Out(PACKETS)  # with no gap in a packet, and 0 in the bytes that mean nothing (P7)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.headers = headers = Queue(HEADER, QUEUED_FLITS)
        m.submodules.payload = payload = Queue(FLIT_BITS, QUEUED_FLITS)
        self._gather(m, headers, payload)

        out, header = self.o, headers.head.payload
        first = at_header(m, out)
        left = Signal(LENGTH_BITS)
        after = wire(m, "after", Mux(first, self._payload_flits(header), left))
        m.d.comb += [
            out.valid.eq(headers.head.valid | ~first),
            out.payload.data.eq(Mux(first, header, payload.head.payload)),
            out.payload.last.eq(after == 0),
            headers.head.ready.eq(out.ready & first),
            payload.head.ready.eq(out.ready & ~first),
        ]
        with m.If(moves(out)):
            m.d.sync += left.eq(after - 1)
        return m

    @staticmethod
    def _payload_flits(header: data.View) -> Value:
        return Mux(is_write(header), header.be + header.beats + 1, is_kind(header, Kind.ATOMIC))

    def _gather(self, m: Module, headers: Queue, payload: Queue) -> None:
        arriving, flit = self.i, self.i.payload
        first = at_header(m, arriving)
        given, header = HEADER(flit.data), Signal(HEADER)
        stored, wrong_length, ended = Signal(LENGTH_BITS), Signal(), Signal()
        wanted = wire(m, "wanted", self._payload_flits(header))
        m.d.sync += [
            arriving.ready.eq((headers.level < FULL_LEVEL) & (payload.level < FULL_LEVEL)),
            ended.eq(moves(arriving) & flit.last),
        ]

        # The bytes that count in this beat, and in those after it.
        enables = Signal(FLIT_BITS)
        later_beats = (header.beats >= beat for beat in range(1, MAX_BEATS_WITH_ENABLES))
        in_request = Cat(bit.replicate(FLIT_BYTES) for bit in Cat(1, *later_beats))
        with m.If(moves(arriving) & first):
            # A write with no payload at all still needs a flit to be void with.
            bare = flit.last & _has_data(given)
            m.d.comb += payload.push.eq(bare)
            m.d.sync += [
                header.eq(given),
                stored.eq(bare),
                wrong_length.eq(bare),
                enables.eq(Cat(_first_beat_bytes(given), Const(-1, FLIT_BITS - FLIT_BYTES))),
            ]
        with m.Elif(moves(arriving) & ((stored == wanted) | (stored == MAX_BEATS))):
            m.d.sync += wrong_length.eq(1)
        with m.Elif(moves(arriving)):
            m.d.comb += payload.push.eq(1)
            m.d.sync += stored.eq(stored + 1)
            with m.If(header.be & (stored == 0)):
                m.d.comb += payload.entry.eq(flit.data & enables & in_request)
                m.d.sync += enables.eq(payload.entry)
            with m.Else():
                m.d.comb += payload.entry.eq(only_bytes(flit.data, enables[:FLIT_BYTES]))
                m.d.sync += enables.eq(Cat(enables[FLIT_BYTES:], Const(ALL_BYTES)))

        sent, is_atomic = headers.entry, is_kind(header, Kind.ATOMIC)
        m.d.comb += [headers.push.eq(ended), sent.eq(header)]
        with m.If(~is_atomic):
            m.d.comb += sent.operation.eq(0)
        with m.If(
            wrong_length | (stored != wanted) | ~is_request(header) | ~has_legal_shape(header)
        ):
            is_known = in_chain(header) | is_atomic
            m.d.comb += [
                sent.kind.eq(Mux(is_known, header.kind, Kind.READ)),
                sent.status.eq(Status.SLVERR),
                sent.be.eq(0),
                sent.beats.eq(Mux(stored.any(), stored - 1, 0)),
                sent.size.eq(Mux(is_atomic, 2, FULL_SIZE)),
                sent.operation.eq(0),
                sent.address[:8].eq(0),
            ]


class NativeRequester(wiring.Component):
    """Fills in `chained` and `source`, so that no flush can miss a posted write.

    A chain has one destination (X3). A flush goes there whatever its address, and a write to
    another is made void, so that the chain ends in an error. Its latency is the `Gatherer`'s.
    """

    user: In(EXCHANGE)  # requests of any shape
    exchange: Out(EXCHANGE)  # legal ones, for a port

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.gatherer = gatherer = Gatherer()
        requests = self.exchange.requests
        wiring.connect(m, wiring.flipped(self.user.requests), gatherer.i)
        wiring.connect(m, gatherer.o, wiring.flipped(requests))
        wiring.connect(
            m, wiring.flipped(self.exchange.responses), wiring.flipped(self.user.responses)
        )

        given, sent = HEADER(gatherer.o.payload.data), HEADER(requests.payload.data)
        after_posted, void = Signal(), Signal()
        destination = Signal(DESTINATION_WIDTH)
        with m.If(at_header(m, requests)):
            m.d.comb += [sent.source.eq(0), sent.chained.eq(after_posted & in_chain(given))]
            m.d.sync += void.eq(sent.status[1])
            with m.If(after_posted & in_chain(given)):
                m.d.comb += sent.address[DESTINATION_BITS].eq(destination)
                with m.If(is_write(given) & (given.address[DESTINATION_BITS] != destination)):
                    m.d.comb += sent.status[1].eq(1)
            with m.If(moves(requests) & in_chain(given)):
                m.d.sync += [
                    after_posted.eq(given.kind == Kind.POSTED),
                    destination.eq(sent.address[DESTINATION_BITS]),
                ]
        with m.Elif(void):
            m.d.comb += requests.payload.data.eq(0)
        return m
