"""Which tests run together: on one xdist worker, and in one shard.

A worker that needs a build in progress can only wait for it, so tests that share builds form a
group. The slowest groups start first, and the short files that are left then even out the workers.
"""

from argparse import ArgumentTypeError

from .benches import bench_of
from .designs import label

# By the beginnings of test ids, in the order in which they start.
GROUPS = {
    "machines": ("tests/hdl/transaction/", "tests/hdl/fabric/", "tests/tools/system/"),
    "links": ("tests/hdl/link/", "tests/grading/", "tests/tools/test_batch.py"),
    "check": ("tests/tools/checking/",),
}
LAST = "tests/model/"


def group_of(item):
    if bench := bench_of(item):
        return label(bench.build.config)
    file = item.nodeid.partition("::")[0]
    if item.get_closest_marker("long"):
        # Most long tests have builds of their own, which only their cases share.
        return f"{file}-{item.originalname}"
    return next((name for name, paths in GROUPS.items() if file.startswith(paths)), file)


def place_of(item):
    """A key to sort by."""
    if group_of(item) in GROUPS:
        return list(GROUPS).index(group_of(item))
    if bench_of(item):
        return len(GROUPS)
    return len(GROUPS) + 1 + item.nodeid.startswith(LAST)


def shard(text):
    """From "2/4" to (2, 4)."""
    number, _, count = text.partition("/")
    if not (number.isdecimal() and count.isdecimal() and 1 <= int(number) <= int(count)):
        raise ArgumentTypeError(f"{text!r} is not K/N with K from 1 to N, such as 2/4")
    return int(number), int(count)


def in_shard(items, number, count):
    """The groups are dealt out to the shards in turn."""
    dealt = list(dict.fromkeys(map(group_of, items)))[number - 1 :: count]
    return [item for item in items if group_of(item) in dealt]
