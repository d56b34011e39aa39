"""From the two native streams to the link's one (P3, V1, V4)."""

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ...link.flit import BEAT, TRANSACTION_BITS
from ...phy.lanes import FLIT_BITS
from ...wire import wire
from ..format import (
    CARRIED_FIELDS,
    CREDIT_BITS,
    DESTINATION_BITS,
    EXTENSION_BITS,
    EXTENSION_WIDTH,
    HEADER,
    LOW_BITS,
    PACKETS,
    WIRE_HEADER,
    Kind,
    is_kind,
    return_path,
)
from ..streams import Skid, at_header, moves
from .tags import ISSUER

CHANNELS = ("request", "response")
EACH_CHANNEL = data.StructLayout(dict.fromkeys(CHANNELS, 1))
CREDITS = data.StructLayout(dict.fromkeys(CHANNELS, CREDIT_BITS))


class Sender(wiring.Component):
    """Sends requests and responses in turn with no gap, and a CREDIT if there is neither.

    Latency: 2 cycles for a request, 1 for a response. A packet begins only if `allowed`, and
    `spend` pulses for each flit that costs a credit. With `discard`, packets go nowhere; change it
    only while `idle`, with nothing allowed. `forget`, on the same terms, clears the AE state.
    """

    requests: stream.Interface
    responses: stream.Interface
    link: stream.Interface
    tags: wiring.PureInterface
    allowed: data.View
    spend: data.View
    credits: data.View
    credits_due: Signal
    header_sent: Signal
    response_begun: Signal
    discard: Signal
    forget: Signal
    idle: Signal

    def __init__(self) -> None:
        super().__init__(
            {
                "requests": In(PACKETS),
                "responses": In(PACKETS),
                "link": Out(PACKETS),
                "tags": Out(ISSUER),
                "allowed": In(EACH_CHANNEL),
                "spend": Out(EACH_CHANNEL),
                "credits": In(CREDITS),
                "credits_due": In(1),
                "header_sent": Out(1),
                "response_begun": Out(1),
                "discard": In(1),
                "forget": In(1),
                "idle": Out(1, init=1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.request_skid = request_skid = Skid()
        m.submodules.response_skid = response_skid = Skid()
        wiring.connect(m, wiring.flipped(self.requests), request_skid.i)
        wiring.connect(m, wiring.flipped(self.responses), response_skid.i)
        arriving, response = request_skid.o, response_skid.o

        # One more stage gives the time to find out what a request's header needs.
        request = Signal(BEAT, reset_less=True)
        request_valid, needs_tag, needs_ae = Signal(), Signal(), Signal()
        extension = Signal(EXTENSION_WIDTH)
        with m.If(arriving.ready):
            m.d.sync += [request.eq(arriving.payload), request_valid.eq(arriving.valid)]
        next_header = HEADER(arriving.payload.data)
        with m.If(moves(arriving) & at_header(m, arriving)):
            m.d.sync += [
                needs_tag.eq(next_header.kind != Kind.POSTED),
                needs_ae.eq(next_header.address[EXTENSION_BITS] != extension),
                extension.eq(next_header.address[EXTENSION_BITS]),
            ]
        with m.Elif(self.forget):
            # A header that waits here was compared with the last epoch's state.
            m.d.sync += [
                needs_ae.eq(extension != 0),
                extension.eq(Mux(request_valid, extension, 0)),
            ]

        in_request, in_response, in_ae, request_turn = Signal(), Signal(), Signal(), Signal()
        between = Signal(init=1)
        ready = wire(m, "ready", self.link.ready | self.discard)
        may_request = request_valid & self.allowed.request & (self.tags.available | ~needs_tag)
        may_request = wire(m, "may_request", may_request, keep=True)
        # Whether a request would go now, if there were one.
        response_waits = response.valid & self.allowed.response
        yields = wire(m, "yields", between & (request_turn | ~response_waits), keep=True)
        may_respond = wire(m, "may_respond", between & response_waits, keep=True)
        begins_request = wire(m, "begins_request", may_request & yields)
        begins_response = wire(m, "begins_response", may_respond & ~(may_request & request_turn))
        continues_request = in_request & request_valid
        continues = wire(
            m, "continues", continues_request | (in_response & response.valid), keep=True
        )
        begins = may_respond | (between & (may_request | self.credits_due))

        sends_request = ready & (begins_request | continues_request)
        m.d.comb += [
            self.link.valid.eq((begins | continues) & ~self.discard),
            arriving.ready.eq(~request_valid | (ready & (in_request | begins_request & ~needs_ae))),
            response.ready.eq(ready & (in_response | begins_response)),
            self.spend.request.eq(sends_request & ~in_ae),
            self.spend.response.eq(moves(response)),
            self.header_sent.eq(ready & begins),
            self.response_begun.eq(ready & begins_response),
            self.tags.issue.eq(ready & begins_request & needs_tag),
        ]
        request_ends = request.last & (in_request | ~needs_ae)
        with m.If(sends_request):
            m.d.sync += [
                in_request.eq(~request_ends),
                between.eq(request_ends),
                in_ae.eq(~in_request & needs_ae),
                request_turn.eq(0),
            ]
        with m.If(moves(response)):
            m.d.sync += [
                in_response.eq(~response.payload.last),
                between.eq(response.payload.last),
                request_turn.eq(1),
            ]
        m.d.sync += self.idle.eq(between & ~self.allowed.as_value().any())

        def only(chosen: Value, flit: Value) -> Value:
            return Mux(chosen, flit, 0)

        header = self._request_header(m, HEADER(request.data), needs_tag, needs_ae)
        answer, credits = self._other_headers(m, HEADER(response.payload.data))
        ae_flit = Signal(FLIT_BITS)
        m.d.comb += ae_flit[EXTENSION_BITS].eq(extension)
        # The link ignores the bits of a first beat above the transaction field.
        headers = only(begins_request, header) | only(begins_response, answer) | credits
        payload = (
            only(in_request & ~in_ae, request.data)
            | only(in_ae, ae_flit)
            | only(in_response, response.payload.data)
        )
        m.d.comb += [
            self.link.payload.data.eq(payload | only(between, headers[:TRANSACTION_BITS])),
            self.link.payload.last.eq(
                Mux(
                    in_request | begins_request,
                    request_ends,
                    response.payload.last | ~(in_response | may_respond),
                )
            ),
        ]
        return m

    def _request_header(
        self, m: Module, native: data.View, needs_tag: Signal, needs_ae: Signal
    ) -> Value:
        header = Signal(WIRE_HEADER)
        data_flits = Mux(is_kind(native, Kind.READ), native.beats + 1, is_kind(native, Kind.ATOMIC))
        m.d.comb += [
            *(header[name].eq(native[name]) for name in CARRIED_FIELDS),
            header.tag.eq(Mux(needs_tag, self.tags.tag, 0)),
            header.ae.eq(needs_ae),
            header.destination.eq(native.address[DESTINATION_BITS]),
            header.address.eq(native.address[LOW_BITS]),
            self.tags.entry.path.eq(return_path(m, native)),
            self.tags.entry.data_flits.eq(data_flits),
        ]
        return header.as_value()

    def _other_headers(self, m: Module, native: data.View) -> tuple[Value, Value]:
        """That of a response, and the fields that all headers have."""
        answer, credits = Signal(WIRE_HEADER), Signal(WIRE_HEADER)
        m.d.comb += [
            answer.kind.eq(Kind.RESPONSE),
            answer.tag.eq(native.tag),
            answer.status.eq(native.status),
            Cat(credits.request_credits, credits.response_credits).eq(self.credits),
        ]
        return answer.as_value(), credits.as_value()
