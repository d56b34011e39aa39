"""Which tests run together: on one xdist worker, and in one shard.

A worker that needs a build in progress can only wait for it, and each worker exports its own
Verilog. So tests that share builds form a group. The long groups go first, and the short tests that
are left then even out the workers.
"""

from argparse import ArgumentTypeError

from .benches import bench_of
from .designs import label

# By the beginnings of test ids, in the order in which they start.
GROUPS = {
    "machines": ("tests/hdl/transaction/", "tests/hdl/fabric/", "tests/tools/system/"),
    "links": ("tests/hdl/link/", "tests/grading/", "tests/tools/test_batch.py"),
    "check": ("tests/tools/checking/",),
    "plan": ("tests/test_plan.py",),
}
LAST = "tests/model/"


def group_of(item):
    """None for a test that may run anywhere."""
    if bench := bench_of(item):
        return label(bench.build.config)
    if item.get_closest_marker("long"):
        # Most have a build of their own.
        return None
    return next((name for name, ids in GROUPS.items() if item.nodeid.startswith(ids)), None)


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
    """Deals out the groups, and the tests in none, in turn."""
    keys = [group_of(item) or item.nodeid for item in items]
    dealt = set(list(dict.fromkeys(keys))[number - 1 :: count])
    return [item for item, key in zip(items, keys, strict=True) if key in dealt]
