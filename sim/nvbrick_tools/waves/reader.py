"""pywellen, in a process of its own: a damaged file can make it panic, abort or loop for ever."""

import marshal
import re
import subprocess
import sys
from collections.abc import Generator
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any, cast

# The processor time that it may spend without finding anything.
PATIENCE_SECONDS = 5.0
PATIENCE_SECONDS_A_BYTE = 1e-6

_PROGRAM = Path(__file__).with_name("reader_process.py")


class Unreadable(Exception):
    """With the cause, if the reader gave one that a user can act on."""


class UnknownFormat(Unreadable):
    pass


class TimeGoesBackwards(Unreadable):
    pass


def read(path: Path, names: list[str] | None = None) -> Generator[Any, None, None]:
    """Lists of the (time, net, value) changes of `names`, or without them the header alone."""
    patience = PATIENCE_SECONDS + PATIENCE_SECONDS_A_BYTE * path.stat().st_size
    with TemporaryFile() as request, TemporaryFile() as log:
        with path.open("rb") as file:
            # pywellen takes only names that are valid UTF-8.
            name = str(path) if str(path).isprintable() else f"/dev/fd/{file.fileno()}"
            marshal.dump((name, names, patience), request)
            request.seek(0)
            process = subprocess.Popen(
                [sys.executable, "-P", _PROGRAM],
                stdin=request,
                stdout=subprocess.PIPE,
                stderr=log,
                pass_fds=[file.fileno()],
            )
        with process:
            try:
                yield from _answers(cast(IO[bytes], process.stdout))
            except BaseException:
                process.kill()
                raise
        if process.returncode:
            raise Unreadable
        log.seek(0)
        if any(b"time decreased" in line for line in log):
            raise TimeGoesBackwards("its time goes backwards")


def _answers(pipe: IO[bytes]) -> Generator[Any, None, None]:
    while True:
        try:
            # Each message is marshalled twice, because `load` would read a list from the pipe one
            # item at a time, and reads bytes at once.
            kind, content = marshal.loads(marshal.load(pipe))
        except EOFError:
            return
        if kind != "error":
            yield content
        elif "unknown file format" in content:
            raise UnknownFormat
        else:
            cause = re.sub(r"failed to load \w+: |\[vcd\] ", "", " ".join(content.split()))
            raise Unreadable(cause[:200].replace("I/O operation failed", "it ends too soon"))
