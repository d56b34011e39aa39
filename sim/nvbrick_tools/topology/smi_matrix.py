"""Finds the matrix in pasted `nvidia-smi topo -m` output, and checks it."""

import re
from dataclasses import dataclass
from itertools import takewhile

from ..errors import ToolError
from .machine import check_size
from .smi_words import AVOID_WRAPPING, CORES, GPU, PCIE_LABELS, is_cell, is_row, split_words, unwrap

ASK_FOR_MATRIX = "give the output of nvidia-smi topo -m"
# The cells of nvidia-smi topo -p2p.
_P2P_CELLS = {"X", "OK", "CNS", "GNS", "TNS", "NS", "DR", "U"}
# A row of the largest machine takes fewer lines than this, on the narrowest terminal.
_MOST_LINES_A_ROW = 100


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
    lines = _without_p2p([split_words(line) for line in text.splitlines()])
    header, gpus, cards = _find_header(lines)
    rows: dict[int, Row] = {}
    for line, words in enumerate(lines[header + 1 :], header + 2):
        if not words or not (found := GPU.fullmatch(words[0])):
            continue
        gpu = int(found[1])
        if gpu < gpus and gpu not in rows and (rows or is_row(words)):
            try:
                words = unwrap(words, lines[line : line + _MOST_LINES_A_ROW])
            except ToolError as error:
                raise ToolError(f"line {line}: row {error}") from None
            rows[gpu] = _row(line, gpu, words[1:], gpus)
        elif not is_row(words) or (gpu in rows and "X" not in words):
            continue  # prose, or a table with no GPU columns, such as that of topo -nvme
        elif gpu in rows:
            raise ToolError(f"line {line}: a second row for GPU{gpu}; give one matrix at a time")
        else:
            raise ToolError(f"line {line}: row GPU{gpu} has no column in the header")
    for gpu in range(gpus):
        if gpu not in rows:
            raise ToolError(f"the matrix is cut short: it has a column GPU{gpu}, but no such row")
    _check_widths(rows, cards)
    return [rows[gpu] for gpu in range(gpus)]


def _without_p2p(lines: list[list[str]]) -> list[list[str]]:
    """Blanks the rows of topo -p2p, unless there are no others."""
    kept = [[] if is_row([*w[:1], "X"]) and _is_p2p(w[1:]) else w for w in lines]
    return kept if any(map(is_row, kept)) else lines


def _is_p2p(cells: list[str]) -> bool:
    return "X" in cells and _P2P_CELLS.issuperset(cells)


def _check_widths(rows: dict[int, Row], cards: int) -> None:
    widest = max(len(row.others) for row in rows.values())
    for gpu, row in rows.items():
        found = f"line {row.line}: row GPU{gpu} has {len(rows) + len(row.others)} readable cells"
        if len(row.others) < widest:
            raise ToolError(f"{found}, where another has {len(rows) + widest}")
        if widest < cards:
            raise ToolError(
                f"{found} of {len(rows) + cards}, so it is cut short or wrapped; {AVOID_WRAPPING}"
            )


def _find_header(lines: list[list[str]]) -> tuple[int, int, int]:
    """Its index, GPUs and network cards. It is the last above the rows: a title may name GPUs."""
    rows = [index for index, words in enumerate(lines) if is_row(words)]
    if not rows:
        raise ToolError(_why_no_matrix(lines))
    first_row = next((index for index in rows if "X" in lines[index]), rows[0])
    # Without spaces, because some terminals run the names together, and others wrap inside one.
    texts = ["".join(words) for words in lines[:first_row]]
    naming = [index for index, text in enumerate(texts) if GPU.search(text)]
    if not naming:
        raise ToolError(f"line {first_row + 1}: the header (GPU0 GPU1 ...) is missing above it")
    index = next((i for i in reversed(naming) if re.search("GPU0(?![0-9])", texts[i])), naming[-1])
    header = "".join(texts[index:])
    names = max(re.findall(r"(?:GPU[0-9]{1,6})+", header), key=len)
    columns = [int(number) for number in GPU.findall(names)]
    check_size(len(columns))
    for due, column in enumerate(columns):
        if column != due:
            raise ToolError(
                f"line {index + 1}: the header has GPU{column} where GPU{due} should be"
            )
    return index, len(columns), len(set(re.findall(r"NIC[0-9]+|MLX[0-9]_[0-9]+", header)))


def _why_no_matrix(lines: list[list[str]]) -> str:
    text = "\n".join("".join(words) for words in lines)
    if "GPU0GPU1" in text or "CPUAFFINITY" in text:
        return "the matrix is cut short: it has a header, but no rows"
    if re.search(r"GPU[0-9]|LINK[0-9]|DRIVERVERSION", text):
        return f"this does not show how the GPUs are wired; {ASK_FOR_MATRIX}"
    return "found neither the matrix of nvidia-smi topo -m, nor a TOML machine's format = 1"


def _row(line: int, gpu: int, words: list[str], gpus: int) -> Row:
    place = f"line {line}: row GPU{gpu}"
    cells = list(takewhile(is_cell, words))
    after = words[len(cells)] if len(cells) < len(words) else ""
    affinity = after if CORES.fullmatch(after) else None
    if len(cells) < gpus:
        if affinity or after in ("", "N/A"):
            raise ToolError(f"{place} is cut short: it has nothing in column GPU{len(cells)}")
        p2p = f"; it looks like topo -p2p; {ASK_FOR_MATRIX}" if after in _P2P_CELLS else ""
        raise ToolError(
            f"{place}, column GPU{len(cells)}: {after[:20]!r} is not X, NV and a count, or one of "
            f"{', '.join(PCIE_LABELS)}{p2p}"
        )
    for column, cell in enumerate(cells[:gpus]):
        if (cell == "X") != (column == gpu):
            raise ToolError(f"{place}, column GPU{column} is {cell}, but X marks the diagonal")
    if any(cell not in PCIE_LABELS for cell in cells[gpus:]):
        raise ToolError(f"{place} has more GPU cells than the header's {gpus}")
    return Row(line, tuple(cells[:gpus]), tuple(cells[gpus:]), affinity)
