"""From the two native streams to the link's one (V1)."""

from amaranth import Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ...lib.shaping import kept
from ...lib.streams import SkidBuffer
from ...link.flit import TRANSACTION_BITS
from ..format import HEADER, PACKETS, Kind, is_kind, return_path
from . import wire_headers
from .credits import CHANNELS, CREDITS, EACH_CHANNEL
from .request_stage import RequestStage
from .scheduler import Scheduler
from .tags import ISSUER


class Sender(wiring.Component):
    """Sends what its `Scheduler` chooses. Latency: 2 cycles for a request, 1 for a response."""

    requests: In(PACKETS)  # native ones
    responses: In(PACKETS)  # the same
    link: Out(PACKETS)  # as on the wire
    tags: Out(ISSUER)  # a tag for each request that will be answered
    allowed: In(EACH_CHANNEL)  # a packet may begin
    spend: Out(EACH_CHANNEL)  # pulses for each flit that costs a credit
    credits: In(CREDITS)  # for the next header to carry
    credits_due: In(1)  # sends a CREDIT, if there is nothing else to send
    busy: In(1)  # for a CREDIT to carry (X11)
    discard: In(EACH_CHANNEL)  # its packets go nowhere; change it only while `idle`
    forget: In(1)  # clears the address extension; set it only while requests are `idle`
    idle: Out(EACH_CHANNEL)  # it was neither chosen nor allowed, a cycle ago
    header_sent: Out(1)  # pulse: `credits` have gone
    answer_sent: Out(1)  # pulse: a response has begun on the link, or a CREDIT with `busy`
    response_begun: Out(1)  # pulse: a response has begun, if only to be discarded
    request_waits: Out(1)  # a request is here

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.request_skid = request_skid = SkidBuffer(PACKETS)
        m.submodules.response_skid = response_skid = SkidBuffer(PACKETS)
        m.submodules.stage = stage = RequestStage()
        m.submodules.scheduler = scheduler = Scheduler()
        wiring.connect(m, wiring.flipped(self.requests), request_skid.i)
        wiring.connect(m, request_skid.o, stage.i)
        wiring.connect(m, wiring.flipped(self.responses), response_skid.i)
        request, response = stage.o, response_skid.o
        chosen, between, discarding = scheduler.chosen, scheduler.between, scheduler.discarding

        ready = self.link.ready | discarding
        requesting = chosen.request & request.valid
        responding = chosen.response & response.valid
        offered = kept(m, "sending", requesting | responding) | chosen.credit
        # A header that needs an AE flit stays in the stage until that has gone too.
        request_leaves = kept(m, "request_leaves", chosen.request & ~(between & stage.needs_ae))
        others_end = kept(
            m, "others_end", (chosen.response & response.payload.last) | chosen.credit
        )
        last = (request_leaves & request.payload.last) | others_end
        in_ae = Signal()
        with m.If(ready & offered):
            m.d.sync += in_ae.eq(chosen.request & ~request_leaves)

        link_begins = self.link.ready & between & ~discarding
        m.d.comb += [
            stage.forget.eq(self.forget),
            scheduler.discard.eq(self.discard),
            scheduler.credits_due.eq(self.credits_due & ~self.header_sent),
            scheduler.offered.eq(offered),
            scheduler.last.eq(last),
            scheduler.ready.eq(ready),
            self.link.valid.eq(offered & ~discarding),
            self.link.payload.last.eq(last),
            request.ready.eq(ready & request_leaves),
            response.ready.eq(ready & chosen.response),
            self.spend.request.eq(ready & requesting & ~in_ae),
            self.spend.response.eq(ready & responding),
            self.header_sent.eq(link_begins & chosen.as_value().any()),
            self.answer_sent.eq(link_begins & (chosen.response | (chosen.credit & self.busy))),
            self.request_waits.eq(request.valid),
            self.response_begun.eq(ready & between & chosen.response),
            self.tags.issue.eq(ready & between & chosen.request & stage.needs_tag),
        ]
        m.d.sync += [self.idle[name].eq(~chosen[name] & ~self.allowed[name]) for name in CHANNELS]
        self._look_ahead(m, scheduler, stage, response)
        self._file_request(m, HEADER(request.payload.data))
        self._compose(m, scheduler, stage, response, in_ae)
        return m

    def _look_ahead(
        self, m: Module, scheduler: Scheduler, stage: RequestStage, response: stream.Interface
    ) -> None:
        """Even a POSTED waits for a tag, since the next request's kind is not known yet."""
        request_goes = scheduler.chosen.request & scheduler.ready
        has_tag = self.tags.available & ~(request_goes & scheduler.between)
        next_request = stage.i.valid | (stage.o.valid & ~request_goes)
        next_response = (
            self.responses.valid | ~self.responses.ready | (response.valid & ~response.ready)
        )
        m.d.comb += [
            scheduler.soon.request.eq(
                kept(m, "request_soon", self.allowed.request & has_tag & next_request)
            ),
            scheduler.soon.response.eq(
                kept(m, "response_soon", self.allowed.response & next_response)
            ),
        ]

    def _file_request(self, m: Module, header: data.View) -> None:
        """What its response must be like, and where that has to go."""
        data_flits = Mux(is_kind(header, Kind.READ), header.beats + 1, is_kind(header, Kind.ATOMIC))
        m.d.comb += [
            self.tags.entry.path.eq(return_path(m, header)),
            self.tags.entry.data_flits.eq(data_flits),
        ]

    def _compose(
        self,
        m: Module,
        scheduler: Scheduler,
        stage: RequestStage,
        response: stream.Interface,
        in_ae: Signal,
    ) -> None:
        chosen, flit = scheduler.chosen, self.link.payload.data
        asked, answered = stage.o.payload.data, response.payload.data
        extension = wire_headers.ae_flit(m, stage.extension)
        m.d.comb += flit.eq(Mux(chosen.request, Mux(in_ae, extension, asked), answered))

        tag = Mux(stage.needs_tag, self.tags.tag, 0)
        header = (
            Mux(chosen.request, wire_headers.of_request(m, HEADER(asked), tag, stage.needs_ae), 0)
            | Mux(chosen.response, wire_headers.of_response(m, HEADER(answered)), 0)
            | wire_headers.of_credits(m, self.credits, chosen.credit & self.busy)
        )
        # The link ignores the bits of a first beat above the transaction field.
        with m.If(scheduler.between):
            m.d.comb += flit[:TRANSACTION_BITS].eq(header)
