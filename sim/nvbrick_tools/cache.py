"""Tools and builds that are kept between runs."""

import hashlib
import os
import shutil
from collections.abc import Callable, Iterable
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path


def cache_root() -> Path:
    return Path(os.environ.get("NVBRICK_CACHE") or user_cache_path("nvbrick")).absolute()


def cached_folder(kind: str, inputs: Iterable[str], fill: Callable[[Path], None]) -> Path:
    """A folder that `fill` has filled, once for these `inputs`, however many processes ask."""
    digest = hashlib.sha256("\0".join(inputs).encode()).hexdigest()[:16]
    folder = cache_root() / f"{kind}-{digest}"
    folder.parent.mkdir(parents=True, exist_ok=True)
    finished = folder / ".finished"
    with FileLock(f"{folder}.lock"):
        if not finished.exists():
            # Filled in place, because conda packages and makefiles record their own path.
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            fill(folder)
            finished.touch()
    return folder
