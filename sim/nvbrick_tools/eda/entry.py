"""One folder of the cache, and the locks that let processes share it.

The locks are files inside the folder, so they go when it does.
"""

import fcntl
import hashlib
import os
import re
import shutil
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import IO, Self

# Every user holds a shared lock on this file, and eviction needs an exclusive one. It was last
# modified when the entry was last asked for.
_IN_USE = ".nvbrick-in-use"
_FILLING = ".nvbrick-filling"
_FINISHED = ".nvbrick-finished"
_DIGITS = 20


class Entry:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._lock: IO[bytes] | None = None

    def __del__(self) -> None:
        self.release()

    @classmethod
    def named(cls, root: Path, kind: str, inputs: Iterable[str]) -> Self:
        digest = hashlib.sha256("\0".join(inputs).encode(errors="surrogatepass")).hexdigest()
        return cls(root / f"{kind}-{digest[:_DIGITS]}")

    @classmethod
    def all_in(cls, root: Path) -> list[Self]:
        """The root may hold other people's files too."""
        return [
            cls(path)
            for path in root.iterdir()
            if re.fullmatch(rf".+-[0-9a-f]{{{_DIGITS}}}", path.name)
            and not path.is_symlink()
            and os.access(path / _IN_USE, os.W_OK)
        ]

    def hold(self) -> None:
        """Makes the folder if need be, and keeps it from eviction until `release`."""
        while True:
            self.folder.parent.mkdir(parents=True, exist_ok=True)
            with suppress(FileExistsError):
                self.folder.mkdir()
            # Until the lock is ours, another process may evict the folder. Then we start again.
            with suppress(FileNotFoundError):
                if self._take(fcntl.LOCK_SH):
                    os.utime(self.folder / _IN_USE)
                    return

    def release(self) -> None:
        if self._lock:
            self._lock.close()
            self._lock = None

    def fill_once(self, fill: Callable[[Path], None]) -> bool:
        """Whether it fell to this call. The entry must be held."""
        with (self.folder / _FILLING).open("ab") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            try:
                if (self.folder / _FINISHED).exists():
                    return False
                # Filled in place, because conda packages record their own path.
                self._clear(keep=(_IN_USE, _FILLING))
                fill(self.folder)
                (self.folder / _FINISHED).touch()
                return True
            finally:
                # Closing would not be enough if `fill`, or another thread, has forked.
                fcntl.flock(lock, fcntl.LOCK_UN)

    def last_use(self) -> int:
        return (self.folder / _IN_USE).stat().st_mtime_ns

    def size(self) -> int:
        """Bytes on disk. Files may come and go while they are counted."""
        total = 0
        for parent, _, names in os.walk(self.folder):
            for name in (os.curdir, *names):
                with suppress(OSError):
                    total += os.lstat(f"{parent}/{name}").st_blocks * 512
        return total

    def remove_if_unused(self) -> bool:
        try:
            if not self._take(fcntl.LOCK_EX | fcntl.LOCK_NB):
                return False
            # In this order, what an interrupt leaves is an unfinished entry.
            (self.folder / _FINISHED).unlink(missing_ok=True)
            self._clear(keep=(_IN_USE,))
            (self.folder / _IN_USE).unlink()
            self.folder.rmdir()
        except OSError:
            return False
        finally:
            self.release()
        return True

    def _take(self, how: int) -> bool:
        """False if the lock's file was removed while we waited for it."""
        self.release()
        self._lock = (self.folder / _IN_USE).open("a+b")
        fcntl.flock(self._lock, how)
        return os.path.samestat(os.fstat(self._lock.fileno()), (self.folder / _IN_USE).stat())

    def _clear(self, keep: tuple[str, ...]) -> None:
        for path in self.folder.iterdir():
            if path.name not in keep:
                remove(path)


def remove(path: Path) -> None:
    """A file or a tree, if it is there. Symbolic links are not followed."""
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
