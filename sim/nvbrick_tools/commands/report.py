"""`nvbrick report`: write a page that sets nvbrick's figures beside the published ones."""

from argparse import Namespace
from pathlib import Path

from ..errors import ToolError
from ..report import compile_report, run_all
from ..userio.files import draft_of, refuse_overwriting, require_writable
from .results import Result

SUFFIXES = (".html", ".htm")


def run(arguments: Namespace) -> Result:
    page: Path = arguments.output
    require_writable(page)
    if page.suffix.lower() not in SUFFIXES:
        raise ToolError(f"--output needs a name that ends in .html, not {page}")
    data = page.with_suffix(".csv")
    require_writable(data)
    refuse_overwriting("--output", data, [page])

    report = compile_report(run_all(arguments.seed, simulate=arguments.engine == "rtl"))
    # Both are finished before either is replaced.
    with draft_of(page) as page_draft, draft_of(data) as data_draft:
        data_draft.write_text(report.csv(), encoding="utf-8")
        page_draft.write_text(report.html(), encoding="utf-8")

    rows = report.rows()
    made = {"version": report.version, "engine": report.engine, "seed": report.seed}
    return Result(
        f"Wrote {page}, and its {len(rows)} figures to {data}\n",
        {"file": str(page), "csv": str(data), **made, "figures": rows},
    )
