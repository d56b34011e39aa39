"""From a simulator's waveform file to the events on its links."""

from .dump import Dump
from .links import Link, find_links, find_wrappers
from .watch import Entry, watch

__all__ = ["Dump", "Entry", "Link", "find_links", "find_wrappers", "watch"]
