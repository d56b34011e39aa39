"""The words of pasted nvidia-smi output, without what a terminal, a log or a web page added."""

import re
from collections.abc import Iterable
from itertools import dropwhile

from ..errors import ToolError

PCIE_LABELS = ("PIX", "PXB", "PHB", "NODE", "SYS")
"""From the nearest to the farthest."""
GPU = re.compile(r"GPU([0-9]{1,6})")
CORES = re.compile(r"[0-9][0-9,-]*")
AVOID_WRAPPING = "save it with nvidia-smi topo -m > FILE"

# Web pages and pagers drop the escape character, or spell it out.
_ESCAPE = re.compile(r"(?:\x1b|\^\[|\\e|\\033|\\x1b|\\u001b|ESC|[\ufffd\u241b])?\[[0-9;]{0,20}[mK]")
# What quoting, a comment, a Markdown table or a spreadsheet puts around the cells.
_DECORATION = re.compile(r"[>|`*#\"'\u2018\u2019\u201c\u201d\u200b\ufeff;]|,(?![0-9])|(?<![0-9]),")
_NVLINK = re.compile(r"NV([1-9][0-9]{0,3})")
# What follows a row's cells: lists of cores and of NUMA nodes, or N/A, whole or in pieces.
_TRAILER = re.compile(r"[0-9,-]+|[N/A]+")


def split_words(line: str) -> list[str]:
    words = _DECORATION.sub(" ", _ESCAPE.sub("", line)).upper().split()
    words = [_modern(word) for word in words]
    # A log puts a time or a host before each row.
    start = next((i for i in range(min(len(words), 10)) if is_row(words[i : i + 2])), 0)
    return words[start:]


def _modern(word: str) -> str:
    """Old drivers say SOC."""
    return "SYS" if word == "SOC" else word


def is_cell(word: str) -> bool:
    return word == "X" or word in PCIE_LABELS or bool(_NVLINK.fullmatch(word))


def is_row(words: list[str]) -> bool:
    return len(words) > 1 and bool(GPU.fullmatch(words[0])) and is_cell(words[1])


def unwrap(row: list[str], following: Iterable[list[str]]) -> list[str]:
    """A row as far as its CPU affinity, with what was wrapped onto the `following` lines."""
    for more in filter(None, following):
        after_cells = list(dropwhile(is_cell, row[1:]))
        # The first and the last word of a line may be parts of cells.
        if len(after_cells) > 1 or not all(map(_continues, more[1:-1])):
            break
        if is_cell(mended := _modern(row[-1] + more[0])):
            row = [*row[:-1], mended, *more[1:]]
        elif after_cells and CORES.fullmatch(row[-1]) and CORES.fullmatch(row[-1] + more[0]):
            raise ToolError(f"{row[0]} is wrapped in or just after its affinity; {AVOID_WRAPPING}")
        elif not after_cells and _continues(more[0]):
            row = [*row, *more]
        else:
            break
    return row


def _continues(word: str) -> bool:
    return is_cell(word) or bool(_TRAILER.fullmatch(word))
