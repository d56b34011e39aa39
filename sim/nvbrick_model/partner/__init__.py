"""A complete end of a link, to cable to a design or to another of its kind."""

from .end import Partner

__all__ = ["Partner"]
