"""From the link's packets to native ones, of which only the well formed get through (P6)."""

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from ...axi import Status, as_status
from ...lib.gates import wire
from ...lib.shaping import are_equal, kept
from ...link.flit import BEAT, LENGTH_BITS
from ..format import (
    BUSY_BIT,
    EXTENSION_BITS,
    EXTENSION_WIDTH,
    HEADER,
    LOW_BITS,
    WIRE_HEADER,
    Kind,
    has_legal_shape,
    in_chain,
    is_kind,
    is_request,
    is_write,
)
from .chains import ChainTable
from .credits import CREDITS, EACH_CHANNEL
from .tags import RETIRER, TAGS


def _has_right_length(header: data.View, length: Value) -> Value:
    flagged = header.ae + header.be
    with_data = header.beats + (flagged + 2) == length
    return Mux(is_write(header), with_data, length == header.ae + 1 + is_kind(header, Kind.ATOMIC))


class PacketFilter(wiring.Component):
    """Takes a flit in every cycle, and pushes it to its channel's buffer 2 cycles later.

    It relies on a packet's flits arriving with no gap, as they do from a link that is never held
    up. The tags that fail come out as responses too.
    """

    valid: In(1)  # the link has a flit
    flit: In(BEAT)  # that flit
    length: In(LENGTH_BITS)  # with a header: the flits of its packet
    accepting: In(EACH_CHANNEL)  # without it, packets are ignored, but for the credits they bring
    crowded: In(EACH_CHANNEL)  # its buffer has no room, so a packet counts as malformed
    tags: Out(RETIRER)  # for the responses
    close_chains: In(1)  # an epoch has ended (X4)
    chains_closed: Out(1)  # that is done
    request: Out(BEAT)  # a flit of a native request
    response: Out(BEAT)  # a flit of a native response
    push: Out(EACH_CHANNEL)  # that flit is for the buffer
    dropped: Out(EACH_CHANNEL)  # pulse: a flit that has cost a credit is not
    credits: Out(CREDITS)  # those that a header has brought, for one cycle
    answer_owed: Out(1)  # pulse: a request that needs a response has been let through
    far_busy: Out(1)  # pulse: a CREDIT with `busy` has come (X11)
    malformed: Out(1)  # pulse: a packet has been dropped

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.chains = chains = ChainTable()

        # First stage: the header is examined, while its AE flit is at the input.
        flit = Signal(BEAT, reset_less=True)
        length = Signal(LENGTH_BITS, reset_less=True)
        at_header, is_header, is_payload = Signal(init=1), Signal(), Signal()
        header = WIRE_HEADER(flit.data[: WIRE_HEADER.size])
        accepting = self.accepting
        is_credit = is_header & is_kind(header, Kind.CREDIT)
        has_ae = wire(m, "has_ae", is_header & is_request(header) & header.ae & ~flit.last)
        extension = Signal(EXTENSION_WIDTH)
        with m.If(self.valid):
            m.d.sync += at_header.eq(self.flit.last)
        with m.If(~accepting.request):
            m.d.sync += extension.eq(0)
        with m.Elif(has_ae):
            m.d.sync += extension.eq(self.flit.data[EXTENSION_BITS])
        m.d.sync += [
            flit.eq(self.flit),
            length.eq(self.length),
            is_header.eq(self.valid & at_header),
            is_payload.eq(self.valid & ~at_header & ~has_ae),
            self.credits.eq(
                Mux(is_header, Cat(header.request_credits, header.response_credits), 0)
            ),
        ]
        m.d.comb += [
            self.tags.tag.eq(WIRE_HEADER(self.flit.data[: WIRE_HEADER.size]).tag),
            chains.source.eq(header.source),
            chains.close_all.eq(self.close_chains),
            self.chains_closed.eq(chains.cleared),
        ]

        # Second stage: the verdict.
        judged = Signal(BEAT, reset_less=True)
        new, follows = Signal(EACH_CHANNEL), Signal()
        legal_shape, right_length, known_tag, bad_credit = Signal(), Signal(), Signal(), Signal()
        data_flits = Signal(LENGTH_BITS, reset_less=True)
        bare_error, posted, continues = Signal(), Signal(), Signal()
        m.d.sync += [
            judged.data.eq(flit.data),
            judged.last.eq(flit.last | (has_ae & self.flit.last)),
            new.request.eq(is_header & accepting.request & is_request(header)),
            new.response.eq(is_header & accepting.response & is_kind(header, Kind.RESPONSE)),
            follows.eq(is_payload),
            legal_shape.eq(has_legal_shape(header) & ~self.crowded.request),
            right_length.eq(_has_right_length(header, length)),
            known_tag.eq((header.tag[exact_log2(TAGS) :] == 0) & ~self.crowded.response),
            bad_credit.eq(is_credit & ~flit.last),
            self.far_busy.eq(is_credit & flit.data[BUSY_BIT]),
            posted.eq(is_kind(header, Kind.POSTED)),
            continues.eq(in_chain(header) & header.chained),
            data_flits.eq(length - 1),
            bare_error.eq(flit.last & header.status[1]),
        ]
        expected = are_equal(m, "flits", data_flits, self.tags.entry.data_flits) | bare_error
        expected = kept(m, "expected", expected)
        good = {
            "request": kept(m, "good_request", new.request & legal_shape & right_length),
            "response": kept(
                m, "good_response", new.response & known_tag & self.tags.outstanding & expected
            ),
        }
        in_good_packet = Signal(EACH_CHANNEL)
        for channel, is_good in good.items():
            keeping, dropping = in_good_packet[channel], Signal(name=f"drop_{channel}")
            refused = new[channel] & ~is_good
            with m.If(follows & judged.last):
                m.d.sync += [keeping.eq(0), dropping.eq(0)]
            with m.If(new[channel]):
                m.d.sync += [
                    keeping.eq(is_good & ~judged.last),
                    dropping.eq(refused & ~judged.last),
                ]
            failed = self.tags.failed if channel == "response" else 0
            m.d.comb += self.push[channel].eq(is_good | (follows & keeping) | failed)
            m.d.sync += self.dropped[channel].eq(refused | (follows & dropping))

        header = WIRE_HEADER(judged.data[: WIRE_HEADER.size])
        broken = wire(m, "broken", continues & ~chains.is_open)
        m.d.comb += [
            self.tags.retire.eq(good["response"]),
            chains.update.eq(new.request & (in_chain(header) | ~good["request"])),
            chains.stays_open.eq(kept(m, "opens", good["request"] & posted) & ~broken),
        ]
        m.d.sync += [
            self.answer_owed.eq(good["request"] & ~posted),
            self.malformed.eq(
                (new.request & ~good["request"]) | (new.response & ~good["response"]) | bad_credit
            ),
        ]

        m.d.comb += [self.request.eq(judged), self.response.eq(judged)]
        with m.If(~follows):
            request = HEADER(self.request.data)
            m.d.comb += [
                request.status.eq(as_status(header.status) | Mux(broken, Status.SLVERR, 0)),
                request.address[LOW_BITS.stop :].eq(Cat(extension, header.destination)),
                request.tag.eq(header.tag),
            ]
        # A tag may fail while the payload of a request is passing.
        with m.If(~in_good_packet.response):
            self._rewrite_response(m, header)
        return m

    def _rewrite_response(self, m: Module, header: data.View) -> None:
        response = HEADER(self.response.data)
        m.d.comb += [
            response.kind.eq(Kind.RESPONSE),
            response.status.eq(Mux(self.tags.failed, Status.SLVERR, as_status(header.status))),
            response.source.eq(self.tags.entry.path.source),
            response.tag.eq(self.tags.entry.path.tag),
        ]
        with m.If(self.tags.failed):
            m.d.comb += self.response.last.eq(1)
