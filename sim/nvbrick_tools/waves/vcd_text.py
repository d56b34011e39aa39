"""What the reader misses in a VCD: its kind of line end, and a cut in its last line."""

import re
from pathlib import Path

_CHUNK = 1 << 20


def has_bare_returns(path: Path) -> bool:
    """Whether it begins like a VCD whose lines end in CR alone."""
    with path.open("rb") as file:
        head = file.read(_CHUNK)
    return head.lstrip().startswith(b"$") and b"\r" in head and b"\n" not in head.rstrip()


def copy_with_newlines(path: Path, copy: Path) -> Path:
    with path.open("rb") as source, copy.open("wb") as target:
        while chunk := source.read(_CHUNK):
            target.write(chunk.replace(b"\r", b"\n"))
    return copy


def is_cut_short(path: Path) -> bool:
    """A VCD has no end marker and needs no final newline, so its last line is all the evidence."""
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - _CHUNK))
        tail = file.read()
    if tail.rstrip(b" \t").endswith((b"\r", b"\n")):
        return False
    *earlier, last = tail.split()
    if earlier and re.fullmatch(rb"[bBrRsS]\S+", earlier[-1]) and last in _codes(path):
        return False
    if last.startswith(b"#"):  # a time that lost digits is nearly always before the one above
        times = re.findall(rb"^#(\d+)\s", tail.rstrip(), flags=re.MULTILINE)
        return not last[1:].isdigit() or (bool(times) and int(last[1:]) < int(times[-1]))
    return last != b"$end" and not (last[:1] in b"01xXzZ" and last[1:] in _codes(path))


def _codes(path: Path) -> set[bytes]:
    """The identifier codes that the header declares."""
    header = bytearray()
    with path.open("rb") as file:
        for line in file:
            header += line
            if b"$enddefinitions" in line:
                break
    return set(re.findall(rb"\$var\s+\S+\s+\d+\s+(\S+)", bytes(header)))
