"""Workloads on whole machines, by the generated hardware or by a flow-level estimate."""

from .estimate import estimate
from .job import WORKLOADS, Counters, Job, Outcome
from .rtl import run_rtl, why_not_rtl

__all__ = ["WORKLOADS", "Counters", "Job", "Outcome", "estimate", "run_rtl", "why_not_rtl"]
