"""Tools and builds that are kept between runs."""

import hashlib
import os
import re
import shutil
import stat
import sys
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path
from tempfile import gettempdir

from filelock import FileLock
from platformdirs import user_cache_path

from ..errors import ToolError

# Both simulators hand paths to a shell without quotes, and Verilator garbles what is not ASCII.
_AWKWARD = re.compile(r"[^A-Za-z0-9_/.+@~-]")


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


def cached_folder(kind: str, inputs: Iterable[str], fill: Callable[[Path], None]) -> Path:
    """A folder that `fill` has filled, once for these `inputs`, however many processes ask."""
    digest = hashlib.sha256("\0".join(inputs).encode()).hexdigest()[:16]
    folder = cache_root() / f"{kind}-{digest}"
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise ToolError(
            f"cannot make the cache {folder.parent}: {error.strerror};"
            " set NVBRICK_CACHE to another folder"
        ) from None
    finished = folder / ".finished"
    with FileLock(f"{folder}.lock"):
        if not finished.exists():
            # Filled in place, because conda packages and makefiles record their own path.
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            fill(folder)
            finished.touch()
    return folder
