"""Reading and writing the user's files, so that a failure loses nothing."""

import errno
import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO

from ..errors import ToolError

CHUNK_BYTES = 1 << 20


def snapshot(source: Path, copy: Path, limit: int) -> None:
    """Copies a file or a pipe of at most `limit` bytes."""
    too_large = ToolError(f"{source} is over the limit of {limit >> 20} MiB")
    if source.stat().st_size > limit:
        raise too_large
    with source.open("rb") as reader, copy.open("wb") as writer:
        while chunk := reader.read(CHUNK_BYTES):
            writer.write(chunk)
            if writer.tell() > limit:
                raise too_large


def real_path(path: Path) -> Path:
    """With every symbolic link followed. The file need not exist."""
    try:
        path.stat()
    except OSError as error:
        if error.errno == errno.ELOOP:
            raise ToolError(f"{path} leads into a loop of symbolic links") from None
    return path.resolve()


def require_writable(target: Path) -> None:
    """Fails now, rather than after a long run."""
    if target.is_dir():
        raise ToolError(f"cannot write {target}: it is a folder")
    folder = real_path(target).parent
    if not target.exists() and not folder.is_dir():
        raise ToolError(f"cannot write {target}: its folder does not exist")
    if target.exists() and not os.access(target, os.W_OK):
        raise ToolError(f"cannot write {target}: permission denied")
    if not _is_stream(target) and not os.access(folder, os.W_OK):
        raise ToolError(f"cannot write {target}: permission denied in its folder")


def refuse_overwriting(option: str, target: Path, others: Iterable[Path]) -> None:
    if any(real_path(target) == real_path(other) for other in others):
        raise ToolError(f"{option} would overwrite {target}")


def publish(finished: Path, target: Path) -> None:
    """Gives `target` the content of `finished`, wholly or not at all."""
    with finished.open("rb") as reader:
        try:
            if _is_stream(target):
                with target.open("ab") as writer:
                    shutil.copyfileobj(reader, writer)
            else:
                _replace(real_path(target), reader)
        except BrokenPipeError:
            raise
        except OSError as error:
            raise ToolError(f"cannot write {target}: {error.strerror}") from None


@contextmanager
def draft_of(target: Path) -> Iterator[Path]:
    """A scratch file of the same name, which is published unless the block raises."""
    with TemporaryDirectory(prefix="nvbrick-") as scratch:
        yield (draft := Path(scratch, target.name))
        publish(draft, target)


def _is_stream(target: Path) -> bool:
    """A device, a pipe or a file that the shell has opened has to be written, not replaced."""
    is_descriptor = target.match("/dev/std*") or target.match("/dev/fd/*")
    return target.exists() and (is_descriptor or not target.is_file())


def _replace(target: Path, content: BinaryIO) -> None:
    partial = target.with_name(f".nvbrick-{secrets.token_hex(8)}")
    try:
        with partial.open("wb") as writer:
            shutil.copyfileobj(content, writer)
        if target.exists():
            shutil.copymode(target, partial)
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)
