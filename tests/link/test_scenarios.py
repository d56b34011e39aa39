"""The scenarios by which coverage and mutants are graded, with their exact figures pinned."""

import zlib

import pytest

from nvbrick_tools.batch import Pair
from nvbrick_tools.grading.scenarios import SCENARIOS, play

# Checksums of each scenario's cycles up, beats, packets and counters. A change to the link's timing
# changes them: if it was meant, and the other tests pass, take the new values from the failure.
PINNED = {
    "pauses_and_stalls": "9dcba62e",
    "wirings": "36c8dcf0",
    "bit_errors": "258cf017",
    "epochs": "3ff3a279",
    "outages": "683bbbd3",
    "other_kinds_of_end": "2343d9e3",
    "flawed_frames": "fa34edfe",
    "near_marks": "8f84e470",
    "forged_tags": "",
    "loopback_plugs": "",
    "long_waits": "12182c06",
    "many_resets": "4baef578",
    "hopeless_errors": "c029c211",
}


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_the_figures_are_unchanged(library, scenario):
    figures = play(scenario, lambda wiring: Pair(library(), 1, wiring))
    assert f"{zlib.crc32(repr(figures).encode()):08x}" == PINNED[scenario.__name__]
