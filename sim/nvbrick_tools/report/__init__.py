"""One page that sets nvbrick's figures beside the published and the measured ones."""

from .document import Report, compile_report
from .runs import Results, run_all

__all__ = ["Report", "Results", "compile_report", "run_all"]
