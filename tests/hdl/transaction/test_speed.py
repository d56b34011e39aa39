from dataclasses import replace

import pytest
from tests.support.designs import ENDPOINT, GANG

from nvbrick_tools.batch import Pair
from nvbrick_tools.batch.rates import read_latency, share_of_raw_rate

# For 512 KiB on each port, from the first request to the last response.
ONE_LINK = {
    ("write", False): 0.9367,
    ("write", True): 0.9333,
    ("read", False): 0.9364,
    ("read", True): 0.8852,
}
FLOORS = {
    ("write", False): 0.93,
    ("write", True): 0.93,
    ("read", False): 0.93,
    ("read", True): 0.88,
}


@pytest.mark.parametrize(("kind", "both_ways"), ONE_LINK)
def test_one_link_is_near_the_wires_limit(pair, kind, both_ways):
    share = share_of_raw_rate(pair, kind, both_ways=both_ways)
    assert round(share, 4) == ONE_LINK[kind, both_ways] >= FLOORS[kind, both_ways]


@pytest.mark.parametrize(("kind", "both_ways"), ONE_LINK)
@pytest.mark.parametrize(
    "config",
    [
        GANG,
        *(pytest.param(replace(ENDPOINT, links=n), marks=pytest.mark.long) for n in (2, 4, 18)),
    ],
)
def test_a_gang_is_as_fast_as_its_links(rig, config, kind, both_ways):
    gang = rig(config)
    gang.train()
    share = share_of_raw_rate(gang, kind, both_ways=both_ways)
    assert share >= 0.999 * config.links * ONE_LINK[kind, both_ways]


def test_what_a_read_adds_to_its_two_crossings(rig, library):
    link, crossings = Pair(library(), 1), 0
    link.train()
    for flits in (1, 2):
        link.run(100)
        link.a.offer([flits], packets=1)
        link.run(100)
        crossings += link.b.latency
    pair = rig(delay=0)
    pair.train()
    assert read_latency(pair) - crossings - pair.b.targets[0].latency == 23
