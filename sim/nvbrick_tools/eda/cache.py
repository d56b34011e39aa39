"""Tools and builds that are kept between runs."""

import os
import re
import stat
import sys
import weakref
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path
from tempfile import gettempdir

from platformdirs import user_cache_path

from ..errors import ToolError
from ..userio.sizes import parse_size
from .entry import Entry
from .eviction import evict

DEFAULT_LIMIT = "4GiB"

# Both simulators hand paths to a shell without quotes, and Verilator garbles what is not ASCII.
_AWKWARD = re.compile(r"[^A-Za-z0-9_/.+@~-]")

_held_until_exit: dict[Path, Entry] = {}


def is_plain(path: str) -> bool:
    return not _AWKWARD.search(path)


def cache_root() -> Path:
    root = Path(os.environ.get("NVBRICK_CACHE") or user_cache_path("nvbrick"))
    # The tools see through symbolic links, so only the real path counts.
    root = Path(os.path.realpath(root))
    if awkward := _AWKWARD.search(str(root)):
        return _substitute(f"the simulators cannot work in {root}, which has {awkward[0]!r} in it")
    return root


@cache
def _substitute(reason: str) -> Path:
    temporary = os.path.realpath(gettempdir())
    root = Path(temporary if is_plain(temporary) else "/tmp", f"nvbrick-cache-{os.getuid()}")
    root.mkdir(mode=0o700, exist_ok=True)
    # Programs are run from it, and anyone could have made it first.
    found = root.lstat()
    if found.st_uid != os.getuid() or found.st_mode & (stat.S_IWGRP | stat.S_IWOTH):
        raise ToolError(
            f"{reason}, and others can write to {root};"
            " set NVBRICK_CACHE to a folder with a plain path"
        )
    print(f"Caching in {root}: {reason}", file=sys.stderr)
    return root


def cache_limit() -> int:
    try:
        return parse_size(os.environ.get("NVBRICK_CACHE_LIMIT") or DEFAULT_LIMIT)
    except ValueError as error:
        raise ToolError(f"NVBRICK_CACHE_LIMIT: {error}") from None


def cached_folder(
    kind: str, inputs: Iterable[str], fill: Callable[[Path], None], user: object = None
) -> Path:
    """A folder that `fill` has filled, once for these `inputs`, however many processes ask.

    It is safe from eviction while the object `user` lives, or else until this process ends.
    """
    root, limit = cache_root(), cache_limit()
    entry = Entry.named(root, kind, inputs)
    try:
        entry.hold()
    except OSError as error:
        raise ToolError(
            f"cannot make the cache {root}: {error.strerror}; set NVBRICK_CACHE to another folder"
        ) from None
    if user is None:
        _held_until_exit[entry.folder] = entry
    else:
        weakref.finalize(user, entry.release)
    if entry.fill_once(fill):
        evict(root, limit)
    return entry.folder
