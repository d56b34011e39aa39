"""The shards of the long tests, as the workflow runs them."""

from argparse import ArgumentTypeError

import pytest

from tests.support.collection import collect
from tests.support.scheduling import shard

# Benches are dealt out by design, and other tests by function.
FILES = "tests/benches/test_link.py", "tests/hdl/test_released.py"


def test_the_shards_hold_every_long_test_exactly_once(tmp_path):
    def selected(*arguments):
        cases = collect(tmp_path / "cases.json", *FILES, "-m", "long", *arguments)
        return sorted(case.id for case in cases if case.selected)

    first, second = selected("--shard=1/2"), selected("--shard=2/2")
    assert first and second and sorted(first + second) == selected()


@pytest.mark.parametrize("text", ["0/2", "3/2", "1", "1/0", "a/b", "-1/2"])
def test_a_shard_that_does_not_exist_is_refused(text):
    with pytest.raises(ArgumentTypeError, match="is not K/N"):
        shard(text)
