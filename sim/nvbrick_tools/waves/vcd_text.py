"""What pywellen gets wrong in a VCD: times with fractions, odd layout, and a cut last line."""

import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from decimal import Decimal
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

_CHUNK = 1 << 20
# Times must fit 64 bits, and digits beyond these are the noise of the writer's floating point.
_MOST_DIGITS = 15
_HEADER_END = re.compile(r"\$enddefinitions\s+\$end")
_TIME = re.compile(r"\n#([0-9]{1,20})(?:\.([0-9]*))?(?!\S)")
_FRACTIONAL_TIME = re.compile(r"\n#([0-9]{1,20})\.([0-9]*)")


class Survey(NamedTuple):
    needs_rewriting: bool
    decimals: int
    """The places after the point that its times need."""


def is_vcd(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(_CHUNK).removeprefix(BOM_UTF8).lstrip().startswith(b"$")


def survey(path: Path) -> Survey:
    whole = decimals = 0
    for lines in _lines(path):
        for before, after in _FRACTIONAL_TIME.findall(lines):
            whole, decimals = max(whole, len(before)), max(decimals, len(after.rstrip("0")))
    with path.open("rb") as file:
        has_mark = file.read(len(BOM_UTF8)) == BOM_UTF8
    needs_rewriting = decimals > 0 or has_mark or _body_begins_on_last_header_line(path)
    return Survey(needs_rewriting, max(0, min(decimals, _MOST_DIGITS - whole)))


def rewrite(path: Path, copy: Path, decimals: int) -> None:
    """With LF for line ends, one after the header, and times in units of 10 ** -`decimals`."""

    def scale(time: re.Match[str]) -> str:
        return f"\n#{time[1]}{(time[2] or '').ljust(decimals, '0')[:decimals]}"

    with copy.open("w", encoding="utf-8") as target:
        for lines in _lines(path):
            target.write(_TIME.sub(scale, lines)[1:])


def _lines(path: Path) -> Iterator[str]:
    """Chunks of whole lines. Each starts with an added LF, so patterns match its first line too."""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        while text := file.read(_CHUNK) + file.readline():
            yield "\n" + _HEADER_END.sub("$enddefinitions $end\n", text)


def _body_begins_on_last_header_line(path: Path) -> bool:
    """pywellen would lose it, since it skips to the next LF: to the end, if lines end in CR."""
    with path.open(encoding="latin-1", newline="\n") as file:
        while text := file.readline(_CHUNK):
            if "$enddefinitions" in text:
                rest = text.partition("$enddefinitions")[2] + file.read(_CHUNK)
                return bool(re.match(r"\s+\$end[^\S\n]*\S", rest))
    return False


def is_cut_short(path: Path) -> bool:
    """A VCD has no end marker and needs no final newline, so its last line is all the evidence."""
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - _CHUNK))
        tail = file.read().decode(errors="replace").rstrip(" \t")
    if not tail.strip() or tail.endswith(("\r", "\n")):
        return False
    *earlier, last = tail.split()
    # A code may look like a vector's value. In a row of such words, values and codes alternate.
    alike = takewhile(re.compile(r"[bBrRsS]\S+").fullmatch, reversed(earlier))
    if len(list(alike)) % 2 and last in _codes(path):
        return False
    if last.startswith("#"):  # a time that lost digits is nearly always before the one above
        number = r"#([0-9]+(?:\.[0-9]+)?)"
        time, times = re.fullmatch(number, last), re.findall(rf"[\r\n]{number}(?=\s)", tail)
        return not time or (bool(times) and Decimal(time[1]) < Decimal(times[-1]))
    return last != "$end" and not (last[0].lower() in "01xzuwlh-" and last[1:] in _codes(path))


def _codes(path: Path) -> set[str]:
    """The identifier codes that the header declares."""
    header = []
    for lines in _lines(path):
        header.append(lines)
        if "$enddefinitions" in lines:
            break
    return set(re.findall(r"\$var\s+\S+\s+\d+\s+(\S+)", "".join(header)))
