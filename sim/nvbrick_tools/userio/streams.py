"""The standard streams, which may be closed, full, or set to a narrow encoding."""

import io
import os
import sys
from contextlib import suppress

from ..errors import ToolError


def prepare_streams() -> None:
    # Otherwise the next file to be opened would take the number of a closed stream.
    while (descriptor := os.open(os.devnull, os.O_RDWR)) <= 2:
        os.set_inheritable(descriptor, True)
    os.close(descriptor)
    # With no standard error, `print` would send progress to standard output.
    sys.stderr = sys.stderr or io.StringIO()
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Names may be in any script, and TOML is UTF-8 by definition.
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")


def print_output(text: str) -> None:
    """Raises `BrokenPipeError` if the reader has left, and `ToolError` for any other loss."""
    if sys.stdout is None:
        if text:
            raise ToolError("cannot write to standard output: it is closed")
        return
    try:
        print(text, end="", flush=True)
    except OSError as error:
        # Python would try the rest again on exit, and complain.
        sys.stdout = None
        if isinstance(error, BrokenPipeError):
            raise
        raise ToolError(f"cannot write to standard output: {error.strerror}") from None


def print_error(cause: str) -> None:
    with suppress(OSError):
        print(f"nvbrick: error: {cause}", file=sys.stderr)


def one_line(text: str) -> str:
    """A file's name or content may have put anything into a message."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)
