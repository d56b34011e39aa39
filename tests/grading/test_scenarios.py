"""The scenarios by which coverage and mutants are graded, with their exact figures pinned."""

import zlib

import pytest

from nvbrick_tools.batch import Pair
from tests.grading.scenarios import SCENARIOS, play

# Checksums of each scenario's cycles up, beats, packets and counters. A change to the link's timing
# changes them: if it was meant, and the other tests pass, take the new values from the failure.
PINNED = {
    "pauses_and_stalls": "50631f91",
    "wirings": "21dd241b",
    "bit_errors": "96289a9c",
    "epochs": "4ac7edb3",
    "outages": "37b97831",
    "other_kinds_of_end": "d084d2bc",
    "flawed_frames": "a0b17775",
    "near_marks": "f5a6394e",
    "forged_tags": "cf712f2d",
    "loopback_plugs": "78409d2c",
    "drawn_tags": "f5569964",
    "long_waits": "12182c06",
    "many_resets": "2b7417a6",
    "hopeless_errors": "9aab7907",
}


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_the_figures_are_unchanged(library, scenario):
    figures = play(scenario, lambda wiring: Pair(library(), 1, wiring))
    assert f"{zlib.crc32(repr(figures).encode()):08x}" == PINNED[scenario.__name__]
