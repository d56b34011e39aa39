"""From the two native streams to the link's one (P3, V1, V4)."""

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ...link.flit import BEAT, TRANSACTION_BITS
from ...phy.lanes import FLIT_BITS
from ...wire import wire
from ..format import (
    BUSY_BIT,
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
CHOICE = data.StructLayout(EACH_CHANNEL.members | {"credit": 1})
CREDITS = data.StructLayout(dict.fromkeys(CHANNELS, CREDIT_BITS))


class Sender(wiring.Component):
    """Sends requests and responses in turn with no gap, and a CREDIT if there is neither.

    Latency: 2 cycles for a request, 1 for a response. A packet begins only if `allowed`, and
    `spend` pulses for each flit that costs a credit. A channel's packets go nowhere with `discard`;
    change it only while that channel is `idle`. `forget`, on the same terms, clears the AE state.
    A CREDIT carries `busy`, and `answer_sent` pulses for it and for a response.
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
    request_waits: Signal
    response_begun: Signal
    busy: Signal
    answer_sent: Signal
    discard: data.View
    forget: Signal
    idle: data.View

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
                "request_waits": Out(1),
                "response_begun": Out(1),
                "busy": In(1),
                "answer_sent": Out(1),
                "discard": In(EACH_CHANNEL),
                "forget": In(1),
                "idle": Out(EACH_CHANNEL),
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

        # A packet is chosen a cycle ahead, and chosen anew for as long as the link does not take
        # it.
        chosen = Signal(CHOICE)
        between, in_ae, request_turn = Signal(init=1), Signal(), Signal()
        discarding = Signal()
        ready = self.link.ready | discarding
        requesting = chosen.request & request_valid
        responding = chosen.response & response.valid
        sending = wire(m, "sending", requesting | responding, keep=True) | chosen.credit
        request_leaves = wire(
            m, "request_leaves", chosen.request & ~(between & needs_ae), keep=True
        )
        others_end = (chosen.response & response.payload.last) | chosen.credit
        last = (request_leaves & request.last) | wire(m, "others_end", others_end, keep=True)
        link_begins = self.link.ready & between & ~discarding
        m.d.comb += [
            self.link.valid.eq(sending & ~discarding),
            self.link.payload.last.eq(last),
            arriving.ready.eq(~request_valid | (ready & request_leaves)),
            response.ready.eq(ready & chosen.response),
            self.spend.request.eq(ready & requesting & ~in_ae),
            self.spend.response.eq(ready & responding),
            self.header_sent.eq(link_begins & chosen.as_value().any()),
            self.answer_sent.eq(link_begins & (chosen.response | (chosen.credit & self.busy))),
            self.request_waits.eq(request_valid),
            self.response_begun.eq(ready & between & chosen.response),
            self.tags.issue.eq(ready & between & chosen.request & needs_tag),
        ]
        with m.If(ready & sending):
            m.d.sync += [
                between.eq(last),
                in_ae.eq(chosen.request & ~request_leaves),
                request_turn.eq(~chosen.request),
            ]
        m.d.sync += [self.idle[name].eq(~chosen[name] & ~self.allowed[name]) for name in CHANNELS]

        # What each channel will have once the flit that is now chosen has gone. Even a POSTED waits
        # for a tag, since its kind is not known yet.
        may_request = (
            self.allowed.request & self.tags.available & ~(chosen.request & between & ready)
        )
        next_request = arriving.valid | (request_valid & ~(chosen.request & ready))
        next_response = (
            self.responses.valid | ~self.responses.ready | (response.valid & ~response.ready)
        )
        request_soon = wire(m, "request_soon", may_request & next_request, keep=True)
        response_soon = wire(m, "response_soon", self.allowed.response & next_response, keep=True)
        prefers_request = Mux(
            ready & (chosen.request | chosen.response), chosen.response, request_turn
        )
        request_next = request_soon & (prefers_request | ~response_soon)
        with m.If(Mux(ready & sending, last, between)):
            m.d.sync += [
                chosen.request.eq(request_next),
                chosen.response.eq(response_soon & ~request_next),
                discarding.eq(
                    Mux(request_next, self.discard.request, response_soon & self.discard.response)
                ),
                chosen.credit.eq(
                    self.credits_due & ~request_soon & ~response_soon & ~self.header_sent
                ),
            ]

        def only(condition: Value, flit: Value) -> Value:
            return Mux(condition, flit, 0)

        header = self._request_header(m, HEADER(request.data), needs_tag, needs_ae)
        answer, credits = self._other_headers(m, HEADER(response.payload.data))
        ae_flit = Signal(FLIT_BITS)
        m.d.comb += ae_flit[EXTENSION_BITS].eq(extension)
        headers = only(chosen.request, header) | only(chosen.response, answer) | credits
        headers |= (chosen.credit & self.busy) << BUSY_BIT
        payload = Mux(chosen.request, Mux(in_ae, ae_flit, request.data), response.payload.data)
        # The link ignores the bits of a first beat above the transaction field.
        m.d.comb += self.link.payload.data.eq(payload)
        with m.If(between):
            m.d.comb += self.link.payload.data[:TRANSACTION_BITS].eq(headers)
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
