"""Flits, as the hardware takes several in a clock."""

from itertools import islice


def words_of(flits, pace):
    flits = iter(flits)
    while row := list(islice(flits, pace)):
        yield sum(flit << 128 * slot for slot, flit in enumerate(row))
