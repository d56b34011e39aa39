"""What a command hands back, and the outputs that several commands write."""

from argparse import Namespace
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from ..errors import ToolError
from ..userio.files import draft_of, refuse_overwriting, require_writable

WAVE_FORMATS = (".vcd", ".fst")


@dataclass(frozen=True)
class Result:
    """What a command found, for a person and for `--json`."""

    text: str
    fields: dict[str, object]
    failure: str | None = None
    """Why the command failed, if it has findings to show all the same."""


def lanes_hint(assumed: int) -> str:
    """A wrong lane count shows as a broken T1, so this follows one where the count was a guess."""
    return f"; if it has fewer than {assumed} lanes, add --lanes"


def check_waves(waves: Path | None, others: Iterable[Path]) -> None:
    """`others` are the command's own files, which the waves must not replace."""
    if not waves:
        return
    if waves.suffix not in WAVE_FORMATS:
        raise ToolError(f"--waves needs a name that ends in .vcd or .fst, not {waves}")
    refuse_overwriting("--waves", waves, others)
    require_writable(waves)


def deliver_text(arguments: Namespace, key: str, text: str, found: dict[str, object]) -> Result:
    """To the file named by `-o`, or else as the command's output."""
    if not arguments.output:
        return Result(text, {**found, key: text})
    require_writable(arguments.output)
    with draft_of(arguments.output) as draft:
        draft.write_text(text, encoding="utf-8")
    return Result("", {**found, "file": str(arguments.output)})
