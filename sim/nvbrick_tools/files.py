"""Reading and writing the user's files, so that a failure loses nothing."""

import os
import secrets
import shutil
from collections.abc import Iterable
from pathlib import Path

from .errors import ToolError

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


def require_writable(target: Path) -> None:
    """Fails now, rather than after a long run."""
    if target.is_dir():
        raise ToolError(f"cannot write {target}: it is a folder")
    folder = target.resolve().parent
    if not target.exists() and not folder.is_dir():
        raise ToolError(f"cannot write {target}: its folder does not exist")
    if not os.access(target if target.exists() else folder, os.W_OK):
        raise ToolError(f"cannot write {target}: permission denied")


def refuse_overwriting(option: str, target: Path, others: Iterable[Path]) -> None:
    if any(target.resolve() == other.resolve() for other in others):
        raise ToolError(f"{option} would overwrite {target}")


def publish(finished: Path, target: Path) -> None:
    """Gives `target` the content of `finished`, wholly or not at all."""
    if target.exists() and not target.is_file():
        # A device or a pipe has to be written, not replaced.
        with finished.open("rb") as reader, target.open("wb") as writer:
            shutil.copyfileobj(reader, writer)
        return
    target = target.resolve()
    partial = target.with_name(f".nvbrick-{secrets.token_hex(8)}")
    try:
        shutil.copyfile(finished, partial)
        if target.exists():
            shutil.copymode(target, partial)
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)
