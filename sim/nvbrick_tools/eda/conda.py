"""Installing packages from conda-forge, without the parts of them that nvbrick never runs."""

import asyncio
import re
import shutil
from collections.abc import Iterable, Sequence
from pathlib import Path

import rattler

# Verilator's package asks for a compiler and its tools, where we use the user's, and Yosys's asks
# for Graphviz. With what they need in turn, these are over a gigabyte.
_UNUSED = ("gxx_impl_", "python", "make", "flex", "graphviz")


def install(specifications: Sequence[str], prefix: Path, scratch: Path) -> None:
    """The index and the packages are downloaded into `scratch`, which is removed afterwards."""

    async def fetch() -> None:
        records = await rattler.solve(
            ["conda-forge"],
            specifications,
            gateway=rattler.Gateway(cache_dir=scratch / "index"),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        shutil.rmtree(scratch, ignore_errors=True)
        needed = _needed(specifications, records)
        await rattler.install(needed, prefix, cache_dir=scratch / "packages", show_progress=False)

    try:
        asyncio.run(fetch())
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def _needed(
    specifications: Iterable[str], records: Iterable[rattler.RepoDataRecord]
) -> list[rattler.RepoDataRecord]:
    remaining = {record.name.normalized: record for record in records}
    needed, pending = [], list(specifications)
    while pending:
        name = re.split(r"[^\w.-]", pending.pop(), maxsplit=1)[0]
        if name in remaining and not name.startswith(_UNUSED):
            needed.append(remaining.pop(name))
            pending += needed[-1].depends
    return needed
