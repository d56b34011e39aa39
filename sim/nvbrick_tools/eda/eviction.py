"""Keeping the cache within its limit."""

import re
import stat
import time
from contextlib import suppress
from pathlib import Path

from .entry import Entry, remove

# The first release kept a lock file beside each folder.
_OLD_LOCK = re.compile(
    r"(batch|engine|icarus-build|iverilog|mutants|nextpnr|verilator|verilator-build|yosys)"
    r"-[0-9a-f]{16}\.lock"
)
# It held no lock while it used a folder, so only the files' times show that it is done with one.
# Linux notes a read only once a day.
OLD_ENTRY_SECONDS = 2 * 24 * 3600


def evict(root: Path, limit: int) -> None:
    """Removes the least recently used entries until the rest fit, but none that is in use."""
    _remove_old_layout(root)
    found = []
    for entry in Entry.all_in(root):
        with suppress(OSError):  # another process has just evicted it
            found.append((entry.last_use(), entry.size(), entry))
    total = sum(size for _, size, _ in found)
    for _, size, entry in sorted(found, key=lambda item: item[0]):
        if total <= limit:
            break
        if entry.remove_if_unused() or not entry.folder.exists():
            total -= size


def _remove_old_layout(root: Path) -> None:
    """This version cannot use those entries, so they go even if there is room."""
    for lock in root.glob("*.lock"):
        with suppress(OSError):
            folder = lock.with_suffix("")
            if _OLD_LOCK.fullmatch(lock.name) and _is_old(lock) and _long_unused(folder):
                _remove_old_packages(root / "conda", folder / "env")
                remove(folder)
                lock.unlink()
    # The one entry that had no lock.
    with suppress(OSError):
        if _long_unused(root / "yowasp-frugal"):
            remove(root / "yowasp-frugal")


def _long_unused(folder: Path) -> bool:
    # Only plain files count, since this search itself reads the folders and the links.
    return all(_is_old(path) for path in folder.rglob("*") if stat.S_ISREG(path.lstat().st_mode))


def _is_old(file: Path) -> bool:
    times = file.lstat()
    return time.time() - max(times.st_atime, times.st_mtime) > OLD_ENTRY_SECONDS


def _remove_old_packages(packages: Path, environment: Path) -> None:
    """Only those that the environment was made from, in case the folder is someone else's too."""
    names = [record.stem for record in environment.glob("conda-meta/*.json")]
    for name in names:
        remove(packages / name)
        remove(packages / f"{name}.lock")
    if names and packages.is_dir() and all(p.name == ".cache.lock" for p in packages.iterdir()):
        remove(packages)
