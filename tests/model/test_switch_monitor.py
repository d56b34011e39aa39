"""The test plays the switch, by making its end of each link send what a switch might."""

from dataclasses import replace

import pytest

from nvbrick_model.transaction import (
    Kind,
    Peer,
    Request,
    Response,
    Status,
    SwitchMonitor,
    TransactionMonitor,
    encode,
)
from nvbrick_model.transaction.switch.port import PIPELINE

CASES, LAWFUL = [], []
OKAY, SLVERR, DECERR = Status
THERE = 2 << 41
READ = Request(Kind.READ, THERE, size=2)
POSTED = Request(Kind.POSTED, THERE, data=(1,))
FLUSH = Request(Kind.FLUSH, THERE, chained=True)
ROUTES = {(link, destination): destination for link in range(3) for destination in range(3)}


class Puppet:
    """Destination n is on link n. Link 2's peer answers, and its memory is 0."""

    def __init__(self, make_link):
        self.links = [make_link(a=Peer(), b=Peer()) for _ in range(3)]
        watchers = [TransactionMonitor(link.monitor) for link in self.links]
        self.monitor = SwitchMonitor(watchers, ROUTES, sources=128)
        self._trained = set()

    def link(self, number):
        link = self.links[number]
        if number not in self._trained:
            self._trained.add(number)
            link.a.responses_stalled = True
            link.train().run(PIPELINE)
        return link

    def arrive(self, number, *requests):
        self.link(2)
        link = self.link(number)
        for request in requests:
            link.b.submit(request)
        link.run(30)

    def leave(self, number, *messages):
        link = self.link(number)
        for message in messages:
            if isinstance(message, Request):
                link.a.submit(message)
            else:
                link.a.send_raw(encode(message))
        link.run(40)

    def reset(self, number, requests=True):
        """With `requests`, it waits until they may flow again (X8)."""
        link = self.link(number)
        link.b.abandon()
        link.a.retrain()
        link.train()
        if requests:
            link.run_until(lambda: link.a.may_request and link.b.may_request)

    def reset_and_hold(self, number):
        """The switch is not ready for the new epoch until `release`."""
        self.link(number).a.memory_hung = True
        self.arrive(number, Request(Kind.READ, 9 << 41))
        self.reset(number, requests=False)

    def release(self, number):
        self.link(number).a.memory_hung = False
        self.link(number).run(50)

    @property
    def violations(self):
        return [violation for link in self.links for violation in link.monitor.violations]


def breaks(rule, text):
    def register(case):
        CASES.append(pytest.param(case, rule, text, id=f"{rule}-{case.__name__}"))
        return case

    return register


def lawful(case):
    LAWFUL.append(case)
    return case


def open_a_chain(switch):
    switch.arrive(0, POSTED)
    switch.leave(2, POSTED)


def reroute_under_a_chain(switch, next_request=FLUSH):
    open_a_chain(switch)
    switch.monitor.reroute(0, 2, 0)
    switch.arrive(0, next_request)


@breaks("S1", "unchanged and once")
def changes_data(switch):
    switch.arrive(0, POSTED)
    switch.leave(2, replace(POSTED, data=(3,)))


@breaks("S1", "unchanged and once")
def duplicates(switch):
    switch.arrive(0, POSTED)
    switch.leave(2, POSTED, POSTED)


@breaks("S1", "unchanged and once")
def forwards_what_it_has_failed(switch):
    switch.arrive(0, READ)
    switch.reset(2)
    switch.leave(0, Response(0, SLVERR))
    switch.leave(2, READ)


@breaks("S1", "to leave by link 2")
def takes_the_wrong_link(switch):
    switch.arrive(0, READ)
    switch.leave(0, READ)


@breaks("S1", "POSTED at 0x40000000000 with source 0 from link 0 first")
def reorders(switch):
    switch.arrive(0, POSTED, READ)
    switch.leave(2, READ)


@breaks("S1", "status SLVERR")
def forwards_a_broken_request_as_sound(switch):
    switch.arrive(0, FLUSH)
    switch.leave(2, FLUSH)


@breaks("S1", "status OKAY")
def voids_for_no_cause(switch):
    switch.arrive(0, READ)
    switch.leave(2, replace(READ, status=SLVERR))


@breaks("S1", "other data")
def swaps_responses(switch):
    switch.link(2).b.memory.write(THERE, b"\7")
    switch.arrive(0, READ, other := replace(READ, address=THERE + 16))
    switch.leave(2, READ, other)
    switch.leave(0, Response(1, OKAY, (7,)))


@breaks("S1", "until its onward link gives one")
def gives_a_late_response_to_a_new_epoch(switch):
    switch.arrive(0, READ)
    switch.leave(2, READ)
    switch.reset(0)
    switch.link(0).b.send_raw(encode(READ))
    switch.link(0).run(30)
    switch.leave(0, Response(0, OKAY, (0,)))


@breaks("S1", "from link 0 to leave, saw it lost")
def loses_a_request(switch):
    switch.arrive(0, POSTED)
    switch.monitor.check_empty()


@breaks("S1", "the response to the READ")
def loses_a_response(switch):
    switch.arrive(0, READ)
    switch.leave(2, READ)
    switch.monitor.check_empty()


@breaks("S2", "no error from the switch")
def fails_a_request_with_another_link(switch):
    switch.arrive(0, READ)
    switch.reset(1, requests=False)
    switch.leave(0, Response(0, SLVERR))


@breaks("S2", "DECERR from the switch")
def gives_the_wrong_error(switch):
    switch.arrive(0, replace(READ, address=9 << 41))
    switch.leave(0, Response(0, SLVERR))


@breaks("S2", "the chain that lost the POSTED")
def hides_a_dropped_posted(switch):
    switch.arrive(0, POSTED)
    switch.leave(2, POSTED)
    switch.monitor.reroute(0, 2, None)
    switch.arrive(0, replace(POSTED, chained=True))
    switch.monitor.reroute(0, 2, 2)
    switch.arrive(0, FLUSH)
    switch.leave(2, FLUSH)
    switch.leave(0, Response(0, OKAY))


@breaks("S2", "to keep its chain's route, by link 2")
def moves_a_chain_to_its_new_route(switch):
    reroute_under_a_chain(switch)
    switch.leave(0, replace(FLUSH, status=DECERR))


@breaks("S2", "to keep its chain's route, by link 0")
def forgets_which_of_two_routes_a_chain_took(switch):
    switch.arrive(0, POSTED, FLUSH)
    switch.monitor.reroute(0, 2, 0)
    switch.leave(0, POSTED)
    switch.leave(2, FLUSH)


@breaks("S2", "whose chain's route has changed")
def goes_on_with_a_chain_whose_route_has_changed(switch):
    reroute_under_a_chain(switch)
    switch.leave(2, FLUSH)


@breaks("S2", "whose chain's route has changed")
def revives_a_chain_whose_route_is_back(switch):
    reroute_under_a_chain(switch, middle := replace(POSTED, chained=True))
    switch.leave(2, replace(middle, status=DECERR))
    switch.monitor.reroute(0, 2, 2)
    switch.arrive(0, FLUSH)
    switch.leave(2, FLUSH)


@breaks("S2", "to follow its chain's writes on link 2")
def answers_ahead_of_a_chains_writes(switch):
    reroute_under_a_chain(switch)
    switch.leave(0, Response(0, DECERR))


@breaks("S3", "only for source 0 of link 0")
def merges_two_links(switch):
    switch.arrive(0, POSTED)
    switch.arrive(1, READ)
    switch.leave(2, POSTED, READ)


@breaks("S3", "only for source 0 of link 0")
def merges_two_sources(switch):
    switch.arrive(0, POSTED, replace(READ, source=64))
    switch.leave(2, POSTED, READ)


@breaks("S5", "an answer to the READ at 0x40000000000 with source 0 on link 2 first")
def is_ready_with_a_request_unanswered(switch):
    switch.link(2).b.responses_stalled = True
    switch.arrive(0, READ)
    switch.leave(2, READ)
    switch.reset(0, requests=False)


@breaks("S5", "a FLUSH for the chain of source 0 on link 2 first")
def is_ready_with_a_chain_open(switch):
    open_a_chain(switch)
    switch.reset(0, requests=False)


@breaks("S5", "an answer to the FLUSH")
def is_ready_before_its_own_flush_is_answered(switch):
    open_a_chain(switch)
    switch.reset_and_hold(0)
    switch.link(2).b.responses_stalled = True
    switch.leave(2, FLUSH)
    switch.release(0)


@breaks("S5", "to stay, now that its link is ready")
def sends_on_an_old_request_once_it_is_ready(switch):
    switch.arrive(0, POSTED)
    switch.reset(0, requests=False)
    switch.leave(2, POSTED)


@breaks("S1", "unchanged and once")
def closes_a_chain_of_a_living_epoch(switch):
    open_a_chain(switch)
    switch.leave(2, FLUSH)


@breaks("S1", "unchanged and once")
def closes_a_chain_twice(switch):
    open_a_chain(switch)
    switch.reset_and_hold(0)
    switch.leave(2, FLUSH, FLUSH)


@breaks("S1", "unchanged and once")
def closes_another_links_chain(switch):
    open_a_chain(switch)
    switch.arrive(1, other := replace(POSTED, data=(2,)))
    switch.leave(2, replace(other, source=1))
    switch.reset_and_hold(0)
    switch.leave(2, replace(FLUSH, source=1))


@lawful
def it_closes_the_open_chains_of_an_ended_epoch(switch):
    open_a_chain(switch)
    switch.arrive(0, second := replace(POSTED, source=1, data=(2,)))
    switch.leave(2, second)
    # Link 1 lives on, with a FLUSH that looks the same and stays unanswered.
    switch.arrive(1, third := replace(POSTED, data=(3,)), FLUSH)
    switch.leave(2, replace(third, source=2))
    switch.reset_and_hold(0)
    switch.leave(2, FLUSH, replace(FLUSH, source=1, status=SLVERR))
    switch.link(2).b.responses_stalled = True
    switch.leave(2, replace(FLUSH, source=2))
    switch.release(0)


@lawful
def a_chain_that_its_sender_cut_short_needs_no_flush(switch):
    open_a_chain(switch)
    switch.arrive(0, Request(Kind.FLUSH, 9 << 41))
    switch.reset(0, requests=False)


@lawful
def it_is_ready_once_the_onward_link_has_failed(switch):
    switch.link(2).b.responses_stalled = True
    switch.arrive(0, POSTED, READ)
    switch.leave(2, POSTED, READ)
    switch.reset(2, requests=False)
    switch.reset(0, requests=False)


@lawful
def bits_that_mean_nothing_are_passed_on_or_not(switch):
    narrow = replace(POSTED, size=0)
    switch.link(0).b.noisy = True
    switch.arrive(0, narrow)
    switch.leave(2, narrow)
    switch.link(2).a.noisy = True
    switch.arrive(1, narrow)
    switch.leave(2, replace(narrow, source=1))


@lawful
def requests_fail_while_the_onward_end_is_not_ready(switch):
    switch.link(2).b.memory_hung = True
    switch.arrive(0, READ)
    switch.leave(2, READ)
    switch.reset(2, requests=False)
    switch.arrive(0, READ)
    switch.leave(0, Response(0, SLVERR), Response(1, SLVERR))


@lawful
def equal_requests_leave_in_either_order(switch):
    switch.arrive(0, READ)
    switch.arrive(1, READ, POSTED)
    switch.leave(2, replace(READ, source=1), replace(POSTED, source=1))
    switch.leave(1, Response(0, OKAY, (1 << 32,)))
    switch.leave(2, READ)
    switch.leave(0, Response(0, OKAY, (0,)))


@lawful
def an_onward_reset_fails_the_first_of_two_equal_requests(switch):
    switch.arrive(0, READ)
    switch.reset(2)
    switch.arrive(0, READ)
    switch.leave(2, READ)
    switch.leave(0, Response(1, OKAY, (0,)), Response(0, SLVERR))


@lawful
def an_onward_reset_voids_the_rest_of_a_chain(switch):
    switch.arrive(0, POSTED)
    switch.leave(2, POSTED)
    switch.reset(2)
    switch.arrive(0, FLUSH)
    switch.leave(2, replace(FLUSH, status=SLVERR))
    switch.leave(0, Response(0, SLVERR))


@lawful
def requests_of_an_ended_epoch_leave_or_not(switch):
    switch.arrive(0, READ, POSTED)
    switch.reset_and_hold(0)
    switch.leave(2, READ)
    switch.release(0)


@lawful
def refusals_with_a_cause(switch):
    switch.arrive(0, replace(READ, source=128), replace(READ, address=9 << 41))
    switch.arrive(0, replace(READ, address=1 << 41))  # link 1 has never trained
    switch.leave(0, Response(0, DECERR), Response(1, DECERR), Response(2, SLVERR))


@lawful
def a_route_changes_under_a_request(switch):
    switch.arrive(0, POSTED)
    switch.monitor.reroute(0, 2, 0)
    switch.leave(0, POSTED)


@lawful
def a_route_changes_under_a_chain(switch):
    reroute_under_a_chain(switch)
    switch.leave(2, replace(FLUSH, status=DECERR))
    switch.leave(0, Response(0, DECERR))


@pytest.mark.parametrize(("case", "rule", "text"), CASES)
def test_switch_rule_fires(make_link, case, rule, text):
    case(switch := Puppet(make_link))
    (violation,) = switch.violations
    assert (violation.end, violation.rule) == ("a", rule), violation
    assert text in violation.message


@pytest.mark.parametrize("case", LAWFUL)
def test_a_lawful_switch_raises_no_alarm(make_link, case):
    case(switch := Puppet(make_link))
    switch.monitor.check_empty()
    assert not switch.violations


def test_a_switch_monitor_refuses_what_it_cannot_watch(make_link):
    link = make_link(a=Peer(), b=Peer())
    links = [TransactionMonitor(link.monitor)]
    with pytest.raises(ValueError, match="link 1, but the links are 0 to 0"):
        SwitchMonitor(links, {(0, 0): 1})
    with pytest.raises(ValueError, match="an end 'c'"):
        SwitchMonitor(links, {}, end="c")
    link.train()
    with pytest.raises(ValueError, match="before the first packet"):
        SwitchMonitor(links, {})
