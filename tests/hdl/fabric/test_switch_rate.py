"""The switch under uniform random traffic."""

from tests.support.designs import ENDPOINT, SWITCH

from nvbrick_tools.batch.rates import Star, any_port, share_through_switch

LOAD = 128 << 10


def test_senders_that_block_each_other_keep_about_three_fifths_of_a_link(library, seed):
    star = Star(library(SWITCH), library(ENDPOINT), 4, seed)
    # Queues at four inputs allow 65.5% of the flits, and 16 flits in 17 are data.
    assert 0.54 < share_through_switch(star, any_port(4, seed), 256, LOAD) < 0.66
    # One sender alone is fast, so the loss above comes from contention.
    assert share_through_switch(star, any_port(4, seed), 256, LOAD, senders=1) > 0.85
