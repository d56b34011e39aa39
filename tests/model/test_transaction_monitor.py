"""Each case makes end "a" break one rule, and the monitor must name that rule first."""

from dataclasses import replace
from itertools import permutations

import pytest

from nvbrick_model import Packet
from nvbrick_model.transaction import (
    Credits,
    Kind,
    Memory,
    Operation,
    Peer,
    Request,
    Response,
    Status,
    TransactionMonitor,
    atomic_request,
    encode,
)

CASES = []
READ = Request(Kind.READ)
POSTED = Request(Kind.POSTED, data=(1,))
BUSY = encode(None, busy=True)


def breaks(rule, text):
    def register(case):
        CASES.append(pytest.param(case, rule, text, id=f"{rule}-{case.__name__}"))
        return case

    return register


def answer(link, requests, response):
    """Make "a" give `response` for the requests of "b"."""
    link.a.responses_stalled = True
    for request in requests:
        link.b.submit(request)
    link.run(30)
    link.a.send_raw(encode(response))


@breaks("L8", "without frames, saw 2")
def claims_lag(link):
    link.a.alter_message = lambda message: replace(message, pace=1)
    link.a.reset()
    link.b.reset()


@breaks("P1", "tag 0 in a POSTED")
def unused_field(link):
    link.a.send_raw(Packet(encode(POSTED).transaction | 1 << 15, (1,)))


@breaks("P1", "status 0, 2 or 3")
def status_one(link):
    link.a.send_raw(Packet(encode(READ).transaction | 1 << 23))


@breaks("P1", "tag 0 in a CREDIT, saw 2")
def more_than_busy_in_a_credit(link):
    link.a.send_raw(Packet(3 << 15))


@breaks("P2", "a kind from 0 to 6")
def reserved_kind(link):
    link.a.send_raw(Packet(7))


@breaks("P3", "no AE flit while the state is 0x0")
def needless_extension(link):
    link.a.send_raw(encode(READ, extension=1))


@breaks("P3", "only bits 40:28")
def dirty_extension(link):
    link.a.send_raw(Packet(encode(READ, extension=1).transaction, (3 << 27,)))


@breaks("P4", "cross a multiple of 256")
def crosses_a_block(link):
    link.a.send_raw(encode(Request(Kind.READ, 0xF0, beats=2)))


@breaks("P5", "only if it leaves out a covered byte")
def needless_enables(link):
    link.a.send_raw(encode(replace(POSTED, address=4, size=2, enables=0xF0)))


@breaks("P6", "1 data flits")
def missing_data(link):
    link.a.send_raw(encode(Request(Kind.WRITE)))


@breaks("P7", "data flit 0 of the POSTED at 0x4 means nothing, saw 0x1")
def data_that_is_not_covered(link):
    link.a.send_raw(encode(replace(POSTED, address=4, size=2)))


@breaks("P7", "data flit 1 of the POSTED")
def data_that_is_not_enabled(link):
    link.a.send_raw(encode(replace(POSTED, beats=2, data=(1, 1), enables=1)))


@breaks("P7", "0x10 in the BE flit")
def enables_that_are_not_covered(link):
    link.a.send_raw(encode(replace(POSTED, address=4, size=2, data=(0,), enables=0x11)))


@breaks("P7", "data flit 0 of the POSTED")
def data_of_a_void_request(link):
    void = replace(POSTED, status=Status.SLVERR)
    link.a.send_raw(encode(replace(void, chained=True)))
    link.run(30)
    assert not link.monitor.violations, "it may have been made void on its way"
    link.a.send_raw(encode(void))


@breaks("P7", "data flit 0 of the ATOMIC")
def a_second_operand_that_is_not_used(link):
    link.a.send_raw(encode(atomic_request(0, Operation.ADD, 1, 1)))


@breaks("P7", "the OKAY RESPONSE with tag 0 means nothing, saw 0x100000000")
def the_rest_of_a_narrow_read(link):
    answer(link, [replace(READ, size=2)], Response(0, Status.OKAY, (1 << 32,)))


@breaks("P7", "the SLVERR RESPONSE")
def data_of_an_error(link):
    answer(link, [READ], Response(0, Status.SLVERR, (1,)))


@breaks("V1", "at most 0 request credits")
def overspends_by_one(link):
    link.b.requests_stalled = True
    for _ in range(128):
        link.a.submit(POSTED)
    link.a.send_raw(encode(READ), needs_credits=False)


@breaks("V2", "saw 4097")
def gives_too_much(link):
    for credits in [63] * 60 + [60, 1]:
        link.a.send_raw(encode(None, credits=Credits(response=credits)))


@breaks("V3", "a request allowance of 256")
def loses_a_credit(link):
    link.a._owed = Credits(request=-1)
    link.b.submit(POSTED)


@breaks("V3", "response credits no later than the first request")
def asks_with_no_room_for_the_answer(link):
    link.a.abandon()
    link.b.retrain()
    link.a.send_raw(encode(READ), needs_credits=False)


@breaks("X1", "tag 0, which a READ holds")
def reuses_a_tag(link):
    link.a.submit(READ)
    link.a.send_raw(encode(Request(Kind.FLUSH)))


@breaks("X2", "an outstanding request")
def answers_twice(link):
    answer(link, [READ], Response(0, Status.SLVERR))
    link.run(10)
    link.a.responses_stalled = False


@breaks("X2", "an outstanding request")
def answers_in_the_next_epoch(link):
    link.a.responses_stalled = True
    link.b.submit(READ)
    link.run(30)
    link.a.abandon()
    link.b.retrain()
    link.a.send_raw(encode(Response(0, Status.SLVERR)))


@breaks("X2", "1 data flits for the READ")
def okay_without_data(link):
    answer(link, [READ], Response(0, Status.OKAY))


@breaks("X2", "an error for the void FLUSH")
def serves_a_void_request(link):
    for tag, (given, status) in enumerate(permutations((Status.SLVERR, Status.DECERR))):
        answer(link, [replace(READ, status=given)], Response(tag, status))
        link.run(30)
    assert not link.monitor.violations, "a switch may have no route for it, or lose its link"
    answer(link, [Request(Kind.FLUSH, status=Status.SLVERR)], Response(2, Status.OKAY))


@breaks("X2", "within 400 cycles")
def never_answers(link):
    link.a.responses_stalled = True
    link.b.submit(READ)


@breaks("X3", "destination 0 in the chain")
def chain_changes_destination(link):
    link.a.submit(POSTED)
    link.a.flush(1 << 41, chained=True)


@breaks("X3", "DECERR or worse for the chained FLUSH")
def forgets_an_error(link):
    chain = [replace(POSTED, status=Status.DECERR), Request(Kind.FLUSH, chained=True)]
    answer(link, chain, Response(0, Status.SLVERR))


@breaks("X4", "SLVERR or worse for the broken FLUSH")
def accepts_a_broken_chain(link):
    answer(link, [Request(Kind.FLUSH, chained=True)], Response(0, Status.OKAY))


@breaks("X5", "0x01 at 0x0")
def reads_before_an_earlier_write(link):
    answer(link, [POSTED, READ], Response(0, Status.OKAY, (0,)))


@breaks("X6", "0x00 at 0x5")
def wrong_old_value(link):
    link.a.memory.write(5, b"x")
    link.b.atomic(4, Operation.ADD, 1)


@breaks("X9", "request credits before the first RESPONSE")
def answers_before_it_is_ready(link):
    link.a.memory_hung = True
    link.b.submit(READ)
    link.run(30)
    link.a.abandon()
    link.b.retrain()
    link.a.send_raw(encode(Response(0, Status.SLVERR)), needs_credits=False)


@breaks("X11", "only with a request in hand")
def busy_with_nothing_ever_asked(link):
    link.a.send_raw(BUSY)


@breaks("X11", "only with a request in hand")
def busy_twice_after_its_last_response(link):
    link.b.write(0, bytes(600))
    link.run(100)
    link.a.send_raw(BUSY)
    link.run(50)
    assert not link.monitor.violations, "the first may have been chosen before the RESPONSE"
    link.a.send_raw(BUSY)


@breaks("X11", "only with a request in hand")
def busy_with_an_earlier_epoch_once_it_is_ready(link):
    link.b.submit(POSTED)
    link.run(30)
    link.a.abandon()
    link.b.retrain()
    link.a.send_raw(BUSY)
    link.train()
    for _ in range(2):
        link.a.send_raw(BUSY)


@breaks("X11", "did not set identify")
def busy_to_an_end_that_does_not_know_it(link):
    link.b = Peer(identify=False)
    link.a.retrain()
    link.train()
    link.b.submit(POSTED)
    link.run(30)
    link.a.send_raw(BUSY)


@pytest.mark.parametrize(("case", "rule", "text"), CASES)
def test_transaction_rule_fires(make_link, case, rule, text):
    link = make_link(a=Peer(), b=Peer()).watch_each_end()
    for monitor in (link.monitor, link.end_monitors[0]):
        deadlines = {"credit_deadline": 400, "response_deadline": 400}
        TransactionMonitor(monitor, **deadlines, memories={"a": Memory()}, zeros=["a"])
    case(link.train())
    link.run_until(lambda: link.monitor.violations, limit=4000)
    first = link.monitor.violations[0]
    assert (first.end, first.rule) == ("a", rule), first
    assert text in first.message
    assert link.end_monitors[0].violations[0] == first
    link.run(100)
    assert {violation.end for violation in link.monitor.violations} == {"a"}


def test_a_target_may_stall_for_ever_by_default(make_link):
    link = make_link(a=Peer(), b=Peer())
    watch = TransactionMonitor(link.monitor)
    link.b.requests_stalled = True
    link.a.submit(READ)
    link.train().run(3000)
    assert (watch.b.allowance, link.monitor.violations) == ((255, 256), [])
