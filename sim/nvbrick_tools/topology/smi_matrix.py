"""Finds the matrix in pasted `nvidia-smi topo -m` output, and checks it."""

import re
from dataclasses import dataclass
from itertools import combinations, takewhile

from ..errors import ToolError
from .machine import check_size

PCIE_LABELS = ("PIX", "PXB", "PHB", "NODE", "SYS")
"""From the nearest to the farthest."""

# Web pages and pagers drop the escape character, or spell it out.
_ESCAPE = re.compile(r"(?:\x1b|\^\[|\\e|\\033|\\x1b|\\u001b|ESC|[\ufffd\u241b])?\[[0-9;]{0,20}[mK]")
# What quoting, a comment, a Markdown table or a spreadsheet puts around the cells.
_DECORATION = re.compile(r"[>|`*#\"'\u2018\u2019\u201c\u201d\u200b\ufeff;]|,(?![0-9])|(?<![0-9]),")
_GPU = re.compile(r"GPU([0-9]{1,6})")
_NVLINK = re.compile(r"NV([1-9][0-9]{0,3})")


@dataclass(frozen=True)
class Row:
    line: int
    gpus: tuple[str, ...]
    others: tuple[str, ...]
    """The cells under network cards and drives."""
    affinity: str | None
    """The CPU cores that are nearest."""

    @property
    def nvlinks(self) -> list[int]:
        return [int(cell[2:]) if cell.startswith("NV") else 0 for cell in self.gpus]


def read_matrix(text: str) -> list[Row]:
    """One row for each GPU."""
    lines = [_words(line) for line in text.splitlines()]
    header, gpus = _find_header(lines)
    rows: dict[int, Row] = {}
    for line, words in enumerate(lines[header + 1 :], header + 2):
        if not words or not (found := _GPU.fullmatch(words[0])):
            continue
        gpu = int(found[1])
        if gpu < gpus and gpu not in rows:
            rows[gpu] = _row(line, gpu, words[1:], gpus)
        elif _is_row(words) and gpu in rows:
            raise ToolError(f"line {line}: a second row for GPU{gpu}; give one matrix at a time")
        elif _is_row(words):
            raise ToolError(f"line {line}: row GPU{gpu} has no column in the header")
    for gpu in range(gpus):
        if gpu not in rows:
            raise ToolError(f"the matrix is cut short: it has a column GPU{gpu}, but no such row")
    widest = max(len(row.others) for row in rows.values())
    for gpu, row in rows.items():
        if len(row.others) < widest:
            raise ToolError(
                f"line {row.line}: row GPU{gpu} has {gpus + len(row.others)} readable cells, "
                f"where another has {gpus + widest}"
            )
    for a, b in combinations(range(gpus), 2):
        if rows[a].gpus[b] != rows[b].gpus[a]:
            raise ToolError(
                f"the matrix is not symmetric: row GPU{a}, column GPU{b} (line {rows[a].line}) is "
                f"{rows[a].gpus[b]}, but row GPU{b}, column GPU{a} (line {rows[b].line}) is "
                f"{rows[b].gpus[a]}"
            )
    return [rows[gpu] for gpu in range(gpus)]


def _words(line: str) -> list[str]:
    words = _DECORATION.sub(" ", _ESCAPE.sub("", line)).upper().split()
    words = ["SYS" if word == "SOC" else word for word in words]  # its name in old drivers
    # A log puts a time or a host before each row.
    start = next((i for i in range(min(len(words), 10)) if _is_row(words[i : i + 2])), 0)
    return words[start:]


def _is_cell(word: str) -> bool:
    return word == "X" or word in PCIE_LABELS or bool(_NVLINK.fullmatch(word))


def _is_row(words: list[str]) -> bool:
    return len(words) > 1 and bool(_GPU.fullmatch(words[0])) and _is_cell(words[1])


def _find_header(lines: list[list[str]]) -> tuple[int, int]:
    """Its index and its GPUs. It is the last before the rows, since a title may name GPUs too."""
    first_row = next((index for index, words in enumerate(lines) if _is_row(words)), None)
    for index in reversed(range(len(lines) if first_row is None else first_row)):
        # Without spaces, because some terminals run the names together.
        if names := re.findall(r"(?:GPU[0-9]{1,6})+", "".join(lines[index])):
            columns = [int(number) for number in _GPU.findall(max(names, key=len))]
            check_size(len(columns))
            for due, column in enumerate(columns):
                if column != due:
                    raise ToolError(
                        f"line {index + 1}: the header has GPU{column} where GPU{due} should be"
                    )
            return index, len(columns)
    if first_row is not None:
        raise ToolError(f"line {first_row + 1}: the header (GPU0 GPU1 ...) is missing above it")
    raise ToolError(
        "found neither the matrix of nvidia-smi topo -m, nor a TOML machine's format = 1"
    )


def _row(line: int, gpu: int, words: list[str], gpus: int) -> Row:
    place = f"line {line}: row GPU{gpu}"
    cells = list(takewhile(_is_cell, words))
    after = words[len(cells)] if len(cells) < len(words) else ""
    affinity = after if re.fullmatch(r"[0-9][0-9,-]*", after) else None
    if len(cells) < gpus:
        if affinity or after in ("", "N/A"):
            raise ToolError(f"{place} is cut short: it has nothing in column GPU{len(cells)}")
        raise ToolError(
            f"{place}, column GPU{len(cells)}: {after[:20]!r} is not X, NV and a count, or one of "
            f"{', '.join(PCIE_LABELS)}"
        )
    for column, cell in enumerate(cells[:gpus]):
        if (cell == "X") != (column == gpu):
            raise ToolError(f"{place}, column GPU{column} is {cell}, but X marks the diagonal")
    if any(cell not in PCIE_LABELS for cell in cells[gpus:]):
        raise ToolError(f"{place} has more GPU cells than the header's {gpus}")
    return Row(line, tuple(cells[:gpus]), tuple(cells[gpus:]), affinity)
